package cca

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/solver"
)

// A residual weighted by 1/diag(B) shows an error along an eigenvector of the
// unit-diagonal B only times the root of its eigenvalue. So an iteration can be
// trusted only where those eigenvalues are not tiny.
const (
	leastVisible = 1e-7
	// probeResidual is so small beside a normal number that no component of one hides in it.
	probeResidual  = 1e-3
	mostProbeSteps = 5000
)

// checkCondition refuses a view that an iteration cannot see all of. It solves
// B·x = noise by conjugate gradients, which either fails or leaves x dominated by
// the eigenvectors of the least eigenvalues.
func (p *pencil) checkCondition(ctx context.Context, t *blas.Team, which int) error {
	v, b := p.data[which], p.covariance(which)
	weights := mapped(b.diagonal, inverse)
	rhs, x := scaled(t, mapped(b.diagonal, math.Sqrt), noise(v.cols, 1, 1), nil), block.New[float64](v.cols, 1)
	// A zero product ends the iteration, once stopped or along a direction that is all but constant.
	var flat block.Vectors
	watched := operator{diagonal: b.diagonal, apply: func(t *blas.Team, dst, d block.Vectors) {
		b.apply(t, dst, d)
		if dots(t, nil, d, dst)[0] < leastVisible*dots(t, b.diagonal, d, d)[0] {
			flat = d.Clone()
		}
		if !flat.Empty() || ctx.Err() != nil {
			dst.Zero()
		}
	}}
	cg := solver.PCG{Tolerance: probeResidual / 2 / math.Sqrt(dots(t, weights, rhs, rhs)[0])}
	_ = cg.Prepare(t, watched)(x, rhs.Clone(), mostProbeSteps) // the true residual judges it
	residual := x.Clone()
	if flat.Empty() {
		watched.apply(t, residual, x)
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	const advice = "for an iterative method at this ridge; use the method covariance, or scale the columns and set a ridge"
	if !flat.Empty() {
		return fmt.Errorf("%w: %s of %s depends too nearly on others %s", ErrNeedsRidge, v.columnName(heaviest(flat, b.diagonal)), v.name, advice)
	}
	t.Combine(residual, nil, residual, []float64{-1}, rhs, nil)
	if !(dots(t, weights, residual, residual)[0] <= square(probeResidual)) {
		return fmt.Errorf("%w: the covariance of %s is too ill-conditioned %s", ErrNeedsRidge, v.name, advice)
	}
	return nil
}

// heaviest returns the column that has the largest standardized weight.
func heaviest(weights block.Vectors, variance []float64) int {
	return floats.MaxIdx(mapped(allIndices(weights.Rows), func(j int) float64 { return square(weights.At(j, 0)) * variance[j] }))
}
