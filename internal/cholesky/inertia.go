package cholesky

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/kernels"
)

// Inertia returns the number of negative eigenvalues of the matrix with these
// values, or ErrUncertain.
func (a *Analysis) Inertia(ctx context.Context, t *blas.Team, values []float64) (negative int, err error) {
	_, negative, err = a.FactorIndefinite(ctx, t, values)
	return negative, err
}

// FactorIndefinite is Inertia, and also returns the factor that gave the count.
func (a *Analysis) FactorIndefinite(ctx context.Context, t *blas.Team, values []float64) (f *Factor, negative int, err error) {
	f, err = a.factor(ctx, t, values, true)
	if err != nil {
		return nil, 0, err
	}
	if err := f.certify(ctx, t, kernels.Sparse[float64]{Pattern: a.pattern, Values: values}); err != nil {
		return nil, 0, err
	}
	for _, signs := range f.signs {
		for _, sign := range signs {
			if sign < 0 {
				negative++
			}
		}
	}
	return f, negative, nil
}

// certify checks that the factored matrix M has the inertia of A. Otherwise
// some matrix between the two is singular, so I − M⁻¹·A has an eigenvalue of 1
// or more, and its powers cannot shrink the part of a random vector that lies
// along that eigenvector. That part is of order 1, in the matrix's own scale.
func (f *Factor) certify(ctx context.Context, t *blas.Team, a kernels.Sparse[float64]) error {
	const mostSteps, vanished = 12, 1e-6 // the last bounds a sum of squares
	largest, root := make([]float64, f.Size()), make([]float64, f.Size())
	for i := range largest {
		_, row := a.Row(i)
		for _, value := range row {
			largest[i] = max(largest[i], math.Abs(value))
		}
		root[i] = math.Sqrt(largest[i])
	}
	v, minus := randomProbes(root), slices.Repeat([]float64{-1}, probes)
	correction := v.Clone()
	for range mostSteps {
		if err := ctx.Err(); err != nil {
			return err
		}
		spblas.Mul(t, correction, 1, a, v, kernels.Addends[float64]{})
		f.ApplyOn(t, correction, correction)
		kernels.Combine(v, nil, v, nil, correction, minus)
		if weightedDot(largest, v, v) < vanished {
			return nil
		}
	}
	return ErrUncertain
}

const probes = 4

// randomProbes returns a block of normal deviates, each over its row's divisor.
func randomProbes(divisor []float64) block.Vectors {
	v, random := block.New[float64](len(divisor), probes), rand.New(rand.NewPCG(1, 2))
	for i, d := range divisor {
		for j := range probes {
			v.Set(i, j, random.NormFloat64()/d)
		}
	}
	return v
}

// weightedDot returns the trace of xᵀ·diag(w)·y for blocks of probes.
func weightedDot(w []float64, x, y block.Vectors) float64 {
	var sums [probes]float64
	kernels.Dots(sums[:], w, x, y)
	return floats.Sum(sums[:])
}
