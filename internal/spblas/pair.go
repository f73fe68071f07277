package spblas

import (
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/internal/memory"
	"github.com/geneig/geneig/kernels"
)

// Pair is two matrices on one pattern, so that αA + βB is a sum of two arrays.
type Pair struct {
	kernels.Pattern
	A, B []float64
}

// NewPair puts a and b, of one size, on the union of their patterns. It copies
// nothing if the patterns are equal.
func NewPair(t *blas.Team, a, b kernels.Sparse[float64]) Pair {
	aPtr, aIdx := a.Indices()
	bPtr, bIdx := b.Indices()
	if slices.Equal(aPtr, bPtr) && slices.Equal(aIdx, bIdx) {
		return Pair{a.Pattern, a.Values, b.Values}
	}
	rows, cols := a.Dims()
	// places[worker][j] is one more than the place of column j in the row at hand.
	places := make([][]int32, t.Threads())
	eachRow := func(visit func(i int, place []int32)) {
		EachRowRange(t, a.Pattern, 4, func(lo, hi, worker int) {
			if places[worker] == nil {
				places[worker] = make([]int32, cols)
			}
			place := places[worker]
			for i := lo; i < hi; i++ {
				row := aIdx[aPtr[i]:aPtr[i+1]]
				for k, j := range row {
					place[j] = int32(k + 1)
				}
				visit(i, place)
				for _, j := range row {
					place[j] = 0
				}
			}
		})
	}
	rowPtr := make([]int, rows+1)
	eachRow(func(i int, place []int32) {
		count := aPtr[i+1] - aPtr[i]
		for _, j := range bIdx[bPtr[i]:bPtr[i+1]] {
			if place[j] == 0 {
				count++
			}
		}
		rowPtr[i+1] = count
	})
	for i := range rows {
		rowPtr[i+1] += rowPtr[i]
	}
	colIdx, aValues, bValues := memory.Make[int32](rowPtr[rows]), memory.Make[float64](rowPtr[rows]), memory.Make[float64](rowPtr[rows])
	eachRow(func(i int, place []int32) {
		js, values := a.Row(i)
		copy(colIdx[rowPtr[i]:], js)
		next := rowPtr[i] + copy(aValues[rowPtr[i]:], values)
		js, values = b.Row(i)
		for k, j := range js {
			at := rowPtr[i] + int(place[j]) - 1
			if place[j] == 0 {
				at, colIdx[next] = next, j
				next++
			}
			bValues[at] = values[k]
		}
	})
	return Pair{Assemble(cols, rowPtr, colIdx, aValues).Pattern, aValues, bValues}
}

// Sum returns αA + βB.
func (p Pair) Sum(t *blas.Team, alpha, beta float64) kernels.Sparse[float64] {
	values := memory.Make[float64](len(p.A))
	rowPtr, _ := p.Indices()
	EachRowRange(t, p.Pattern, 1, func(lo, hi, _ int) {
		for k := rowPtr[lo]; k < rowPtr[hi]; k++ {
			values[k] = alpha*p.A[k] + beta*p.B[k]
		}
	})
	return kernels.Sparse[float64]{Pattern: p.Pattern, Values: values}
}
