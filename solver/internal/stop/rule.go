// Package stop holds the stopping rule that all methods share, and the record of
// progress from which the driver decides when to give up. Both are values.
package stop

import (
	"math"
	"sort"

	"github.com/geneig/geneig/solver/internal/basis"
)

// Rule says when the wanted pairs have converged. It looks at residuals alone:
// that they are the wanted pairs is for the certificate to show.
type Rule struct {
	K         int
	Tolerance float64
	// Rivals, if set, holds K or more values from elsewhere in ascending order. A pair
	// is then wanted only if it is among that many lowest of both.
	Rivals []float64
	// Whole says that the pairs must converge together, and none may be locked.
	Whole bool
}

// Wanted returns the number of leading pairs that must converge.
func (r Rule) Wanted(p basis.Pairs) int {
	count := min(r.K, len(p.Values))
	if r.Rivals == nil {
		return count
	}
	return sort.Search(count, func(j int) bool { return p.Values[j] > r.Rivals[len(r.Rivals)-1-j] })
}

// After returns the rule for the pairs that follow count wanted ones.
func (r Rule) After(count int) Rule {
	r.K -= count
	if r.Rivals != nil {
		r.Rivals = r.Rivals[:len(r.Rivals)-count]
	}
	return r
}

// Excess returns the factor by which the residual of pair j is too large, which is
// zero if the pair is not wanted.
//
// The residual r of an outlier λ disturbs the later pairs by r²/λ. So it must do better
// than the tolerance, if that would be more than a share of what they may keep.
func (r Rule) Excess(p basis.Pairs, j int) float64 {
	wanted := r.Wanted(p)
	if j >= wanted || p.Residuals[j] == 0 {
		return 0
	}
	const share = 0.1
	tolerance, rest := r.Tolerance, max(math.Abs(p.Values[wanted-1]), p.RowScale)
	if outlier := math.Abs(p.Values[j]); tolerance*outlier > share*rest {
		tolerance = math.Sqrt(share * tolerance * rest / outlier)
	}
	return p.Residuals[j] / p.Target(j, wanted, tolerance)
}

// Converged returns the number of leading pairs that are wanted and meet the rule.
func (r Rule) Converged(p basis.Pairs) (count int) {
	for wanted := r.Wanted(p); count < wanted && r.Excess(p, count) <= 1; {
		count++
	}
	return count
}

// Met reports whether no pair breaks the rule.
func (r Rule) Met(p basis.Pairs) bool { return r.Converged(p) == r.Wanted(p) }
