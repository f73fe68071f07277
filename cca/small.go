package cca

import (
	"math/rand/v2"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
)

// This file holds shorthands for dense matrices.

// scaled returns diag(w)·m·diag(a), where nil stands for ones.
func scaled(t *blas.Team, w []float64, m block.Vectors, a []float64) block.Vectors {
	dst := block.New[float64](m.Rows, m.Cols)
	blas.Scale(t, dst, w, m, a)
	return dst
}

func gatherRows(m block.Vectors, rows []int) block.Vectors {
	dst := block.New[float64](len(rows), m.Cols)
	for at, i := range rows {
		copy(dst.Row(at), m.Row(i))
	}
	return dst
}

// stacked returns top above bottom, of which either may be empty.
func stacked(top, bottom block.Vectors) block.Vectors {
	if bottom.Rows == 0 {
		return top
	}
	dst := block.New[float64](top.Rows+bottom.Rows, bottom.Cols)
	dst.RowRange(0, top.Rows).CopyFrom(top)
	dst.RowRange(top.Rows, dst.Rows).CopyFrom(bottom)
	return dst
}

// dots returns the diagonal of aᵀ·diag(w)·b.
func dots(t *blas.Team, w []float64, a, b block.Vectors) []float64 {
	sums := make([]float64, a.Cols)
	t.Dots(sums, w, a, b)
	return sums
}

// noise returns a matrix of normal numbers, the same in every run.
func noise(rows, cols int, deviation float64) block.Vectors {
	m, rng := block.New[float64](rows, cols), rand.New(rand.NewPCG(1, 1))
	for i := range rows {
		for j := range cols {
			m.Set(i, j, deviation*rng.NormFloat64())
		}
	}
	return m
}

// deflate removes from x its part in the span of the orthonormal columns q.
func deflate(t *blas.Team, x, q block.Vectors) {
	blas.Mul(t, x, -1, q, blas.Product(t, q, x, blas.TransA), blas.Add)
}

func rowOf(v []float64) block.Vectors    { return block.Of(1, len(v), v) }
func columnOf(v []float64) block.Vectors { return block.Of(len(v), 1, v) }

// mapped returns f of each element.
func mapped[S, D any](v []S, f func(S) D) []D {
	dst := make([]D, len(v))
	for i, value := range v {
		dst[i] = f(value)
	}
	return dst
}

func pick[T any](v []T, at []int) []T { return mapped(at, func(i int) T { return v[i] }) }

// indicesWhere returns the indices below n that pass the test.
func indicesWhere(n int, test func(i int) bool) (indices []int) {
	for i := range n {
		if test(i) {
			indices = append(indices, i)
		}
	}
	return indices
}

// partition returns the indices below n that pass the test, and the others.
func partition(n int, test func(i int) bool) (passed, failed []int) {
	return indicesWhere(n, test), indicesWhere(n, func(i int) bool { return !test(i) })
}

func allIndices(n int) []int { return indicesWhere(n, func(int) bool { return true }) }

// inverse returns 1/v, or zero if v is.
func inverse(v float64) float64 {
	if v == 0 {
		return 0
	}
	return 1 / v
}

func square(v float64) float64 { return v * v }

func negate(v float64) float64 { return -v }
