package linsolve

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/geneig/geneig/block"
)

// TestDefinite tests whether M is positive definite. Column j of r must hold
// independent Gaussian values of variance 1/Weights[i], or a projection of such
// that M's range contains; it is overwritten. The outcome NegativeCurvature shows
// that M is not definite. Converged shows that it is, but for the given chance.
//
// Each residual is π(M·T)·r for a polynomial with π(0) = 1, whose roots are
// positive for as long as the curvatures are. So no step shrinks vᵀr, if T·M·v = μ·v
// and μ ≤ 0. At a unit norm of v the columns' vᵀr are standard normal. The squared
// norms of the residuals therefore stay above a χ² variable, and the goal is its
// quantile. docs/accuracy.md has the derivation.
func (c *CG) TestDefinite(r block.Vectors, chance float64, iterations int) (Outcome, error) {
	c.Tolerance, c.Goal = 0, 2*mathext.GammaIncRegInv(float64(r.Cols)/2, chance)
	return c.Solve(block.Vectors{}, r, iterations)
}

// SafeTolerance returns the relative residual at which an eigenvalue is good to the
// tolerance, under a B of that condition. The norm of B⁻¹ may exceed the diagonal one by
// the root of the condition, and the value's error is about its square.
func SafeTolerance(tolerance, condition float64) float64 {
	const share = 0.1
	return min(tolerance, math.Sqrt(share*tolerance/max(condition, 1)))
}
