package solver

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/linsolve"
	"github.com/geneig/geneig/solver/internal/pencil"
)

// InnerSolver solves the least-squares problems of RgGenELinK.
type InnerSolver interface {
	// Prepare returns a function for one solve's use. That function overwrites x
	// with an approximation of b⁻¹·residual, made in that many iterations from
	// zero, and may overwrite residual.
	Prepare(t *blas.Team, b block.Operator) func(x, residual block.Vectors, iterations int) error
}

// PCG is the preconditioned conjugate gradient method on a block: each column
// takes its own steps, and all share the products.
type PCG struct {
	// Preconditioner approximates the inverse. The default is Jacobi's, if the
	// operator offers its diagonal.
	Preconditioner block.Operator
	// Tolerance, if set, ends the iteration once every residual has fallen by
	// this factor. For Solve the default is 1e-10.
	Tolerance float64
}

// Prepare implements InnerSolver.
func (p PCG) Prepare(t *blas.Team, b block.Operator) func(x, residual block.Vectors, iterations int) error {
	cg := p.bind(t, b)
	return func(x, residual block.Vectors, iterations int) error {
		outcome, err := cg.Solve(x, residual, iterations)
		return cmp.Or(err, definite(outcome))
	}
}

func (p PCG) bind(t *blas.Team, b block.Operator) *linsolve.CG {
	cg := &linsolve.CG{Team: t, Tolerance: p.Tolerance, Multiply: func(dst, x block.Vectors) { t.Apply(b, dst, x) }}
	if p.Preconditioner == nil {
		cg.Weights = jacobiWeights(b)
	} else {
		cg.Precondition = func(dst, x block.Vectors) { t.Apply(p.Preconditioner, dst, x) }
	}
	return cg
}

// definite returns the error, if any, that an outcome shows in the input.
func definite(outcome linsolve.Outcome) error {
	switch outcome {
	case linsolve.NegativeCurvature:
		return fmt.Errorf("B is %w: conjugate gradients met a negative curvature", ErrNotDefinite)
	case linsolve.Breakdown:
		return fmt.Errorf("the preconditioner of conjugate gradients is %w", ErrNotDefinite)
	default:
		return nil
	}
}

// jacobiWeights returns 1/diag(op), or nil if op does not offer its diagonal.
func jacobiWeights(op block.Operator) (weights []float64) {
	for _, d := range pencil.DiagonalOf(op) {
		weights = append(weights, 1/cmp.Or(math.Abs(d), 1))
	}
	return weights
}

// Solve returns b⁻¹·rhs for a symmetric positive definite b. If the error wraps
// ErrNotConverged, the result is the last iterate.
func (p PCG) Solve(ctx context.Context, b block.Operator, rhs mat.Matrix) (*mat.Dense, error) {
	const tolerance, stepsPerRow, spareSteps = 1e-10, 10, 100
	if isNil(b) || isNil(rhs) || p.Preconditioner != nil && p.Preconditioner.Size() != b.Size() {
		return nil, fmt.Errorf("%w: PCG needs an operator, a right-hand side and any preconditioner, of one size", ErrSize)
	}
	residual, err := columnsOf("the right-hand side", rhs, b.Size(), 0)
	if err := cmp.Or(refuseRanks(b), pencil.CheckSquare("B", b, b.Size()), err); err != nil {
		return nil, err
	}
	p.Tolerance = cmp.Or(p.Tolerance, tolerance)
	cg, x := p.bind(blas.NewTeam(0), b), block.New[float64](residual.Rows, residual.Cols)
	cg.Stop = ctx.Err
	outcome, err := cg.Solve(x, residual, stepsPerRow*x.Rows+spareSteps)
	err = cmp.Or(err, definite(outcome))
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("%w: %w", ErrNotConverged, context.Cause(ctx))
	case err != nil:
		return nil, err
	case outcome != linsolve.Converged:
		err = ErrIterationLimit
	}
	return block.ToDense(x), err
}
