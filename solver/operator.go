package solver

import (
	"fmt"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/ranks"
	"github.com/geneig/geneig/solver/internal/pencil"
)

// FromMatrix returns m as an operator. A *csr.Matrix or *mat.Dense is shared;
// other matrices are copied, as sparse ones if they are diagonal or offer
// DoNonZero. Solve checks the shape and the symmetry. A nil m gives nil.
func FromMatrix(m mat.Matrix) block.Operator {
	if isNil(m) {
		return nil
	}
	switch m.(type) {
	case mat.NonZeroDoer, mat.Diagonal:
		sparse, err := csr.FromMatrix(m)
		if err != nil {
			return pencil.InvalidOperator{Err: err}
		}
		return sparse
	}
	return pencil.DenseOperator{Entries: vectorsOf(m)}
}

// isNil also sees a nil pointer inside an interface.
func isNil(v any) bool {
	value := reflect.ValueOf(v)
	return v == nil || value.Kind() == reflect.Pointer && value.IsNil()
}

// orNil turns a nil pointer into a nil operator.
func orNil(op block.Operator) block.Operator {
	if isNil(op) {
		return nil
	}
	return op
}

// vectorsOf returns the elements of m, which it may share.
func vectorsOf(m mat.Matrix) block.Vectors {
	if dense, ok := m.(*mat.Dense); ok {
		return block.FromDense(dense)
	}
	if rows, cols := m.Dims(); rows == 0 || cols == 0 {
		return block.Of[float64](rows, cols, nil)
	}
	return block.FromDense(mat.DenseCopyOf(m))
}

// columnsOf returns a copy of m, after checking that it is finite and has n rows.
// Messages count its rows from first.
func columnsOf(name string, m mat.Matrix, n, first int) (block.Vectors, error) {
	if isNil(m) {
		return block.New[float64](n, 0), nil
	}
	v := vectorsOf(m)
	if v.Rows != n {
		return v, fmt.Errorf("%w: %s has %d rows and the matrices have %d", ErrSize, name, v.Rows, n)
	}
	return v.Clone(), pencil.CheckFinite(name, block.ToDense(v), first)
}

// Ranks connects processes that each hold some consecutive rows of A, B and of
// every block. Package mpi implements it. A and B announce it by the method
//
//	Ranks() Ranks
//
// and their Size is then the number of this rank's rows. All ranks call Solve
// with the same k and settings, and get the same values or the same error.
// Start, Constraints, NearNull, Preconditioner and Result.Vectors have this
// rank's rows. Progress.Vectors must be called on all ranks or on none.
type Ranks = ranks.Comm

// ranksOf returns the ranks that share op, or nil.
func ranksOf(op block.Operator) Ranks {
	if shared, ok := orNil(op).(interface{ Ranks() Ranks }); ok {
		return shared.Ranks()
	}
	return nil
}

// refuseRanks is for the functions that run in one process.
func refuseRanks(op block.Operator) error {
	if ranksOf(op) != nil {
		return fmt.Errorf("%w: only Solve takes an operator that is split over ranks", ErrSetting)
	}
	return nil
}
