package matio

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/csr"
)

func isSparse(m mat.Matrix) bool {
	switch m := m.(type) {
	case mat.Untransposer:
		return isSparse(m.Untranspose())
	case mat.Triangular:
		return false
	case mat.NonZeroDoer:
		return true
	}
	return false
}

func toCSR(m mat.Matrix) (*csr.Matrix, error) {
	if t, ok := m.(mat.Transpose); ok && isSparse(m) {
		sparse, err := toCSR(t.Matrix)
		if err != nil {
			return nil, err
		}
		_, cols := sparse.Dims()
		if err := checkMemory(sparseBytes(cols, sparse.NNZ(), entryBytes)); err != nil {
			return nil, err
		}
		return sparse.Transpose(), nil
	}
	if err := checkMadeSparse(m, appendedFactor*tripletBytes); err != nil {
		return nil, err
	}
	return csr.FromMatrix(m)
}

// toExactCSR is toCSR, but stores a dense matrix's negative zeros too.
func toExactCSR(m mat.Matrix) (*csr.Matrix, error) {
	if isSparse(m) {
		return toCSR(m)
	}
	if err := checkMadeSparse(m, appendedFactor*entryBytes); err != nil {
		return nil, err
	}
	starts, columns, values := []int{0}, []int32{}, []float64{}
	err := eachRow(m, func(_ int, row []float64) error {
		for j, v := range row {
			if math.Float64bits(v) != 0 {
				columns, values = append(columns, int32(j)), append(values, v)
			}
		}
		starts = append(starts, len(values))
		return nil
	})
	if err != nil {
		return nil, err
	}
	rows, cols := m.Dims()
	return csr.New(rows, cols, starts, columns, values)
}

// checkMadeSparse refuses a dense matrix whose nonzeros, at that many bytes each, do not fit in
// memory. It counts them only if the answer depends on that.
func checkMadeSparse(m mat.Matrix, each float64) error {
	rows, cols := m.Dims()
	if isSparse(m) || checkMemory(sparseBytes(rows, rows*cols, each)) == nil {
		return nil
	}
	nonzeros := 0
	for i := range rows {
		for j := range cols {
			if m.At(i, j) != 0 {
				nonzeros++
			}
		}
	}
	return checkMemory(sparseBytes(rows, nonzeros, each))
}

// checkFilledIn refuses a sparse matrix that is too large with its zeros.
func checkFilledIn(m mat.Matrix) error {
	if rows, cols := m.Dims(); isSparse(m) && rows > maxFilledIn/max(cols, 1) {
		return faultf(ErrTooLarge, "a sparse %d x %d matrix is past the limit of %d values for a dense copy: keep it sparse, in .mtx or .npz", rows, cols, maxFilledIn)
	}
	return nil
}

func toDense(m mat.Matrix) (*mat.Dense, error) {
	if dense, ok := m.(*mat.Dense); ok {
		return dense, nil
	}
	rows, cols := m.Dims()
	if err := checkFilledIn(m); err != nil {
		return nil, err
	}
	if err := checkMemory(denseBytes(rows, cols)); err != nil {
		return nil, err
	}
	dense := mat.NewDense(rows, cols, nil)
	return dense, eachRow(m, func(i int, row []float64) error {
		dense.SetRow(i, row)
		return nil
	})
}

// eachRow visits the rows of m in order, with their zeros. visit must not change or keep a row.
func eachRow(m mat.Matrix, visit func(i int, row []float64) error) error {
	rows, cols := m.Dims()
	if err := checkFilledIn(m); err != nil {
		return err
	}
	row := make([]float64, cols)
	fill := func(i int) { mat.Row(row, i, m) }
	if isSparse(m) {
		sparse, err := toCSR(m)
		if err != nil {
			return err
		}
		starts, columns, values := sparse.Raw()
		fill = func(i int) {
			clear(row)
			for k := starts[i]; k < starts[i+1]; k++ {
				row[columns[k]] = values[k]
			}
		}
	}
	for i := range rows {
		fill(i)
		if err := visit(i, row); err != nil {
			return err
		}
	}
	return nil
}

// loaded is a matrix from a format that can only be read whole: a *mat.Dense or a *csr.Matrix.
type loaded struct{ mat.Matrix }

func (l loaded) dims() (rows, cols int) { return l.Dims() }

func (l loaded) read(keep rowRange) (mat.Matrix, error) {
	rows, cols := l.Dims()
	if keep.size() == rows {
		return l.Matrix, nil
	}
	if dense, ok := l.Matrix.(*mat.Dense); ok {
		if err := checkMemory(denseBytes(keep.size(), cols)); err != nil {
			return nil, err
		}
		return mat.DenseCopyOf(dense.Slice(keep.lo, keep.hi, 0, cols)), nil
	}
	sparse, err := toCSR(l.Matrix)
	if err != nil {
		return nil, err
	}
	starts, columns, values := sparse.Raw()
	first, end := starts[keep.lo], starts[keep.hi]
	if err := checkMemory(sparseBytes(keep.size(), end-first, entryBytes)); err != nil {
		return nil, err
	}
	starts = slices.Clone(starts[keep.lo : keep.hi+1])
	for i := range starts {
		starts[i] -= first
	}
	return csr.New(keep.size(), cols, starts, slices.Clone(columns[first:end]), slices.Clone(values[first:end]))
}
