package lobpcg

import (
	"math"
	"slices"

	"github.com/geneig/geneig/solver/internal/plan"
	"github.com/geneig/geneig/solver/internal/stop"
)

// Patience returns the number of steps that may pass without progress.
func (it *Iteration) Patience() int {
	const wholeSpace, strong, weak = 3, 30, 120 // a weak preconditioner has long plateaus
	switch {
	case it.s.X.Cols == it.s.Problem.Dimension():
		return wholeSpace
	case it.preconditioner.Properties().Scaled():
		return strong
	}
	return weak
}

// Obstacle reports converged pairs that hold up the rest, or a cluster that is wider
// than the block.
func (it *Iteration) Obstacle(rule stop.Rule, trend stop.Trend) stop.Obstacle {
	if it.heldUp(rule, trend) {
		return stop.Obstacle{Lock: rule.Converged(it.s.Pairs)}
	}
	if it.tooNarrow(rule, trend) {
		return stop.Obstacle{Width: min(2*it.s.X.Cols, it.s.Problem.Dimension())}
	}
	return stop.Obstacle{}
}

// heldUp reports whether the converged pairs should leave the basis. A Rayleigh-Ritz step
// resolves values only to the rounding error of the first. And the shift of a factorization
// must stay below all the pairs in the basis, however far that is from the unfinished ones.
func (it *Iteration) heldUp(rule stop.Rule, trend stop.Trend) bool {
	// A solve that is over in a few steps is not worth a second stage, unless the first
	// value is so large that the others cannot even be put in order.
	const leastSteps, leastIdle, outlierRatio, blindingRatio, distanceRatio = 8, 3, 1e3, 1e6, 30
	s, p := it.s, it.pencil
	first, wanted := rule.Converged(s.Pairs), rule.Wanted(s.Pairs)
	if rule.Whole || first == 0 || first == wanted {
		return false
	}
	rest := max(math.Abs(s.Values[first]), math.Abs(s.Values[wanted-1]), p.RowScale)
	if trend.Steps < leastSteps && trend.Idle < leastIdle {
		return math.Abs(s.Values[0]) > blindingRatio*rest
	}
	distance, spread := s.Values[first]-s.Values[0], s.Values[s.X.Cols-1]-s.Values[first]
	shifts := it.preconditioner.Properties().Kind == plan.Cholesky && p.Ranks == nil
	return math.Abs(s.Values[0]) > outlierRatio*rest || shifts && (distance > distanceRatio*spread || trend.Slow && distance > spread)
}

// tooNarrow reports whether a tight cluster runs past the edge of the block and
// holds up the iteration. Inside a block its members cost nothing to tell apart.
func (it *Iteration) tooNarrow(rule stop.Rule, trend stop.Trend) bool {
	const mostColumns, mostValues = 256, 1 << 26
	// The block's edge lies within tight of the last value, whose residual is below near.
	const tight, near = 1e-4, 1e-3
	s, p, wanted := it.s, it.pencil, max(rule.Wanted(it.s.Pairs), 1)
	width, last := s.X.Cols, s.Values[min(rule.Converged(s.Pairs), wanted-1)]
	edge := s.Values[min(it.hi, width)-1]
	return trend.Slow && edge-last < tight*math.Abs(last) && slices.Max(s.Residuals[:wanted]) < near*math.Abs(last) &&
		width < min(rule.K+mostColumns, s.Problem.Dimension()) && p.MostRows*width < mostValues && p.Budget.Allows(p.Traits().LOBPCGBytes(3*width)+it.preconditioner.Properties().Bytes)
}
