package lobpcg

import (
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/stop"
)

// The Rayleigh-Ritz step minimizes energy, not residuals. On a stiff pencil it
// magnifies their rounding error by up to the root of the condition number. This
// file holds the steps that take its place then.

// watchRounding decides whether the next step polishes: a setback switches between
// the two kinds of step.
func (it *Iteration) watchRounding(rule stop.Rule, trend stop.Trend) {
	switches := !it.polishing && it.preconditioner.Properties().Scaled()
	switch {
	case !it.nearFloor(rule):
		it.polishing = switches && trend.Setback && trend.Idle > 1
	case trend.Setback:
		it.polishing, *it.s.Problem.Leeway = switches, 8
	}
}

// nearFloor reports whether all that is left of the residuals may be the doing
// of rounding error.
func (it *Iteration) nearFloor(rule stop.Rule) bool {
	const magnification = 1e6
	for j := range rule.K {
		if rule.Excess(it.s.Pairs, j) > 1 && it.s.Residuals[j] > magnification*it.s.Floor(j, rule.K) {
			return false
		}
	}
	return true
}

// polish takes a step of preconditioned inverse iteration, X − W.
func (it *Iteration) polish() error {
	active := it.s.X.ColRange(it.lo, it.hi)
	it.pencil.Team.Combine(active, nil, it.trial[basis.V], dense.Repeat(-it.s.Sign, active.Cols), active, nil)
	return it.Restart()
}

// pinnedRowsDominate reports whether the rows that penalties pin hold most of an
// unfinished pair's residual. Errors there have next to no energy.
func (it *Iteration) pinnedRowsDominate(rule stop.Rule) bool {
	const most = 0.9
	if it.pinnedInverses == nil {
		return false
	}
	p, residual := it.pencil, it.s.Residual.ColRange(it.lo, it.hi)
	weights, pinned, all := make([]float64, p.Rows), make([]float64, residual.Cols), make([]float64, residual.Cols)
	for i, inverse := range it.pinnedInverses {
		if inverse != 0 {
			weights[i] = p.Weights[i]
		}
	}
	p.Team.Dots(pinned, weights, residual, residual)
	p.Team.Dots(all, p.Weights, residual, residual)
	for j := it.lo; j < min(it.hi, rule.K); j++ {
		if pinned[j-it.lo] > most*all[j-it.lo] && rule.Excess(it.s.Pairs, j) > 1 {
			return true
		}
	}
	return false
}

// relaxPinnedRows solves the equations of those rows.
func (it *Iteration) relaxPinnedRows() error {
	x := it.s.X.ColRange(it.lo, it.hi)
	it.pencil.Team.Combine(x, it.pinnedInverses, it.s.Residual.ColRange(it.lo, it.hi), nil, x, nil)
	return it.Restart()
}
