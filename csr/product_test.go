package csr_test

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/kernels"
)

var teams = []*blas.Team{nil, blas.NewTeam(0)}

func integers(rng *rand.Rand, rows, cols int) block.Vectors {
	m := block.New[float64](rows, cols)
	for i := range m.Data {
		m.Data[i] = float64(rng.IntN(9) - 4)
	}
	return m
}

func TestProductsAgreeWithTheDenseOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, shape := range [][3]int{{1, 1, 0}, {7, 3, 5}, {30, 45, 300}, {700, 300, 20_000}} {
		rows, cols := shape[0], shape[1]
		m, dense := random(t, rng, rows, cols, shape[2])
		for _, width := range []int{1, 3, 8, 10, 16, 37} {
			x, dst := integers(rng, cols, width), integers(rng, rows, width)
			var product mat.Dense
			product.Mul(dense, block.ToDense(x))
			m.Apply(dst, x)
			equal(t, "Apply", block.ToDense(dst), &product)
			for _, team := range teams {
				u, v, w := integers(rng, rows, width), integers(rng, rows, width), integers(rng, rows, width)
				scales := integers(rng, 1, width).Row(0)
				var want mat.Dense
				want.Apply(func(i, j int, p float64) float64 {
					return -2*p + u.At(i, j)*scales[j] + 3*v.At(i, j) - w.At(i, j)
				}, &product)
				spblas.Mul(team, w, -2, m.Entries(), x, kernels.Addends[float64]{U: u, UScale: scales, V: v, VScale: 3, W: w, WScale: -1})
				equal(t, "Mul onto an addend", block.ToDense(w), &want)
			}
		}
	}
}

func TestRowRangesCoverEachRowOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 50 {
		rows := 1 + rng.IntN(300)
		m, _ := random(t, rng, rows, 200, rng.IntN(3000))
		for _, team := range teams {
			visits := make([]int32, rows)
			spblas.EachRowRange(team, m.Entries().Pattern, 1<<rng.IntN(14), func(lo, hi, _ int) {
				for i := lo; i < hi; i++ {
					atomic.AddInt32(&visits[i], 1)
				}
			})
			if slices.Min(visits) != 1 || slices.Max(visits) != 1 {
				t.Fatalf("visits of the rows: %v", visits)
			}
		}
	}
}

func TestPairHoldsBothMatrices(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for trial := range 60 {
		n := 1 + rng.IntN(200)
		a, aDense := random(t, rng, n, n, rng.IntN(30*n))
		b, bDense := random(t, rng, n, n, rng.IntN(30*n))
		team := teams[trial%2]
		pair := spblas.NewPair(team, a.Entries(), b.Entries())
		var want mat.Dense
		want.Apply(func(i, j int, v float64) float64 { return 2*v - 1000*bDense.At(i, j) }, aDense)
		equal(t, "Sum", expand(pair.Sum(team, 2, -1000)), &want)
		rowPtr, colIdx := pair.Indices()
		for i := range n {
			if row := slices.Sorted(slices.Values(colIdx[rowPtr[i]:rowPtr[i+1]])); len(slices.Compact(row)) != len(row) {
				t.Fatalf("row %d of the union repeats a column", i)
			}
		}
	}
}

func TestPairOfEqualPatternsCopiesNothing(t *testing.T) {
	a, b := []float64{1, 2}, []float64{3, 4}
	if pair := spblas.NewPair(nil, csr.Diagonal(a).Entries(), csr.Diagonal(b).Entries()); &pair.A[0] != &a[0] || &pair.B[0] != &b[0] {
		t.Error("the values were copied")
	}
}
