package solver

import (
	"cmp"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/pencil"
)

// Orthonormalize returns Q with QᵀBQ = I and x = Q·R, for an upper triangular R
// with a positive diagonal: what Gram-Schmidt gives in the inner product of b.
// A nil b is the identity. Columns that depend on each other to working
// precision give ErrDependent.
func Orthonormalize(b block.Operator, x mat.Matrix) (*mat.Dense, error) {
	const workingPrecision = 1e-14
	if isNil(x) {
		return nil, fmt.Errorf("%w: the block is nil", ErrSize)
	}
	n, _ := x.Dims()
	q, err := columnsOf("the block", x, n, 0)
	metric, sizeErr := pencil.NewOperand("B", orNil(b), n)
	if err := cmp.Or(refuseRanks(b), err, sizeErr); err != nil {
		return nil, err
	}
	independence, err := basis.Orthonormalize(blas.NewTeam(0), metric, q, block.New[float64](n, q.Cols))
	if err == nil && independence < workingPrecision {
		err = ErrDependent
	}
	if err != nil {
		return nil, err
	}
	return block.ToDense(q), nil
}
