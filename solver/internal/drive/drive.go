// Package drive runs the methods. It owns the loop, the decision to stop, and the
// stages of a solve.
package drive

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/fault"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/pencil"
	"github.com/geneig/geneig/solver/internal/plan"
	"github.com/geneig/geneig/solver/internal/rggenelink"
	"github.com/geneig/geneig/solver/internal/spectral"
	"github.com/geneig/geneig/solver/internal/stop"
)

// Target says which eigenvalues are wanted.
type Target int

// The targets.
const (
	Largest Target = iota
	Smallest
	Magnitude
)

// Options holds the checked settings. Blocks are in the pencil's order of rows.
type Options struct {
	Target Target
	plan.Demands
	Tolerance                    float64
	MaxIterations                int
	Start, Constraints, NearNull block.Vectors
	Preconditioner               block.Operator
	// Paper is for RgGenELinK. It gets its Solve from Prepare.
	Paper    rggenelink.Options
	Prepare  func(t *blas.Team, b block.Operator) func(x, residual block.Vectors, iterations int) error
	Prove    bool
	Progress func(Report)
}

// Report describes an iteration.
type Report struct {
	Iteration         int
	Converged, Wanted int
	Residual          float64
	Values            []float64
	Vectors           func() *mat.Dense
}

// Solution holds the wanted pairs, the most wanted first, and perhaps some guards.
type Solution struct {
	basis.Pairs
	Method         plan.Method
	Preconditioner plan.Preconditioning
}

// driver is one solve.
type driver struct {
	pencil  *pencil.Pencil
	options Options
	fixed   basis.Constraints
	// tolerance is what the methods work to. It is below the caller's if B is
	// ill-conditioned.
	tolerance, leeway float64
	preconditioners   map[float64]*spectral.Adaptive // by sign
	method            plan.Method
	preconditioner    plan.Preconditioning
}

// Solve finds k pairs. If the error wraps ErrNotConverged it returns those so far.
func Solve(p *pencil.Pencil, k int, options Options) (*Solution, error) {
	d := &driver{pencil: p, options: options, tolerance: options.Tolerance, leeway: 1, preconditioners: map[float64]*spectral.Adaptive{}}
	if p.IllConditioned {
		d.tolerance /= 100
	}
	d.fixed = d.fixed.With(p, d.fixed.Span(p, options.Constraints))
	if free := p.Size - d.fixed.Count(); k > free {
		return nil, fmt.Errorf("%w: k is %d, but the constraints leave %d dimensions", fault.ErrCount, k, free)
	}
	found, err := d.solve(k)
	if err != nil && !errors.Is(err, fault.ErrNotConverged) {
		return nil, err
	}
	if err == nil {
		err = d.confirm(*found, k)
	}
	return &Solution{*found, d.method, d.preconditioner}, err
}

// request is a problem with what a run needs to know.
type request struct {
	basis.Problem
	start         block.Vectors
	cutoff, slack float64
	steps         int
	abort         float64
}

func (d *driver) newRequest(sign float64, k int) request {
	p, lowest := d.pencil, math.Inf(1)
	if x := d.fixed.Q; x.Cols > 0 {
		ax, g, values := p.Vectors(x.Cols), block.New[float64](x.Cols, x.Cols), make([]float64, x.Cols)
		p.A.ApplyOn(p.Team, ax, x)
		p.Team.Gram(g, x, ax)
		blas.Eigen(p.Team, values, g)
		lowest = min(sign*values[0], sign*values[x.Cols-1])
	}
	return request{Problem: basis.Problem{Pencil: p, Sign: sign, K: k, Fixed: d.fixed, Lowest: lowest, Leeway: &d.leeway}, cutoff: math.Inf(1), steps: math.MaxInt, abort: math.Inf(-1)}
}

func (d *driver) rule(q request) stop.Rule {
	return stop.Rule{K: q.K, Tolerance: d.tolerance, Cutoff: q.cutoff, Slack: q.slack}
}

func (d *driver) preconditionerFor(q request) (t *spectral.Adaptive, err error) {
	if d.preconditioners[q.Sign] == nil {
		o := d.options
		byLanczos := o.Start.Cols == 0 && d.pencil.Traits().SuitsLanczos(q.K, d.pencil.Size-d.fixed.Count(), o.Demands)
		d.preconditioners[q.Sign], err = spectral.NewAdaptive(q.Problem, spectral.Options{
			Preconditioning: o.Preconditioning, Callers: o.Preconditioner, NearNull: o.NearNull, LowEnd: o.Target == Smallest, ByLanczos: byLanczos,
		})
	}
	d.preconditioners[q.Sign].Forget()
	return d.preconditioners[q.Sign], err
}

// Iteration is a method that only steps.
type Iteration interface {
	Ritz() basis.Pairs
	Vectors(count int) block.Vectors
	Obstacle(stop.Rule, stop.Trend) stop.Obstacle
	Patience() int
	Step(stop.Rule, *stop.Trend) error
}

// iterate steps until finished accepts pairs that meet the rule, or something is in the way.
func (d *driver) iterate(it Iteration, q request, least int, share float64, finished func() (bool, error)) (stop.Obstacle, error) {
	work := d.pencil.Work
	for trend := stop.NewTrend(); ; {
		d.report(it, q)
		if trend.Steps >= q.steps || it.Ritz().Values[0] < q.abort {
			return stop.Obstacle{}, nil
		}
		strict := d.rule(q)
		strict.Tolerance *= share
		if (trend.Steps >= least || slices.Max(it.Ritz().Residuals) == 0) && strict.Met(it.Ritz()) {
			if done, err := finished(); done || err != nil {
				return stop.Obstacle{}, err
			}
		}
		if obstacle := it.Obstacle(d.rule(q), trend); obstacle != (stop.Obstacle{}) {
			return obstacle, nil
		}
		trend = trend.Observe(d.rule(q), it.Ritz())
		switch err := d.pencil.Interrupted(); {
		case err != nil:
			return stop.Obstacle{}, err
		case work.Iterations >= d.options.MaxIterations:
			return stop.Obstacle{}, fmt.Errorf("%w (%d)", fault.ErrIterationLimit, work.Iterations)
		case trend.Stalled(it.Patience()):
			return stop.Obstacle{}, fmt.Errorf("%w after %d iterations", fault.ErrStalled, work.Iterations)
		}
		trend = trend.Stepped()
		work.Iterations++
		if err := it.Step(d.rule(q), &trend); err != nil {
			return stop.Obstacle{}, err
		}
	}
}

func (d *driver) report(it Iteration, q request) {
	if d.options.Progress == nil || q.Scouting {
		return
	}
	ritz := it.Ritz()
	report := Report{Iteration: d.pencil.Work.Iterations, Wanted: q.K, Values: floats.ScaleTo(make([]float64, q.K), q.Sign, ritz.Values[:q.K])}
	for j := range q.K {
		report.Residual = max(report.Residual, ritz.Relative(j, q.K, d.options.Tolerance))
		if d.rule(q).Excess(ritz, j) <= 1 {
			report.Converged++
		}
	}
	report.Vectors = func() *mat.Dense { return d.pencil.Export(it.Vectors(q.K)) }
	d.options.Progress(report)
}

// audit measures the watched pairs from fresh products, and reports whether they
// are B-orthonormal, also to the constraints, and meet the stopping rule.
func (d *driver) audit(s *basis.Subspace, q request) (orthonormal, converged bool, err error) {
	p := d.pencil
	drift, err := s.Remeasure(d.rule(q).Watched(s.Pairs))
	if err != nil {
		return false, false, err
	}
	if p.InverseB != nil {
		residual, solved, squares := s.Residual.ColRange(0, q.K), p.Vectors(q.K), make([]float64, q.K)
		p.Team.Apply(p.InverseB, solved, residual)
		p.Team.Dots(squares, nil, residual, solved)
		for j, square := range squares {
			if understated := math.Sqrt(square) / s.Residuals[j]; understated > 10 {
				d.tolerance = min(d.tolerance, d.options.Tolerance*10/understated)
			}
		}
	}
	return drift <= min(max(d.options.Tolerance/10, 1e-13), 1e-9), drift < 1e-5 && d.rule(q).Met(s.Pairs), nil
}

// settle is a restart and an audit.
func (d *driver) settle(s *basis.Subspace, q request) (converged bool, err error) {
	if err := s.Restart(); err != nil {
		return false, err
	}
	_, converged, err = d.audit(s, q)
	return converged, err
}
