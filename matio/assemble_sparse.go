package matio

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/csr"
)

// fromCompressed builds a matrix from compressed rows or columns, whose indices count from 0 but
// are unchecked, and may be unsorted or repeated. It may keep indices and values.
func fromCompressed(l layout, byColumn bool, starts []int, indices []int32, values []float64) (mat.Matrix, error) {
	if err := checkSparse(l.rows, l.cols, len(values)); err != nil {
		return nil, err
	}
	major := l.cols
	if !byColumn {
		major = l.rows
		if m, err := csr.New(l.rows, l.cols, starts, indices, values); err == nil && l.symmetry == general {
			return m, nil
		}
	}
	owners, err := expandPointers(starts, major, min(len(indices), len(values)))
	if err != nil {
		return nil, err
	}
	indices, values = indices[:len(owners)], values[:len(owners)]
	if byColumn {
		return fromEntries(l, indices, owners, values)
	}
	return fromEntries(l, owners, indices, values)
}

// expandPointers gives the row (or column) of each entry, from where each of count rows starts.
func expandPointers(starts []int, count, entries int) ([]int32, error) {
	if len(starts) != count+1 || starts[0] != 0 || !slices.IsSorted(starts) || starts[count] > entries {
		return nil, malformed("the %d pointers do not divide %d entries into %d rows or columns", len(starts), entries, count)
	}
	if err := checkMemory(indexBytes * float64(starts[count])); err != nil {
		return nil, err
	}
	owners := make([]int32, starts[count])
	for owner := range count {
		for k := starts[owner]; k < starts[owner+1]; k++ {
			owners[k] = int32(owner)
		}
	}
	return owners, nil
}

// fromEntries builds a matrix from stored entries, whose indices count from 0 but are unchecked.
func fromEntries(l layout, i, j []int32, values []float64) (mat.Matrix, error) {
	if err := checkSparse(l.rows, l.cols, len(values)); err != nil {
		return nil, err
	}
	if len(i) != len(values) || len(j) != len(values) {
		return nil, malformed("there are %d row indices and %d column indices for %d values", len(i), len(j), len(values))
	}
	for k := range values {
		if uint(i[k]) >= uint(l.rows) || uint(j[k]) >= uint(l.cols) {
			return nil, malformed("entry %d is at (%d, %d), outside the %d x %d matrix", k+1, int64(i[k])+1, int64(j[k])+1, l.rows, l.cols)
		}
	}
	if l.symmetry == general {
		return fromTriplets(l.rows, l.cols, i, j, values)
	}
	t, err := newTriplets(l, rowRange{0, l.rows}, len(values))
	if err != nil {
		return nil, err
	}
	t.add(i, j, values)
	return t.matrix()
}

// fromTriplets is csr.FromTriplets, if the result fits in memory.
func fromTriplets(rows, cols int, i, j []int32, values []float64) (*csr.Matrix, error) {
	if err := checkMemory(sparseBytes(rows, len(values), entryBytes)); err != nil {
		return nil, err
	}
	return csr.FromTriplets(rows, cols, i, j, values)
}
