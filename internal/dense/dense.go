// Package dense is the algebra of small matrices: Gram matrices, their factors,
// and inverses. Symmetric matrices are stored in full.
package dense

import (
	"math"
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/kernels"
)

// Epsilon is the spacing of float64 values at one.
const Epsilon = 0x1p-52

// Finite reports whether v is neither NaN nor Inf.
func Finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// AllFinite reports whether the squared norms of g's columns are finite.
func AllFinite(g block.Vectors) bool {
	sums := make([]float64, g.Cols)
	kernels.Dots(sums, nil, g, g)
	return !slices.ContainsFunc(sums, func(v float64) bool { return !Finite(v) })
}

// Repeat returns count copies of v: the column scales of a plain multiple.
func Repeat(v float64, count int) []float64 { return slices.Repeat([]float64{v}, count) }

// Congruence returns cᵀ·g·c.
func Congruence(t *blas.Team, g, c block.Vectors) block.Vectors {
	return blas.Product(t, c, blas.Product(t, g, c, 0), blas.TransA)
}

// Leading returns a view of the first n rows and columns of g.
func Leading(g block.Vectors, n int) block.Vectors { return g.RowRange(0, n).ColRange(0, n) }

// Diagonal returns a copy of the diagonal of g.
func Diagonal(g block.Vectors) []float64 {
	diagonal := make([]float64, g.Rows)
	for i := range diagonal {
		diagonal[i] = g.At(i, i)
	}
	return diagonal
}

// MaxAbs returns the largest magnitude in m.
func MaxAbs(m block.Vectors) (largest float64) {
	for i := range m.Rows {
		for _, v := range m.Row(i) {
			largest = max(largest, math.Abs(v))
		}
	}
	return largest
}

// Join returns the blocks side by side. The first gives the number of rows.
func Join(blocks ...block.Vectors) block.Vectors {
	var width int
	for _, b := range blocks {
		width += b.Cols
	}
	all, at := block.New[float64](blocks[0].Rows, width), 0
	for _, b := range blocks {
		if b.Cols > 0 {
			all.ColRange(at, at+b.Cols).CopyFrom(b)
		}
		at += b.Cols
	}
	return all
}

// TransposeInPlace transposes a square matrix.
func TransposeInPlace(t *blas.Team, m block.Vectors) {
	const band = 16
	t.Run((m.Rows+band-1)/band, func(task, _ int) {
		for j := task * band; j < m.Rows; j++ {
			row := m.Row(j)
			for i := task * band; i < min(task*band+band, j); i++ {
				mirror := &m.Row(i)[j]
				row[i], *mirror = *mirror, row[i]
			}
		}
	})
}
