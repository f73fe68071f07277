package drive

import (
	"math"

	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/stop"
)

// The error in XᵀBX = I should be a share of the tolerance, within bounds. An
// ill-conditioned B excuses more, once a restart has done what it can.
const (
	driftShare, leastDrift, mostDrift = 0.1, 1e-13, 1e-9
	excusedDrift                      = 1e-5
)

// audit measures the pairs of s from fresh products, and reports whether they are
// B-orthonormal and meet the rule, if need be after a restart. It returns the rule
// to go on with, which may be stricter.
func (e end) audit(s *basis.Subspace, restart func() error, rule stop.Rule) (passed bool, _ stop.Rule, err error) {
	check := func(allowed float64) (bool, error) {
		drift, err := s.Remeasure(rule.Wanted(s.Pairs))
		rule = e.tightened(rule, s)
		return err == nil && drift <= allowed && rule.Met(s.Pairs), err
	}
	passed, err = check(min(max(driftShare*e.options.Tolerance, leastDrift), mostDrift))
	if passed || err != nil {
		return passed, rule, err
	}
	if err := restart(); err != nil {
		return false, rule, err
	}
	passed, err = check(excusedDrift)
	return passed, rule, err
}

// tightened lowers the tolerance if the residuals just measured are far larger in
// the norm of B⁻¹, which is what bounds the error of the values. The weighted norm
// stands in for that one only if B is well-conditioned.
func (e end) tightened(rule stop.Rule, s *basis.Subspace) stop.Rule {
	const harmless = 10
	p, wanted := s.Problem.Pencil, rule.Wanted(s.Pairs)
	if p.InverseB == nil || wanted == 0 {
		return rule
	}
	residual, solved, squares := s.Residual.ColRange(0, wanted), p.Vectors(wanted), make([]float64, wanted)
	p.Team.Apply(p.InverseB, solved, residual)
	p.Team.Dots(squares, nil, residual, solved)
	for j, square := range squares {
		if understated := math.Sqrt(square) / s.Residuals[j]; understated > harmless {
			rule.Tolerance = min(rule.Tolerance, e.options.Tolerance*harmless/understated)
		}
	}
	return rule
}
