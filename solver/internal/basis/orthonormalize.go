package basis

import (
	"fmt"
	"math"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/fault"
)

// Orthonormalize makes x B-orthonormal by Cholesky QR, which gives what
// Gram-Schmidt would, and sets bx to B·x. It returns the least share of a column
// that is independent of those before it.
//
// One pass is accurate if x is well-conditioned. Otherwise it is repeated, after
// a shift of the Gram matrix if that has no factor (Fukaya and others, 2020).
func Orthonormalize(t *blas.Team, b block.Operator, x, bx block.Vectors) (independence float64, err error) {
	const accurate, unusable, shift, mostPasses = 1e3, 1e13, 1e-11, 6
	g, logShares := block.New[float64](x.Cols, x.Cols), make([]float64, x.Cols)
	for pass := range mostPasses {
		t.Apply(b, bx, x)
		t.Gram(g, x, bx)
		if !dense.AllFinite(g) {
			return 0, fmt.Errorf("%w in a product with B", fault.ErrNotFinite)
		}
		factor, condition := dense.InverseFactor(t, g, 0)
		if condition > unusable {
			factor, condition = dense.InverseFactor(t, g, shift)
		}
		if !dense.Finite(condition) {
			return 0, fmt.Errorf("B is %w on the span of the block", fault.ErrNotDefinite)
		}
		t.Update(x, 1, x, factor, false)
		independence = 1
		for j := range logShares {
			if g.At(j, j) == 0 {
				return 0, fault.ErrDependent
			}
			if pass == 0 {
				logShares[j] = -math.Log(g.At(j, j)) / 2
			}
			logShares[j] -= math.Log(factor.At(j, j))
			independence = min(independence, math.Exp(logShares[j]))
		}
		if condition < accurate {
			t.Update(bx, 1, bx, factor, false)
			return independence, nil
		}
	}
	return 0, fault.ErrDependent
}
