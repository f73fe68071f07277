package lobpcg

import (
	"math"
	"slices"

	"github.com/geneig/geneig/solver/internal/stop"
)

// Patience returns the number of steps that may pass without progress.
func (it *Iteration) Patience() int { return it.patience }

// Obstacle reports outliers, or a cluster that is wider than the block.
func (it *Iteration) Obstacle(rule stop.Rule, trend stop.Trend) stop.Obstacle {
	if count := it.outliers(rule, trend); count > 0 {
		return stop.Obstacle{Outliers: count}
	}
	if it.tooNarrow(rule, trend) {
		return stop.Obstacle{Width: min(2*it.s.X.Cols, it.s.Problem.Dimension())}
	}
	return stop.Obstacle{}
}

// outliers returns the number of converged leading pairs that hold up the rest. A
// Rayleigh-Ritz step resolves values only to the rounding error of the first.
func (it *Iteration) outliers(rule stop.Rule, trend stop.Trend) int {
	// An outlier is this many times the rest; less will do once progress has stopped.
	const outlierRatio, stubbornRatio = 1e6, 1e3
	s, first := it.s, rule.FirstUnfinished(it.s.Pairs)
	if trend.Steps < 8 && trend.Idle < 3 || first < 1 || first >= rule.K {
		return 0
	}
	ratio := outlierRatio
	if trend.Idle >= 12 {
		ratio = stubbornRatio
	}
	for count := first; count > 0; count-- {
		rest := max(math.Abs(s.Values[count]), math.Abs(s.Values[rule.K-1]), slices.Min(s.Noise[count:rule.K]))
		if math.Abs(s.Values[count-1]) > ratio*rest {
			return count
		}
	}
	return 0
}

// tooNarrow reports whether a tight cluster runs past the edge of the block and
// holds up the iteration. Inside a block its members cost nothing to tell apart.
func (it *Iteration) tooNarrow(rule stop.Rule, trend stop.Trend) bool {
	const period, mostColumns, mostValues = 20, 256, 1 << 26
	s, p := it.s, it.pencil
	width, last := s.X.Cols, s.Values[rule.K-1]
	if trend.Steps == 0 || trend.Steps%period != 0 {
		return false
	}
	slow := it.reviewed-trend.Best < trend.Best/10
	it.reviewed = trend.Best
	edge := s.Values[min(it.hi, width)-1]
	return slow && edge-last < 1e-4*math.Abs(last) && slices.Max(s.Residuals[:rule.K]) < 1e-3*math.Abs(last) &&
		width < min(rule.K+mostColumns, s.Problem.Dimension()) && p.Size/p.RankCount*width < mostValues
}
