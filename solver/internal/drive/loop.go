package drive

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/fault"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/stop"
)

// Iteration is a method. It only steps: the driver decides when it stops.
type Iteration interface {
	// Ritz returns the present values and residuals, which may be estimates.
	Ritz() basis.Pairs
	// Vectors returns the first columns of the iterate.
	Vectors(count int) block.Vectors
	// Obstacle is asked before each Step.
	Obstacle(stop.Rule, stop.Trend) stop.Obstacle
	Step(stop.Rule, stop.Trend) error
	// Patience returns the number of steps that may pass without progress.
	Patience() int
	// Subspace returns the Ritz pairs with their vectors, for an audit.
	Subspace() (*basis.Subspace, error)
	// Restart recomputes those from fresh products.
	Restart() error
}

// Report describes an iteration. solver.Progress documents its fields.
type Report struct {
	Iteration         int
	Converged, Wanted int
	Residual          float64
	Values            []float64
	Vectors           func() *mat.Dense
}

// iterate steps until the pairs pass an audit, or meet an obstacle or an error.
func (e end) iterate(it Iteration, q request) (*basis.Subspace, stop.Obstacle, error) {
	rule, trend := q.rule, stop.NewTrend()
	for q.steps == 0 || trend.Steps < q.steps {
		if q.steps == 0 {
			e.report(it, rule)
		}
		if rule.Met(it.Ritz()) {
			s, err := it.Subspace()
			if err != nil {
				return nil, stop.Obstacle{}, err
			}
			var passed bool
			passed, rule, err = e.audit(s, it.Restart, rule)
			if err != nil {
				return abandon(it, q, err)
			}
			if passed {
				return s, stop.Obstacle{}, nil
			}
		}
		trend = trend.Observe(rule, it.Ritz())
		if obstacle := it.Obstacle(rule, trend); obstacle != (stop.Obstacle{}) {
			s, err := it.Subspace()
			if stopped := q.Pencil.Stopped(len(it.Ritz().Values)); stopped != nil {
				return nil, stop.Obstacle{}, stopped
			}
			return s, obstacle, err
		}
		err := e.mayStep(it, rule, trend)
		if err == nil {
			trend = trend.Stepped()
			q.Pencil.Work.Iterations++
			err = it.Step(rule, trend)
		}
		if err != nil {
			return abandon(it, q, err)
		}
	}
	s, err := it.Subspace()
	return s, stop.Obstacle{}, err
}

// mayStep returns the error, if any, that forbids another step.
func (e end) mayStep(it Iteration, rule stop.Rule, trend stop.Trend) error {
	p := e.problem.Pencil
	switch err := p.Interrupted(); {
	case err != nil:
		return err
	case p.Work.Iterations >= e.options.MaxIterations:
		return fmt.Errorf("%w (%d)", fault.ErrIterationLimit, p.Work.Iterations)
	case trend.Stalled(it.Patience()):
		return fmt.Errorf("%w after %d iterations: %s", fault.ErrStalled, p.Work.Iterations, e.advice(it.Ritz(), rule))
	}
	return nil
}

// abandon returns the pairs so far, freshly measured, if cause is one that has any. A very
// wide block has none once it is stopped, since its last step may have been cut short.
func abandon(it Iteration, q request, cause error) (*basis.Subspace, stop.Obstacle, error) {
	if !errors.Is(cause, fault.ErrNotConverged) || q.Pencil.Stopped(len(it.Ritz().Values)) != nil {
		return nil, stop.Obstacle{}, cause
	}
	s, err := it.Subspace()
	if err == nil {
		_, err = s.Remeasure(q.K)
	}
	if err != nil && !errors.Is(err, fault.ErrNotConverged) {
		return nil, stop.Obstacle{}, err
	}
	return s, stop.Obstacle{}, cause
}

func (e end) report(it Iteration, rule stop.Rule) {
	if e.options.Progress == nil {
		return
	}
	p, ritz := e.problem.Pencil, it.Ritz()
	wanted := rule.Wanted(ritz)
	if wanted == 0 {
		return
	}
	report := Report{
		Iteration: p.Work.Iterations, Wanted: wanted, Residual: ritz.Worst(wanted, e.options.Tolerance),
		Values:  floats.ScaleTo(make([]float64, wanted), ritz.Sign, ritz.Values[:wanted]),
		Vectors: func() *mat.Dense { return p.Export(it.Vectors(wanted)) },
	}
	for j := range wanted {
		if rule.Excess(ritz, j) <= 1 {
			report.Converged++
		}
	}
	e.options.Progress(report)
}
