package linsolve_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/linsolve"
)

// diagonalCG solves with diag(values), which is as general as any matrix for a method
// that knows only products.
func diagonalCG(values []float64) *linsolve.CG {
	t := blas.NewTeam(1)
	return &linsolve.CG{Team: t, Multiply: func(dst, x block.Vectors) { blas.Scale(t, dst, values, x, nil) }}
}

func gaussian(rng *rand.Rand, rows, cols int) block.Vectors {
	r := block.New[float64](rows, cols)
	for i := range rows {
		for j := range cols {
			r.Set(i, j, rng.NormFloat64())
		}
	}
	return r
}

// The hardest direction to see is one that is barely negative, beside a spectrum that
// conjugate gradients finish at once. There the bound is attained.
func TestTheChanceOfAMissIsAsStated(t *testing.T) {
	const trials, chance = 2000, 0.1
	rng, values := rand.New(rand.NewPCG(1, 1)), append(dense.Repeat(1, 2000), -1e-9)
	for _, cols := range []int{1, 8} {
		missed := 0
		for range trials {
			switch outcome, err := diagonalCG(values).TestDefinite(gaussian(rng, len(values), cols), chance, 50); {
			case err != nil || outcome != linsolve.Converged && outcome != linsolve.NegativeCurvature:
				t.Fatalf("outcome %d, error %v", outcome, err)
			case outcome == linsolve.Converged:
				missed++
			}
		}
		if deviation := math.Sqrt(trials * chance); math.Abs(float64(missed)-trials*chance) > 3*deviation {
			t.Errorf("%d columns missed %d of %d, want about %g", cols, missed, trials, trials*chance)
		}
	}
}

func TestDefiniteTellsItsOutcomesApart(t *testing.T) {
	rng, positive := rand.New(rand.NewPCG(2, 2)), floats.LogSpan(make([]float64, 300), 1e-3, 1)
	indefinite := append(slices.Clone(positive[1:]), -1e-4)
	negate := func(dst, x block.Vectors) { blas.Scale(nil, dst, nil, x, dense.Repeat(-1, x.Cols)) }
	for _, c := range []struct {
		values       []float64
		precondition linsolve.Map
		steps        int
		want         linsolve.Outcome
	}{
		{positive, nil, 1000, linsolve.Converged},
		{positive, nil, 5, linsolve.Unfinished},
		{positive, negate, 1000, linsolve.Breakdown},
		{indefinite, nil, 1000, linsolve.NegativeCurvature},
	} {
		cg, curvatures := diagonalCG(c.values), make([]float64, 4)
		cg.Precondition = c.precondition
		got, err := cg.TestDefinite(gaussian(rng, 300, 4), 1e-4, c.steps)
		cg.Team.Dots(curvatures, c.values, cg.Direction, cg.Direction)
		if got != c.want || err != nil || (slices.Min(curvatures) <= 0) != (got == linsolve.NegativeCurvature) {
			t.Errorf("got the outcome %d, the error %v and the curvatures %v; want %d", got, err, curvatures, c.want)
		}
	}
}

func TestEndsBracketTheSpectrum(t *testing.T) {
	team := blas.NewTeam(1)
	for _, values := range [][]float64{floats.Span(make([]float64, 500), -2, 5), {-2, 5, 5}} {
		metric := floats.LogSpan(make([]float64, len(values)), 1e-20, 1e20)
		ends, err := linsolve.EstimateEnds(team, metric, 1, 12, func(w, v block.Vectors, gamma float64) error {
			team.Combine(w, values, v, nil, w, []float64{-gamma})
			return nil
		})
		if err != nil || !(-2.0001 < ends.Lowest && ends.Lowest < -1.8 && 4.8 < ends.Highest && ends.Highest < 5.0001 && 5 < ends.Above && ends.Above < 6) {
			t.Errorf("%d values from -2 to 5: got %+v, %v", len(values), ends, err)
		}
	}
}
