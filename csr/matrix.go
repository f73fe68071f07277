// Package csr provides a sparse matrix in compressed sparse rows. It is checked
// once, when it is built, and is then safe to share among goroutines.
package csr

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/kernels"
)

// ErrInvalid is wrapped by every error about the structure of a matrix.
var ErrInvalid = errors.New("invalid sparse matrix")

// Matrix is an immutable sparse matrix with at most 2³¹−1 rows and columns.
// It is a mat.Matrix and, if it is symmetric, a block.Operator.
type Matrix struct{ entries kernels.Sparse[float64] }

// New wraps the caller's arrays without copying them. Row i holds the entries
// rowPtr[i] to rowPtr[i+1]-1, in strictly increasing order of colIdx.
// The index arrays must not change afterwards. The values may change between
// uses, which suits a sequence of matrices with one pattern.
func New(rows, cols int, rowPtr []int, colIdx []int32, values []float64) (*Matrix, error) {
	if rows < 0 || len(rowPtr)-1 != rows || len(colIdx) != len(values) {
		return nil, fmt.Errorf("%w: %d rows with %d row pointers, and %d column indices with %d values", ErrInvalid, rows, len(rowPtr), len(colIdx), len(values))
	}
	pattern, err := kernels.NewPattern(cols, rowPtr, colIdx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	for i := range rows {
		if !increasing(colIdx[rowPtr[i]:rowPtr[i+1]]) {
			return nil, fmt.Errorf("%w: the columns of row %d are unsorted or repeated (FromTriplets accepts both)", ErrInvalid, i)
		}
	}
	return &Matrix{kernels.Sparse[float64]{Pattern: pattern, Values: values}}, nil
}

func increasing(cols []int32) bool {
	for k := 1; k < len(cols); k++ {
		if cols[k-1] >= cols[k] {
			return false
		}
	}
	return true
}

// Dims returns the numbers of rows and columns.
func (m *Matrix) Dims() (rows, cols int) { return m.entries.Dims() }

// Size returns the number of rows.
func (m *Matrix) Size() int {
	rows, _ := m.Dims()
	return rows
}

// NNZ returns the number of stored entries.
func (m *Matrix) NNZ() int { return len(m.entries.Values) }

// At returns element (i, j). Like gonum's matrices, it panics out of range.
func (m *Matrix) At(i, j int) float64 {
	if rows, cols := m.Dims(); uint(i) >= uint(rows) || uint(j) >= uint(cols) {
		panic(mat.ErrIndexOutOfRange)
	}
	cols, values := m.entries.Row(i)
	if k, found := slices.BinarySearch(cols, int32(j)); found {
		return values[k]
	}
	return 0
}

// T returns the transpose as a view. Transpose builds it.
func (m *Matrix) T() mat.Matrix { return mat.Transpose{Matrix: m} }

// DoNonZero calls visit for each stored entry that is not zero, row by row.
func (m *Matrix) DoNonZero(visit func(i, j int, v float64)) {
	for i := range m.Size() {
		cols, values := m.entries.Row(i)
		for k, v := range values {
			if v != 0 {
				visit(i, int(cols[k]), v)
			}
		}
	}
}

// Raw returns the arrays of the matrix, as New describes them.
func (m *Matrix) Raw() (rowPtr []int, colIdx []int32, values []float64) {
	rowPtr, colIdx = m.entries.Indices()
	return rowPtr, colIdx, m.entries.Values
}

// Entries returns the matrix in the form that the kernels take.
func (m *Matrix) Entries() kernels.Sparse[float64] { return m.entries }

// Diagonal returns a copy of the diagonal.
func (m *Matrix) Diagonal() []float64 {
	diagonal := make([]float64, min(m.Dims()))
	for i := range diagonal {
		diagonal[i] = m.At(i, i)
	}
	return diagonal
}

// Apply sets dst to m·x on GOMAXPROCS threads. dst must not overlap x.
func (m *Matrix) Apply(dst, x block.Vectors) {
	blas.Borrow(func(t *blas.Team) { m.ApplyOn(t, dst, x) })
}

// ApplyOn is Apply on the threads of t.
func (m *Matrix) ApplyOn(t *blas.Team, dst, x block.Vectors) {
	spblas.Mul(t, dst, 1, m.entries, x, kernels.Addends[float64]{})
}
