// Package unblocked holds the scalar loop in which both the dense and the
// sparse Cholesky factorizations end.
package unblocked

import (
	"math"

	"github.com/geneig/geneig/block"
)

// Cholesky overwrites the upper triangle of a with R, where a = RᵀSR and S is a
// diagonal of signs. It calls negative with each row whose sign is −1; if that
// is nil, a must be positive definite. It reports false at the first pivot that
// it cannot use, which it leaves on the diagonal.
func Cholesky[T block.Float](a block.Matrix[T], negative func(row int)) bool {
	for i := range a.Rows {
		row, sign := a.Row(i)[i:], 1.0
		if row[0] < 0 && negative != nil {
			negative(i)
			sign = -1
		}
		pivot := sign * float64(row[0])
		if !(pivot > 0 && pivot <= math.MaxFloat64) {
			return false
		}
		scale := T(sign / math.Sqrt(pivot))
		for j := range row {
			row[j] *= scale
		}
		for d := 1; d < len(row); d++ {
			rest, factor := row[d:], T(sign)*row[d]
			below := a.Row(i + d)[i+d:][:len(rest)]
			for j, v := range rest {
				below[j] -= factor * v
			}
		}
	}
	return true
}
