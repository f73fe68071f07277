package multigrid

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/linsolve"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/kernels"
)

const lanczosSteps = 12

func randomBlock(rows, cols int) block.Vectors {
	x, random := block.New[float64](rows, cols), rand.NewPCG(1, 2)
	for i := range x.Data {
		x.Data[i] = float64(int64(random.Uint64())) / (1 << 63)
	}
	return x
}

// extremes returns the ends of a short Lanczos run.
func extremes(ctx context.Context, t *blas.Team, a sparse) (linsolve.Ends, error) {
	n, _ := a.Dims()
	if t.Threads() == 1 { // the nil team has no sums
		t = blas.NewTeam(1)
	}
	return linsolve.EstimateEnds(t, dense.Repeat(1, n), 1, lanczosSteps, func(w, v block.Vectors, gamma float64) error {
		spblas.Mul(t, w, 1, a, v, kernels.Addends[float64]{V: w, VScale: -gamma})
		return ctx.Err()
	})
}

// chebyshevSteps returns the ω for which ∏(1 − ω·λ) is least on [lo, hi].
func chebyshevSteps(degree int, lo, hi float64) []float64 {
	steps := make([]float64, degree)
	for k := range steps {
		steps[k] = 2 / (hi + lo + (hi-lo)*math.Cos(math.Pi*(float64(k)+0.5)/float64(degree)))
	}
	return steps
}
