package pencil

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/fault"
)

// This file adapts and examines the caller's operators.

// DenseOperator is a dense matrix as an operator.
type DenseOperator struct{ Entries block.Vectors }

// Size returns the number of rows.
func (d DenseOperator) Size() int { return d.Entries.Rows }

// Dims returns the shape, which need not be square.
func (d DenseOperator) Dims() (rows, cols int) { return d.Entries.Rows, d.Entries.Cols }

// Diagonal returns a copy of the diagonal.
func (d DenseOperator) Diagonal() []float64 { return dense.Diagonal(d.Entries) }

// Apply sets dst to the product with x.
func (d DenseOperator) Apply(dst, x block.Vectors) {
	blas.Borrow(func(t *blas.Team) { d.ApplyOn(t, dst, x) })
}

// ApplyOn is Apply on the threads of t.
func (d DenseOperator) ApplyOn(t *blas.Team, dst, x block.Vectors) {
	blas.Mul(t, dst, 1, d.Entries, x, 0)
}

// InvalidOperator carries the error of a conversion to CheckSquare.
type InvalidOperator struct {
	block.Operator
	Err error
}

// Size returns zero.
func (InvalidOperator) Size() int { return 0 }

// CheckSquare checks that op can stand for an n × n matrix.
func CheckSquare(name string, op block.Operator, n int) error {
	if invalid, ok := op.(InvalidOperator); ok {
		return fmt.Errorf("%s: %w", name, invalid.Err)
	}
	if shaped, ok := op.(interface{ Dims() (rows, cols int) }); ok {
		if rows, cols := shaped.Dims(); rows != cols {
			return fmt.Errorf("%w: %s is %d × %d, not square", fault.ErrSize, name, rows, cols)
		}
	}
	if op.Size() != n {
		return fmt.Errorf("%w: %s has %d rows, not %d", fault.ErrSize, name, op.Size(), n)
	}
	return nil
}

// DiagonalOf returns the diagonal of op, or nil if op does not offer it.
func DiagonalOf(op block.Operator) []float64 {
	if d, ok := op.(interface{ Diagonal() []float64 }); ok {
		return d.Diagonal()
	}
	return nil
}

// CheckFinite names the first element of m that is not finite. Messages count its
// rows from first.
func CheckFinite(name string, m mat.Matrix, first int) error {
	return eachEntry(m, func(i, j int, v float64) error {
		if !dense.Finite(v) {
			return fmt.Errorf("%w: %s has %g in row %d, column %d (counting from 1)", fault.ErrNotFinite, name, v, first+i+1, j+1)
		}
		return nil
	})
}

// eachEntry visits the elements of m that may be nonzero until visit fails.
func eachEntry(m mat.Matrix, visit func(i, j int, v float64) error) (err error) {
	if sparse, ok := m.(mat.NonZeroDoer); ok {
		sparse.DoNonZero(func(i, j int, v float64) {
			if err == nil {
				err = visit(i, j, v)
			}
		})
		return err
	}
	rows, cols := m.Dims()
	for i := 0; i < rows && err == nil; i++ {
		for j := 0; j < cols && err == nil; j++ {
			err = visit(i, j, m.At(i, j))
		}
	}
	return err
}
