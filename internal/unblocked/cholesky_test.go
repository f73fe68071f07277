package unblocked

import (
	"math"
	"slices"
	"testing"

	"github.com/geneig/geneig/block"
)

func TestSignsAndUnusablePivots(t *testing.T) {
	// RᵀSR for the rows (2, 1, 4), (0, 4, 2) and (0, 0, 1), and the signs +, −, +.
	matrix := func() block.Vectors { return block.Of(3, 3, []float64{4, 2, 8, 0, -15, -4, 0, 0, 13}) }
	var negative []int
	a := matrix()
	ok := Cholesky(a, func(row int) { negative = append(negative, row) })
	if !ok || !slices.Equal(a.Data, []float64{2, 1, 4, 0, 4, 2, 0, 0, 1}) || !slices.Equal(negative, []int{1}) {
		t.Errorf("got %v, %v with the negative rows %v", ok, a.Data, negative)
	}
	a = matrix()
	if ok := Cholesky(a, nil); ok || a.At(1, 1) != -16 {
		t.Errorf("as a definite matrix: got %v and the pivot %g", ok, a.At(1, 1))
	}
	for _, pivot := range []float64{0, math.NaN(), math.Inf(1), math.Inf(-1)} {
		if Cholesky(block.Of(1, 1, []float64{pivot}), func(int) {}) {
			t.Errorf("used the pivot %g", pivot)
		}
	}
}
