package spectral

import (
	"errors"
	"math"
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/fault"
	"github.com/geneig/geneig/internal/ranks"
	"github.com/geneig/geneig/precond"
	"github.com/geneig/geneig/solver/internal/pencil"
	"github.com/geneig/geneig/solver/internal/plan"
)

// This file changes an Adaptive to a stronger preconditioner.

// reconsider switches if the caller named another preconditioner, or if the steps left
// at the present rate would cost more than one that is stronger, or has a closer σ.
func (a *Adaptive) reconsider(s State) error {
	const (
		window     = 2  // steps that give the rate
		namedSteps = 4  // that place σ for a named preconditioner
		horizon    = 20 // times the steps so far, the most that are expected
		// In spreads of the block, σ lies from nearest to furthest below its first value,
		// and is not moved from within close unless progress is slow.
		nearest, close, furthest = 0.05, 2, 8
		clearOfFloor             = 1e3 // the least spread
	)
	named, now, count := a.options.Preconditioning, a.Properties(), len(a.history)
	pending := named != plan.AnyPreconditioner && now.Kind != named
	switch {
	case named == plan.Callers || named == plan.Jacobi || named == plan.Polynomial || named == plan.Multigrid && !pending:
		return nil
	case count <= window && !(pending && s.Trend.Steps >= namedSteps):
		return nil
	}
	model, next := a.Model(), plan.Cholesky
	lowest := min(s.Values[0], s.Problem.Lowest)
	switch {
	case pending:
		next = named
	case !a.triedGrid && !model.Distributed && now.Kind == plan.Polynomial && a.semiDefinite && lowest >= 0 && 2*lowest < s.Values[len(s.Values)-1]:
		next = model.ForSemiDefinite(s.wanted(), false)
	}
	if locked := s.Problem.Locked; next == plan.Cholesky && !model.Distributed && len(locked) > 0 && locked[0] == s.Problem.Lowest {
		lowest = s.Values[0] // a factorization can pass the locked pairs
	}
	spread := max(s.Values[len(s.Values)-1]-lowest, clearOfFloor*s.Floor(0, s.wanted()))
	distance := max(min(s.Residuals[0], furthest*spread), nearest*spread)
	if now.Kind == plan.Cholesky && (lowest-a.shift < close*spread && !s.Trend.Slow || lowest-a.shift < close*distance) {
		return nil
	}
	gain := max(a.history[max(count-1-window, 0)]-s.Trend.Remaining, 0) / window
	left := min(s.Trend.Remaining/gain, horizon*float64(count)) * (model.Step(s.X.Cols, s.Active) + model.Apply(now.Kind, now.Degree, s.Active))
	if !pending && !model.WorthSwitching(next, left, s.X.Cols, stepsWithInverse(s, distance+spread)) {
		return nil
	}
	defer pencil.Time(&a.pencil.Work.Setup)()
	return a.invertBelow(next, lowest, distance)
}

// stepsWithInverse predicts the steps left with an exact inverse, whose σ is that
// far below the last guard value.
func stepsWithInverse(s State, span float64) float64 {
	const leastGap, mostGap, leastExcess = 0.02, 0.9, 10
	k := s.wanted()
	gap := min(max((s.Values[len(s.Values)-1]-s.Values[k-1])/span, leastGap), mostGap)
	return 1 + math.Log(max(s.Rule.Excess(s.Pairs, k-1), leastExcess))/math.Acosh((1+gap)/(1-gap))
}

// invertBelow tries shifts ever further below lowest, until one has no open pair below it.
func (a *Adaptive) invertBelow(kind plan.Preconditioning, lowest, distance float64) error {
	const mostTries, retreat = 8, 4
	a.history = nil
	for try := range mostTries {
		if a.Properties().Kind == plan.Cholesky && lowest-distance <= a.shift {
			break
		}
		if ok, err := a.invert(kind, lowest-distance); ok || err != nil {
			return err
		}
		distance *= float64(int(retreat) << try)
	}
	return nil
}

// invert switches to multigrid or a factorization of sign·A − σB, and reports whether
// that matrix let it. Too little memory is an error only if the caller named the kind.
func (a *Adaptive) invert(kind plan.Preconditioning, shift float64) (ok bool, err error) {
	p, model := a.pencil, a.Model()
	passed, _ := slices.BinarySearch(a.problem.Locked, shift)
	var inverse block.Operator
	var bytes float64
	switch kind {
	case plan.Cholesky:
		inverse, err = a.factor(shift, passed)
		bytes = a.Model().FactorBytes()
	case plan.Multigrid:
		a.triedGrid, bytes = true, model.MultigridBytes()
		err = model.Budget.Require("the solve, with multigrid,", bytes)
		if err == nil {
			m := p.Pair().Sum(p.Team, a.problem.Sign, -shift)
			inverse, err = pencil.InverseOrNil(precond.NewMultigrid(p.Own, p.Local, m, precond.MultigridSettings{NearNull: a.options.NearNull}))
		}
	default:
	}
	if errors.Is(err, fault.ErrMemory) && (a.options.Preconditioning != kind || a.Properties().Kind == kind) {
		err = nil
	}
	err = p.Agree(err)
	if ranks.Any(p.Ranks, inverse == nil) || err != nil {
		return false, err
	}
	current := newInverse(p, kind, inverse)
	current.properties.Bytes = bytes
	a.current, a.shift, a.passed, a.history = current, shift, passed, nil
	return true, nil
}

// factor returns an inverse of sign·A − σB that is positive definite beside the locked
// pairs, of which that many lie below σ. It returns nil if others do too.
func (a *Adaptive) factor(shift float64, passed int) (block.Operator, error) {
	p, q := a.pencil, a.problem
	if err := p.Analyse(a.Model().Budget); err != nil {
		return nil, err
	}
	switch {
	case passed == 0:
		return p.Factor(q.Sign, -shift)
	case p.IsSparse():
		inverse, negative, err := p.FactorIndefinite(q.Sign, -shift)
		if negative != passed {
			return nil, err
		}
		return inverse, err
	}
	// A dense matrix can have the locked pairs lifted above σ.
	t, m := p.Stoppable(p.Size), p.DenseSum(q.Sign, -shift)
	blas.Mul(t, m, 2*(shift-q.Lowest), q.Fixed.Dual, q.Fixed.Dual, blas.TransB|blas.Add)
	return dense.Invert(t, m), p.Stopped(p.Size)
}
