// Package stop holds the stopping rule that all methods share, and the record of
// progress from which the driver decides when to give up. Both are values.
package stop

import "github.com/geneig/geneig/solver/internal/basis"

// A pair that cannot be wanted has settled once its residual is this share
// of the distance by which it misses.
const settledShare = 0.05

// Rule says when K pairs have converged.
type Rule struct {
	K         int
	Tolerance float64
	// Pairs above Cutoff need only settle, and a residual of Slack is enough for any.
	Cutoff, Slack float64
}

// Excess returns the factor by which the residual of pair j is too large. The
// first guard pair must settle above the last wanted one, or converge.
func (r Rule) Excess(p basis.Pairs, j int) float64 {
	cutoff := r.Cutoff
	if j >= r.K {
		cutoff = min(cutoff, p.Values[r.K-1])
	}
	if p.Residuals[j] == 0 {
		return 0
	}
	return p.Residuals[j] / max(p.Target(j, r.K, r.Tolerance), r.Slack, settledShare*(p.Values[j]-cutoff))
}

// Watched returns the number of pairs that the rule looks at.
func (r Rule) Watched(p basis.Pairs) int { return min(r.K+1, len(p.Values)) }

// FirstUnfinished returns the index of the first pair that breaks the rule, or -1.
func (r Rule) FirstUnfinished(p basis.Pairs) int {
	for j := range r.Watched(p) {
		if !(r.Excess(p, j) <= 1) {
			return j
		}
	}
	return -1
}

// Met reports whether no pair breaks the rule.
func (r Rule) Met(p basis.Pairs) bool { return r.FirstUnfinished(p) < 0 }
