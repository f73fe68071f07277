package drive

import (
	"cmp"
	"errors"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/fault"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/direct"
	"github.com/geneig/geneig/solver/internal/krylov"
	"github.com/geneig/geneig/solver/internal/lobpcg"
	"github.com/geneig/geneig/solver/internal/plan"
	"github.com/geneig/geneig/solver/internal/rggenelink"
	"github.com/geneig/geneig/solver/internal/stop"
)

func (d *driver) byLOBPCG(q request) (*basis.Pairs, error) {
	d.method = cmp.Or(d.method, plan.LOBPCG)
	for width := plan.BlockWidth(q.K, q.Dimension()); ; {
		t, err := d.preconditionerFor(q)
		if err != nil {
			return nil, err
		}
		it, err := lobpcg.New(q.Problem, width, q.start, t)
		if err != nil {
			return nil, err
		}
		s, _ := it.Subspace()
		obstacle, err := d.iterate(it, q, stop.LeastSteps, 1, func() (bool, error) {
			if orthonormal, converged, err := d.audit(s, q); err != nil || orthonormal && converged {
				return true, err
			}
			if err := it.Restart(); err != nil {
				return false, err
			}
			_, converged, err := d.audit(s, q)
			return converged, err
		})
		d.preconditioner = t.Properties().Kind
		switch {
		case err != nil:
			return &s.Pairs, cmp.Or(s.Measure(0, q.K), err)
		case obstacle.Outliers > 0:
			return d.deflate(q, s, obstacle.Outliers)
		case obstacle.Width == 0:
			return &s.Pairs, nil
		}
		q.start, width = s.X, obstacle.Width
	}
}

func (d *driver) byRgGenELinK(q request) (*basis.Pairs, error) {
	d.method, d.preconditioner = plan.RgGenELinK, ""
	paper := d.options.Paper
	if d.options.Preconditioning == plan.AnyPreconditioner {
		paper.Solve = d.options.Prepare(d.pencil.Team, d.pencil.B)
	} else {
		t, err := d.preconditionerFor(q)
		if err != nil {
			return nil, err
		}
		paper.Preconditioner = t
		defer func() { d.preconditioner = t.Properties().Kind }()
	}
	it, err := rggenelink.New(q.Problem, q.start, paper)
	settle := func() (bool, error) {
		s, err := it.Subspace()
		if err != nil {
			return false, err
		}
		_, converged, err := d.audit(s, q)
		return converged, err
	}
	if err == nil {
		_, err = d.iterate(it, q, stop.LeastSteps, 1, settle)
	}
	if errors.Is(err, fault.ErrNotConverged) {
		if _, failure := settle(); failure != nil {
			return nil, failure
		}
	}
	found := it.Ritz()
	return &found, err
}

// byLanczos serves q if auto's first choice of a preconditioner allows it.
func (d *driver) byLanczos(q request) (*basis.Pairs, error) {
	if q.start.Cols > 0 || !d.pencil.Traits().SuitsLanczos(q.K, d.pencil.Size-d.fixed.Count(), d.options.Demands) {
		return nil, krylov.ErrBreakdown
	}
	t, err := d.preconditionerFor(q)
	if err != nil {
		return nil, err
	}
	transform := t.Transform(q.Problem)
	if transform == nil {
		return nil, krylov.ErrBreakdown
	}
	it, err := krylov.New(q.Problem, transform)
	if err != nil {
		return nil, err
	}
	obstacle, err := d.iterate(it, q, 0, 0.5, func() (bool, error) { return true, nil })
	if err != nil && !errors.Is(err, fault.ErrNotConverged) {
		return nil, err
	}
	d.method, d.preconditioner = plan.Lanczos, ""
	if d.pencil.IsSparse() {
		d.preconditioner = plan.Cholesky
	}
	count, values := q.K+1, it.Ritz().Values
	if obstacle.Exhausted || err != nil {
		count, values = len(values), nil
	}
	found, err := d.conclude(q, it.Vectors(count), values, err)
	for j, first := 0, 0; err == nil && j < q.K-1; j++ {
		for found.Values[j]-found.Values[first] > 100*found.Target(j, q.K, d.tolerance) {
			first++
		}
		if j+1-first >= plan.LanczosWidth { // a block cannot find more copies than its width
			d.method = ""
			return nil, krylov.ErrBreakdown
		}
	}
	return found, err
}

func (d *driver) byDirect(q request) (*basis.Pairs, error) {
	d.method, d.leeway = plan.Direct, 8
	x, values, err := direct.Solve(q.Problem)
	if err != nil {
		return nil, err
	}
	return d.conclude(q, x, values, nil)
}

// conclude returns the Ritz pairs on x, with cause if that is set. Otherwise
// it first iterates on them as far as they need it. values, if given, says that
// x should hold Ritz vectors already.
func (d *driver) conclude(q request, x block.Vectors, values []float64, cause error) (*basis.Pairs, error) {
	if cause != nil {
		q.K = min(q.K, x.Cols)
	}
	s := basis.NewSubspace(q.Problem, x.Cols, x)
	copy(s.Values, values)
	if values != nil && cause == nil {
		if orthonormal, converged, err := d.audit(s, q); err != nil || orthonormal && converged {
			return &s.Pairs, err
		}
	}
	converged, err := d.settle(s, q)
	if err != nil {
		return nil, err
	}
	if converged || cause != nil {
		return &s.Pairs, cause
	}
	q.start = s.X
	return d.byLOBPCG(q)
}
