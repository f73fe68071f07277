package cca

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/space"
)

// Validation compares ridges by cross-validation.
type Validation struct {
	// Scores holds, for each candidate, the mean over the folds and the components
	// of the correlations on held-out rows. It is NaN for a candidate that needs a ridge.
	// A pair that a fold lacks, as when a column is constant there, counts as zero.
	Scores []float64
	Best   Ridge
}

const (
	leastFoldRows = 3
	// foldTolerance is enough to rank candidates.
	foldTolerance = 1e-6
)

// CrossValidate scores each candidate for the first k components, on folds that
// are drawn at random. It ignores the ridge of the settings. The direct methods
// form inner products once, for all the folds and candidates.
func CrossValidate(ctx context.Context, x, y mat.Matrix, k int, candidates []Ridge, folds int, settings *Settings) (*Validation, error) {
	if err := settings.alone("cross-validation"); err != nil {
		return nil, err
	}
	s, g, data, err := begin(ctx, x, y, k, settings)
	if err != nil {
		return nil, err
	}
	n := data[0].rows
	if k == 0 || len(candidates) == 0 || folds < 2 || folds > n/leastFoldRows {
		return nil, fmt.Errorf("%w: cross-validation needs k, a candidate, and 2 folds or more of %d rows each", ErrSetting, leastFoldRows)
	}
	return stoppable(ctx, blas.NewTeam(s.Threads), func(t *blas.Team) (*Validation, error) {
		return crossValidate(g, t, data, k, folds, candidates, s)
	})
}

func crossValidate(g space.Group, t *blas.Team, data views, k, folds int, candidates []Ridge, s Settings) (*Validation, error) {
	ctx, n := g.Ctx, data[0].rows
	least, most := candidates[0], candidates[0]
	for _, ridge := range candidates {
		if err := ridge.check(); err != nil {
			return nil, err
		}
		least, most = Ridge{min(least.X, ridge.X), min(least.Y, ridge.Y)}, Ridge{max(most.X, ridge.X), max(most.Y, ridge.Y)}
	}
	reg := regularization{most, s.Scale}
	need := func(method Method) footprint { return data.foldingFootprint(t, method, k, folds, most) }
	method, err := choose(t, s.Method, data, k, reg, least, s.control().budget, need)
	if err != nil {
		return nil, err
	}
	c, err := s.control().refit(max(s.Tolerance, foldTolerance)).reserve("cross-validation by the method "+string(method), need(method))
	if err != nil {
		return nil, err
	}
	method, data, reg, err = data.prepareRefits(ctx, t, method, reg)
	if err != nil {
		return nil, err
	}
	if err := checkRanks(k, n, Ridge{1, 1}, data.varying()); err != nil {
		return nil, err
	}
	split := newFolding(n, folds, s.Seed)
	trainerFor := func(fold int) (trainer, error) {
		return s.scheme(method).trainer(ctx, t, data.take(split.rows(fold, false)), k, reg.unit, c)
	}
	if method == Covariance {
		trainerFor, err = directTrainers(g, t, data, split, k, reg.unit, c)
		if err != nil {
			return nil, err
		}
	}
	scores := make([]float64, len(candidates))
	for fold := range folds {
		train, err := trainerFor(fold)
		if err != nil {
			return nil, err
		}
		sums, err := train.score(ctx, t, data, split.rows(fold, true), candidates)
		if err != nil {
			return nil, fmt.Errorf("fold %d %w", fold+1, err)
		}
		for i, sum := range sums {
			scores[i] += sum / float64(k*folds)
		}
	}
	if best := floats.MaxIdx(scores); !math.IsNaN(scores[best]) {
		return &Validation{Scores: scores, Best: candidates[best]}, nil
	}
	return nil, fmt.Errorf("%w: every candidate is too small for so many or so nearly dependent columns", ErrNeedsRidge)
}

// trainer returns the weights that some rows give under a ridge.
type trainer func(Ridge) ([2]block.Vectors, error)

// score returns, for each candidate, the sum of the correlations on held-out rows.
func (train trainer) score(ctx context.Context, t *blas.Team, data views, rows []int, candidates []Ridge) ([]float64, error) {
	held, sums := data.take(rows), make([]float64, len(candidates))
	for i, ridge := range candidates {
		var weights [2]block.Vectors
		err := context.Cause(ctx)
		if err == nil {
			weights, err = train(ridge)
		}
		switch {
		case errors.Is(err, errConstant): // counts as zero
		case errors.Is(err, ErrNeedsRidge):
			sums[i] = math.NaN()
		case err != nil:
			return nil, fmt.Errorf("with ridge %g, %g: %w", ridge.X, ridge.Y, err)
		default:
			sums[i] = floats.Sum(correlate(t, held[0].scores(t, weights[0], data[0].offset), held[1].scores(t, weights[1], data[1].offset)))
		}
	}
	return sums, nil
}

func (s scheme) trainer(ctx context.Context, t *blas.Team, training views, k int, unit bool, c control) (trainer, error) {
	return func(ridge Ridge) (weights [2]block.Vectors, err error) {
		varying := training.varying()
		found, err := s.fit(ctx, t, training, max(min(k, varying[0], varying[1]), 1), regularization{ridge, unit}, c)
		if err != nil {
			return weights, err
		}
		return [2]block.Vectors{found.views[0].weights, found.views[1].weights}, nil
	}, training.describe(t)
}

// directTrainers returns the trainer for each fold. It keeps the moments of the
// folds if they fit, and otherwise forms those of the training rows afresh.
func directTrainers(g space.Group, t *blas.Team, data views, split folding, k int, unit bool, c control) (func(fold int) (trainer, error), error) {
	var parts []*moments
	var err error
	order := data[0].cols + data[1].cols + 1
	if bytes := float64(split.count) * matrixBytes(order, order); bytes <= matrixBytes(mostDirectOrder, mostDirectOrder) && c.budget.Allows(margin*bytes) {
		c.budget = c.budget.Less(margin * bytes)
		parts, err = split.moments(g, t, data)
	}
	return func(fold int) (trainer, error) {
		rows := data.batches(split.rows(fold, false))
		m, err := momentsWithout(g, t, data, rows, parts, fold)
		return directTrainer(g, t, m, rows, k, unit, c), err
	}, err
}

// directTrainer trains on m, the moments of rows.
func directTrainer(g space.Group, t *blas.Team, m *moments, rows source, k int, unit bool, c control) trainer {
	return func(ridge Ridge) (weights [2]block.Vectors, err error) {
		p, err := whiten(g, t, m, rows, regularization{ridge, unit}, c.budget)
		if err != nil {
			return weights, err
		}
		white, err := p.pairs(g.Ctx, t, min(k, p.whiteners[0].rank(), p.whiteners[1].rank()), c)
		if err != nil {
			return weights, err
		}
		return p.weights(t, white), nil
	}
}
