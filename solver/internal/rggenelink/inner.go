package rggenelink

import (
	"slices"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/solver/internal/pencil"
	"github.com/geneig/geneig/solver/internal/spectral"
	"github.com/geneig/geneig/solver/internal/stop"
)

const (
	firstInnerIters = 5
	mostInnerIters  = 256
	reviewPeriod    = 30 // steps between looks at the progress
)

// leastSquares sets x to about B⁻¹·residual, and may overwrite residual.
func (it *Iteration) leastSquares(x, residual block.Vectors, rule stop.Rule, trend stop.Trend) error {
	if t := it.options.Preconditioner; t != nil {
		if err := t.Update(spectral.State{Subspace: it.s, Rule: rule, Trend: trend, Active: x.Cols, Mixed: true}); err != nil {
			return err
		}
		t.Apply(x, residual, 0)
		return nil
	}
	work := it.pencil.Work
	defer pencil.Time(&work.Precondition)()
	work.Preconditionings += x.Cols
	if it.options.InnerIters == 0 && trend.Steps%reviewPeriod == 0 {
		// More inner steps help only if those made left much of the residual.
		if gain := (it.reviewed - trend.Best) / float64(x.Cols); gain < 1 && it.inexact(x, residual) {
			it.innerIters = min(it.innerIters*3/2, mostInnerIters)
		}
		it.reviewed = trend.Best
	}
	return it.options.Solve(x, residual, it.innerIters)
}

// inexact reports whether the inner solve leaves over a tenth of its residual. It
// uses x as workspace.
func (it *Iteration) inexact(x, residual block.Vectors) bool {
	const squaredShare = 1e-2
	p, left := it.pencil, it.s.Residual
	before, after := make([]float64, x.Cols), make([]float64, x.Cols)
	left.CopyFrom(residual)
	if it.options.Solve(x, left, it.innerIters) != nil {
		return true
	}
	p.B.ApplyOn(p.Team, left, x)
	p.Team.Combine(left, nil, left, dense.Repeat(-1, x.Cols), residual, nil)
	p.Team.Dots(before, p.Weights, residual, residual)
	p.Team.Dots(after, p.Weights, left, left)
	return slices.Max(after) > squaredShare*slices.Max(before)
}
