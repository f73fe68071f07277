package linsolve

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
)

// Ends holds the extreme Ritz values of an operator, which lie inside its spectrum.
type Ends struct {
	Lowest, Highest float64
	// Above is a value that the spectrum seldom exceeds. It is no bound.
	Above float64
}

// EstimateEnds makes some steps of the Lanczos method, in the precision T, on an
// operator K that is symmetric in the inner product of diag(metric). step must set w
// to K·v − γ·w, and may return an error that ends the estimate. Ranks that share the
// rows give different seeds. The ends are infinite if the products are not finite.
func EstimateEnds[T block.Float](t *blas.Team, metric []float64, seed uint64, steps int, step func(w, v block.Matrix[T], gamma T) error) (Ends, error) {
	const (
		leastMargin = 0.02  // of Above, as a share of the spread
		invariant   = 1e-14 // squared share of a product that is new, once the space is used up
	)
	n, sums := len(metric), make([]float64, 2)
	v, w, rng := block.New[T](n, 1), block.New[T](n, 1), rand.NewPCG(seed, uint64(n))
	t.Sum(sums, n, 1, func(partial []float64, p blas.Tile) {
		partial[0], partial[1] = partial[0]+floats.Sum(p.Weights(metric)), partial[1]+float64(p.Hi-p.Lo)
	})
	for i, mean := 0, sums[0]/sums[1]; i < n; i++ {
		v.Data[i] = T(float64(int64(rng.Uint64())) * 0x1p-63 * math.Sqrt(mean/metric[i]))
	}
	// v and w stay unnormalized: with w = K·v − γ·(the previous v), the next v is w − α·v.
	tridiagonal, size := block.New[float64](steps, steps+1), 0
	for gamma := 0.0; size < steps; {
		if err := step(w, v, T(gamma)); err != nil {
			return Ends{}, err
		}
		t.Sum(sums, n, 3, func(partial []float64, p blas.Tile) {
			var vv, vw float64
			for i := p.Lo; i < p.Hi; i++ {
				dv := metric[i] * float64(v.Data[i])
				vv, vw = vv+dv*float64(v.Data[i]), vw+dv*float64(w.Data[i])
			}
			partial[0], partial[1] = partial[0]+vv, partial[1]+vw
		})
		square, alpha := sums[0], sums[1]/sums[0]
		t.Sum(sums[:1], n, 3, func(partial []float64, p blas.Tile) {
			var ww float64
			for i := p.Lo; i < p.Hi; i++ {
				w.Data[i] -= T(alpha) * v.Data[i]
				ww += metric[i] * float64(w.Data[i]) * float64(w.Data[i])
			}
			partial[0] += ww
		})
		v, w, gamma = w, v, sums[0]/square
		tridiagonal.Set(size, size, alpha)
		tridiagonal.Set(size, size+1, math.Sqrt(gamma))
		size++
		if gamma <= invariant*alpha*alpha {
			break
		}
	}
	values, coupling := make([]float64, size), tridiagonal.At(size-1, size)
	if !blas.Eigen(nil, values, dense.Leading(tridiagonal, size)) {
		return Ends{math.Inf(-1), math.Inf(1), math.Inf(1)}, nil
	}
	lowest, highest, residual := values[0], values[size-1], coupling*math.Abs(tridiagonal.At(size-1, size-1))
	return Ends{lowest, highest, highest + max(residual, leastMargin*(highest-lowest))}, nil
}
