package drive

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/fault"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/krylov"
	"github.com/geneig/geneig/solver/internal/plan"
	"github.com/geneig/geneig/solver/internal/spectral"
)

// This file breaks a solve into requests to a method.

func (d *driver) solve(k int) (*basis.Pairs, error) {
	switch d.options.Target {
	case Largest:
		return d.solveEnd(d.newRequest(-1, k), d.options.Start)
	case Smallest:
		return d.solveEnd(d.newRequest(1, k), d.options.Start)
	default:
		return d.solveBothEnds(k)
	}
}

// solveEnd serves q from a start of the caller's, which may be empty.
func (d *driver) solveEnd(q request, start block.Vectors) (*basis.Pairs, error) {
	if d.pencil.Traits().PrefersDirect(q.K, d.options.Demands) {
		return d.byDirect(q)
	}
	if start.Cols > 0 {
		if stopped, err := d.vetStart(&q, start.Clone()); err != nil {
			return stopped, err
		}
	}
	if found, err := d.byLanczos(q); !errors.Is(err, krylov.ErrBreakdown) {
		return found, err
	}
	switch {
	case d.options.Method == plan.RgGenELinK:
		return d.byRgGenELinK(q)
	case q.K > plan.WindowPairs && q.start.Cols == 0:
		return d.slideWindow(q)
	}
	return d.byLOBPCG(q)
}

// vetStart sets q.start to the Ritz vectors of start, unless scouts find a better pair.
func (d *driver) vetStart(q *request, start block.Vectors) (stopped *basis.Pairs, err error) {
	start = q.Fixed.Span(d.pencil, start)
	if start.Cols == 0 {
		return nil, nil
	}
	known := *q
	known.K = min(q.K, start.Cols)
	s := basis.NewSubspace(known.Problem, start.Cols, start)
	if _, err := d.settle(s, known); err != nil {
		return nil, err
	}
	x, free := s.X.ColRange(0, known.K), q.Dimension()-known.K
	q.start = x
	if free == 0 {
		return nil, nil
	}
	scouts, last := *q, known.K-1
	scouts.K, scouts.start, scouts.Fixed = min(q.K-last, free), block.Vectors{}, q.Fixed.With(d.pencil, x)
	scouts.cutoff, scouts.slack, scouts.Lowest = s.Values[last], s.Residuals[last], min(q.Lowest, s.Values[0])
	scouts.abort, scouts.Scouting = scouts.cutoff-max(scouts.slack, s.Target(last, known.K, d.tolerance)), true
	found, err := d.byLOBPCG(scouts)
	switch {
	case errors.Is(err, fault.ErrNotConverged):
		return d.conclude(*q, dense.Join(x, found.X), nil, err)
	case err != nil:
		return nil, err
	case found.Values[0] < scouts.abort:
		q.start = block.Vectors{}
	default:
		q.start = dense.Join(x, found.X)
	}
	return nil, nil
}

// slideWindow finds many pairs a window at a time, each B-orthogonal to those before.
func (d *driver) slideWindow(q request) (*basis.Pairs, error) {
	window, x := q, d.pencil.Vectors(0)
	for windows := (q.K + plan.WindowPairs - 1) / plan.WindowPairs; ; windows-- {
		window.K = (q.K - x.Cols) / windows
		found, err := d.byLOBPCG(window)
		if err != nil && !errors.Is(err, fault.ErrNotConverged) {
			return nil, err
		}
		if err != nil || windows == 1 {
			return d.conclude(q, dense.Join(x, found.X.ColRange(0, d.rule(window).Watched(*found))), nil, err)
		}
		done := found.X.ColRange(0, window.K)
		x, window.Fixed, window.Lowest = dense.Join(x, done), window.Fixed.With(d.pencil, done), min(window.Lowest, found.Values[0])
	}
}

// deflate finds the pairs after the outliers, B-orthogonal to them. Any
// approximate inverse of A − σB would magnify the outliers beyond repair.
func (d *driver) deflate(q request, s *basis.Subspace, count int) (*basis.Pairs, error) {
	p, rest := d.pencil, q
	rest.K, rest.start, rest.Fixed = q.K-count, block.Vectors{}, q.Fixed.With(p, s.X.ColRange(0, count))
	d.preconditioners[q.Sign] = spectral.NewPlain(q.Problem)
	found, err := d.byLOBPCG(rest)
	if err != nil && !errors.Is(err, fault.ErrNotConverged) {
		return nil, err
	}
	// The full residual includes the reaction g of an outlier, which moves the
	// value by g² over their distance.
	full := basis.NewSubspace(q.Problem, rest.K, found.X)
	copy(full.Values, found.Values)
	full.Iterate.Multiply(p)
	if failure := full.Measure(0, rest.K); failure != nil {
		return nil, failure
	}
	for j, residual := range full.Residuals {
		moved := residual * (residual / math.Abs(s.Values[count-1]))
		found.Residuals[j], found.Noise[j] = max(found.Residuals[j], moved), min(found.Noise[j], p.RowScale+math.Abs(found.Values[j]))
		if err == nil && d.rule(rest).Excess(*found, j) > 1 {
			err = fmt.Errorf("%w: the first value, %.0e, hides the later ones in rounding error", fault.ErrStalled, q.Sign*s.Values[0])
		}
	}
	all := basis.Merge(func(float64) float64 { return 0 }, s.Range(0, count), *found)
	return &all, err
}

// solveBothEnds finds the k largest magnitudes.
func (d *driver) solveBothEnds(k int) (*basis.Pairs, error) {
	p := d.pencil
	byMagnitude := func(sets ...basis.Pairs) *basis.Pairs {
		all := basis.Merge(func(v float64) float64 { return -math.Abs(v) }, sets...)
		all = all.Range(0, min(k+1, len(all.Values)))
		return &all
	}
	if free := p.Size - d.fixed.Count(); p.Traits().PrefersDirect(k, d.options.Demands) || 2*plan.BlockWidth(k, p.Size) >= free {
		found, err := d.solveEnd(d.newRequest(-1, free), block.Vectors{})
		if found == nil {
			return nil, err
		}
		return byMagnitude(*found), err
	}
	var ends [2]*basis.Pairs
	for i, sign := range []float64{-1, 1} {
		q := d.newRequest(sign, k)
		q.steps, q.Scouting = 4, true
		var err error
		if ends[i], err = d.byLOBPCG(q); err != nil {
			return ends[i], err
		}
	}
	if ends[1].Values[k-1] < ends[0].Values[k-1] {
		ends[0], ends[1] = ends[1], ends[0]
	}
	fixed := d.fixed
	var failure error
	for i, end := range ends {
		q := d.newRequest(end.Sign, k)
		q.Fixed, q.start = fixed, end.X
		q.cutoff = min(slices.Sorted(slices.Values(slices.Concat(ends[0].Values[:k], ends[1].Values[:k])))[k-1], 0)
		if i > 0 {
			q.start = fixed.Span(p, end.X)
		}
		start, own := fixed.Span(p, d.options.Start.Clone()), q.Problem
		own.K = start.Cols
		if own.K > 0 {
			s := basis.NewSubspace(own, own.K, start)
			if err := s.Restart(); err != nil {
				return nil, err
			}
			count, _ := slices.BinarySearch(s.Values, 0)
			start = s.X.ColRange(0, count)
		}
		found, err := d.solveEnd(q, start)
		if err != nil && !errors.Is(err, fault.ErrNotConverged) {
			return nil, err
		}
		ends[i], failure = found, cmp.Or(failure, err)
		fixed = fixed.With(p, found.X.ColRange(0, k))
	}
	return byMagnitude(ends[0].Range(0, min(k+1, len(ends[0].Values))), ends[1].Range(0, k)), failure
}
