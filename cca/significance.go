package cca

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/space"
)

// WilksTest tests that one canonical correlation and all later ones are zero.
type WilksTest struct {
	Lambda float64
	// F is Rao's approximation, with DF1 and DF2 degrees of freedom.
	F, DF1, DF2 float64
	P           float64
}

// Wilks returns a test for each component. It assumes independent, normal samples,
// and applies only to a model with no ridge and all its components.
func (m *Model) Wilks() ([]WilksTest, error) {
	if len(m.Correlations) == 0 {
		return nil, fmt.Errorf("%w: it has no correlations", ErrModel)
	}
	if m.X.Ridge != 0 || m.Y.Ridge != 0 {
		return nil, fmt.Errorf("the test of Wilks is %w under a ridge; use a permutation test", ErrNotApplicable)
	}
	if k := len(m.Correlations); k != min(m.X.Rank, m.Y.Rank) {
		return nil, fmt.Errorf("the test of Wilks is %w without all the components; fit without k, by the method covariance", ErrNotApplicable)
	}
	tests, logLambda := make([]WilksTest, len(m.Correlations)), 0.0
	for i := len(tests) - 1; i >= 0; i-- {
		logLambda += math.Log1p(-m.Correlations[i] * m.Correlations[i])
		p, q, s := float64(m.X.Rank-i), float64(m.Y.Rank-i), 1.0
		if p*p+q*q > 5 {
			s = math.Sqrt((p*p*q*q - 4) / (p*p + q*q - 5))
		}
		df1 := p * q
		df2 := (float64(m.Samples)-1.5-float64(m.X.Rank+m.Y.Rank)/2)*s - df1/2 + 1
		if df2 <= 0 {
			return nil, fmt.Errorf("the test of Wilks is %w to so few samples", ErrNotApplicable)
		}
		tests[i] = WilksTest{
			Lambda: math.Exp(logLambda), F: math.Expm1(-logLambda/s) * df2 / df1, DF1: df1, DF2: df2,
			P: mathext.RegIncBeta(df2/2, df1/2, math.Exp(logLambda/s)),
		}
	}
	return tests, nil
}

// Permutations holds the first canonical correlation of each shuffle of one view's rows.
type Permutations []float64

// P returns the p-value of a correlation that was fitted with the same settings.
// It is exact for the first component, and conservative for the later ones.
func (null Permutations) P(correlation float64) float64 {
	reached := indicesWhere(len(null), func(i int) bool { return null[i] >= correlation*(1-10*shuffleTolerance) })
	return float64(1+len(reached)) / float64(1+len(null))
}

const (
	mostPermutations = 10_000_000
	shuffleTolerance = 1e-6
)

// Permute makes count shuffles for a permutation test. The direct methods whiten
// each view once, so a shuffle costs only a cross-covariance.
func Permute(ctx context.Context, x, y mat.Matrix, count int, settings *Settings) (Permutations, error) {
	if count < 1 || count > mostPermutations {
		return nil, fmt.Errorf("%w: %d permutations are not from 1 to %d", ErrSetting, count, mostPermutations)
	}
	if err := settings.alone("a permutation test"); err != nil {
		return nil, err
	}
	s, g, data, err := begin(ctx, x, y, 1, settings)
	if err != nil {
		return nil, err
	}
	return stoppable(ctx, blas.NewTeam(s.Threads), func(t *blas.Team) (Permutations, error) { return permute(g, t, data, count, s) })
}

func permute(g space.Group, t *blas.Team, data views, count int, s Settings) (Permutations, error) {
	ctx := g.Ctx
	need := func(method Method) footprint { return data.shufflingFootprint(t, method, s.Ridge) }
	method, err := choose(t, s.Method, data, 1, s.regularization(), s.Ridge, s.control().budget, need)
	if err != nil {
		return nil, err
	}
	c, err := s.control().refit(shuffleTolerance).reserve("a permutation test by the method "+string(method), need(method))
	if err != nil {
		return nil, err
	}
	method, data, reg, err := data.prepareRefits(ctx, t, method, s.regularization())
	if err != nil {
		return nil, err
	}
	var first shuffler
	if method == Covariance {
		first, err = directShuffler(g, t, data, reg, c)
	} else {
		first = s.scheme(method).shuffler(ctx, t, data, reg, c)
	}
	null, rng := make(Permutations, count), rand.New(rand.NewPCG(s.Seed, 2))
	for i := 0; i < count && err == nil; i++ {
		err = context.Cause(ctx)
		if err == nil {
			null[i], err = first(rng.Perm(data[0].rows))
		}
	}
	if err != nil {
		return nil, err
	}
	return null, nil
}

// shuffler returns the first correlation as a function of the order of Y's rows.
type shuffler func(order []int) (float64, error)

func (s scheme) shuffler(ctx context.Context, t *blas.Team, data views, reg regularization, c control) shuffler {
	return func(order []int) (float64, error) {
		found, err := s.fit(ctx, t, views{data[0], data[1].take(order)}, 1, reg, c)
		if err != nil {
			return 0, err
		}
		return found.correlations[0], nil
	}
}

func directShuffler(g space.Group, t *blas.Team, data views, reg regularization, c control) (shuffler, error) {
	p, err := data.whiten(g, t, reg, c.budget)
	if err != nil {
		return nil, err
	}
	small := 1
	if p.whiteners[0].rank() < p.whiteners[1].rank() {
		small = 0
	}
	white := data[small].scores(t, p.whiteners[small].forward(t, block.Identity(p.whiteners[small].rank())), data[small].offset)
	return func(order []int) (float64, error) {
		cross := p.whiteners[1-small].adjoint(t, data[1-small].covariances(t, gatherRows(white, order)))
		top, err := topTriplets(g.Ctx, t, cross, 1, c)
		if err != nil {
			return 0, err
		}
		return top.values[0], nil
	}, checkRanks(1, p.samples(), reg.ridge, [2]int{p.whiteners[0].rank(), p.whiteners[1].rank()})
}
