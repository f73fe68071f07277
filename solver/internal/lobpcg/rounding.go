package lobpcg

import (
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/stop"
)

// The Rayleigh-Ritz step minimizes energy, not residuals. On a stiff pencil it
// magnifies their rounding error by up to the root of the condition number. This
// file holds the step that takes its place then.

// polisher decides which steps polish. A setback starts a run of them, which lasts
// while they gain. Each costs the previous step P, so every run that gains nothing
// doubles the pause before the next.
type polisher struct {
	active          bool
	remaining       float64 // Trend.Remaining before the last step
	pause, resumeAt int
}

func (p polisher) next(trend stop.Trend, suspected bool) polisher {
	const leastGain = 0.5
	switch {
	case !p.active:
		p.active = suspected && trend.Steps >= p.resumeAt
	case p.remaining-trend.Remaining > leastGain:
		p.pause = 0
	default:
		p.active, p.resumeAt, p.pause = false, trend.Steps+p.pause, 2*p.pause+1
	}
	p.remaining = trend.Remaining
	return p
}

// watchRounding takes a setback for the work of rounding error if the residuals are
// near their floor, or if it follows another.
func (it *Iteration) watchRounding(rule stop.Rule, trend stop.Trend) {
	near := trend.Setback && it.nearFloor(rule)
	if near {
		it.s.AllowRounding()
	}
	suspected := near || trend.Setback && trend.Idle > 1
	it.polisher = it.polisher.next(trend, suspected && it.preconditioner.Properties().Scaled())
}

// nearFloor reports whether what is left of the first unfinished residual may be the
// doing of rounding error.
func (it *Iteration) nearFloor(rule stop.Rule) bool {
	const magnification = 1e6
	wanted := rule.Wanted(it.s.Pairs)
	return it.first < wanted && it.s.Residuals[it.first] <= magnification*it.s.Floor(it.first, wanted)
}

// polish takes a step of preconditioned inverse iteration, X − W.
func (it *Iteration) polish() error {
	active := it.s.X.ColRange(it.lo, it.hi)
	it.pencil.Team.Combine(active, nil, it.trial[basis.V], dense.Repeat(-it.s.Sign, active.Cols), active, nil)
	return it.Restart()
}
