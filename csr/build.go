package csr

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/internal/spblas"
)

// FromTriplets builds the matrix with values[k] at row i[k] and column j[k],
// counted from zero. Triplets may come in any order, and those at one position
// are summed, as in finite-element assembly.
func FromTriplets(rows, cols int, i, j []int32, values []float64) (*Matrix, error) {
	if rows < 0 || cols < 0 || max(rows, cols) > math.MaxInt32 {
		return nil, fmt.Errorf("%w: size %d × %d is outside 0 to %d", ErrInvalid, rows, cols, math.MaxInt32)
	}
	if len(i) != len(values) || len(j) != len(values) {
		return nil, fmt.Errorf("%w: %d row indices, %d column indices and %d values", ErrInvalid, len(i), len(j), len(values))
	}
	for k := range values {
		if uint32(i[k]) >= uint32(rows) || uint32(j[k]) >= uint32(cols) {
			return nil, fmt.Errorf("%w: triplet %d at (%d, %d) is outside %d × %d", ErrInvalid, k, i[k], j[k], rows, cols)
		}
	}
	next := spblas.BucketStarts(rows, i)
	colIdx, sorted := make([]int32, len(values)), make([]float64, len(values))
	for k, row := range i {
		at := next[row+1]
		colIdx[at], sorted[at], next[row+1] = j[k], values[k], at+1
	}
	count := mergeRows(next, colIdx, sorted)
	if count < len(values)/2 {
		colIdx, sorted = slices.Clone(colIdx[:count]), slices.Clone(sorted[:count])
	}
	return &Matrix{spblas.Assemble(cols, next, colIdx[:count], sorted[:count])}, nil
}

// mergeRows sorts each row and sums its repeated columns, in place. It returns
// the number of entries left.
func mergeRows(rowPtr []int, colIdx []int32, values []float64) (count int) {
	type entry struct {
		col   int32
		value float64
	}
	var row []entry
	lo := 0
	for i, hi := range rowPtr[1:] {
		if increasing(colIdx[lo:hi]) {
			copy(colIdx[count:], colIdx[lo:hi])
			count += copy(values[count:], values[lo:hi])
		} else {
			row = row[:0]
			for k := lo; k < hi; k++ {
				row = append(row, entry{colIdx[k], values[k]})
			}
			slices.SortStableFunc(row, func(a, b entry) int { return cmp.Compare(a.col, b.col) })
			for k, e := range row {
				if k > 0 && e.col == row[k-1].col {
					values[count-1] += e.value
					continue
				}
				colIdx[count], values[count] = e.col, e.value
				count++
			}
		}
		lo, rowPtr[i+1] = hi, count
	}
	return count
}

// FromMatrix returns m itself if it is a *Matrix, and otherwise a copy of its
// nonzero elements. It uses DoNonZero where m offers that.
func FromMatrix(m mat.Matrix) (*Matrix, error) {
	var i, j []int32
	var values []float64
	keep := func(row, col int, v float64) {
		if v != 0 {
			i, j, values = append(i, int32(row)), append(j, int32(col)), append(values, v)
		}
	}
	rows, cols := m.Dims()
	switch m := m.(type) {
	case *Matrix:
		return m, nil
	case mat.NonZeroDoer:
		m.DoNonZero(keep)
	case mat.Diagonal:
		for row := range rows {
			keep(row, row, m.At(row, row))
		}
	default:
		for row := range rows {
			for col := range cols {
				keep(row, col, m.At(row, col))
			}
		}
	}
	return FromTriplets(rows, cols, i, j, values)
}

// Diagonal returns the matrix with d, which it does not copy, on its diagonal.
func Diagonal(d []float64) *Matrix {
	rowPtr, colIdx := make([]int, len(d)+1), make([]int32, len(d))
	for i := range d {
		rowPtr[i+1], colIdx[i] = i+1, int32(i)
	}
	return &Matrix{spblas.Assemble(len(d), rowPtr, colIdx, d)}
}

// Transpose returns the transpose of m as a new matrix.
func (m *Matrix) Transpose() *Matrix { return &Matrix{spblas.Transpose(m.entries)} }
