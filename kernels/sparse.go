package kernels

import (
	"fmt"
	"math"
	"slices"

	"github.com/geneig/geneig/block"
)

// Pattern is the checked structure of a matrix in compressed sparse rows.
type Pattern struct {
	cols   int
	rowPtr []int
	colIdx []int32
	// scattered says that rows next to each other seldom have columns that are.
	scattered bool
}

// NewPattern checks that row i can hold the entries rowPtr[i] to rowPtr[i+1]-1
// and that every column index is below cols. Indices may come in any order.
// The pattern keeps the slices, which must not change afterwards.
func NewPattern(cols int, rowPtr []int, colIdx []int32) (Pattern, error) {
	rows := len(rowPtr) - 1
	if rows < 0 || rows > math.MaxInt32 || cols < 0 || cols > math.MaxInt32 {
		return Pattern{}, fmt.Errorf("size %d × %d is outside 0 to %d", rows, cols, math.MaxInt32)
	}
	if rowPtr[0] != 0 || rowPtr[rows] != len(colIdx) {
		return Pattern{}, fmt.Errorf("row pointers run from %d to %d, not from 0 to the %d entries", rowPtr[0], rowPtr[rows], len(colIdx))
	}
	for i := range rows {
		if rowPtr[i] > rowPtr[i+1] {
			return Pattern{}, fmt.Errorf("row pointers decrease after row %d", i)
		}
	}
	for at, j := range colIdx {
		if uint32(j) >= uint32(cols) {
			return Pattern{}, fmt.Errorf("entry %d has column %d, outside 0 to %d", at, j, cols-1)
		}
	}
	return Pattern{cols, rowPtr, colIdx, isScattered(colIdx)}, nil
}

// isScattered reports whether most of a sample of the columns have no neighbour among the
// entries just before them. The processor cannot foresee those rows of a block.
func isScattered(colIdx []int32) bool {
	const samples, before, near = 64, 256, 8
	if len(colIdx) < 4*samples*before {
		return false
	}
	alone := 0
	for s := range samples {
		at := before + s*(len(colIdx)-before)/samples
		if !slices.ContainsFunc(colIdx[at-before:at], func(j int32) bool { return max(j-colIdx[at], colIdx[at]-j) < near }) {
			alone++
		}
	}
	return 5*alone > 2*samples
}

// Dims returns the numbers of rows and columns.
func (p Pattern) Dims() (rows, cols int) { return max(len(p.rowPtr)-1, 0), p.cols }

// Indices returns the slices of the pattern, for reading only.
func (p Pattern) Indices() (rowPtr []int, colIdx []int32) { return p.rowPtr, p.colIdx }

// Sparse is a pattern with a value for each entry. Matrices may share a pattern.
type Sparse[T block.Float] struct {
	Pattern
	Values []T
}

// Row returns the columns and values of row i, without copying them.
func (a Sparse[T]) Row(i int) ([]int32, []T) {
	lo, hi := a.rowPtr[i], a.rowPtr[i+1]
	return a.colIdx[lo:hi], a.Values[lo:hi]
}

// RowRange returns a view of rows lo to hi-1.
func (a Sparse[T]) RowRange(lo, hi int) Sparse[T] {
	require(0 <= lo && lo <= hi && hi < len(a.rowPtr))
	a.rowPtr = a.rowPtr[lo : hi+1]
	return a
}

// Addends are the terms U·diag(UScale) + VScale·V + WScale·W that SparseMul
// adds to its product. A term whose block has no Data is left out.
type Addends[T block.Float] struct {
	U, V, W        block.Matrix[T]
	UScale         []T // nil stands for ones
	VScale, WScale T
}

// RowRange returns the addends of rows lo to hi-1.
func (add Addends[T]) RowRange(lo, hi int) Addends[T] {
	for _, m := range [...]*block.Matrix[T]{&add.U, &add.V, &add.W} {
		if m.Data != nil {
			*m = m.RowRange(lo, hi)
		}
	}
	return add
}

// SparseMul sets dst to alpha·a·x plus the addends. One call is thus a plain
// product, a residual, or a step of a three-term recurrence.
//
// Rows are finished one at a time, from the first, so dst may be an addend.
// It may also be rows of x, which gives forward substitution or Gauss-Seidel.
//
// In float32, denormal operands and results may count as zero.
func SparseMul[T block.Float](dst block.Matrix[T], alpha T, a Sparse[T], x block.Matrix[T], add Addends[T]) {
	rows, cols := a.Dims()
	require(shaped(dst, rows, x.Cols) && shaped(x, cols, x.Cols) && len(a.Values) == len(a.colIdx) && optional(add.UScale, x.Cols))
	for _, m := range [...]*block.Matrix[T]{&add.U, &add.V, &add.W} {
		require(m.Data == nil || shaped(*m, rows, x.Cols))
	}
	if !dst.Empty() {
		setOf[T]().sparse(dst, alpha, a, x, add)
	}
}
