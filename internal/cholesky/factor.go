package cholesky

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/fault"
	"github.com/geneig/geneig/internal/unblocked"
	"github.com/geneig/geneig/kernels"
)

const smallSquare = 12 // rows of a square that scalar loops factor faster

// factoring is a factorization in progress.
type factoring struct {
	*Factor
	matrix     kernels.Sparse[float64]
	indefinite bool
	fail       context.CancelCauseFunc
	done       <-chan struct{}
	scratch    []scratch // by worker
}

// Factor factors the positive definite matrix with these values, in the order
// of the analysed pattern.
func (a *Analysis) Factor(ctx context.Context, t *blas.Team, values []float64) (*Factor, error) {
	return a.factor(ctx, t, values, false)
}

func (a *Analysis) factor(ctx context.Context, t *blas.Team, values []float64, indefinite bool) (*Factor, error) {
	if _, entries := a.pattern.Indices(); len(values) != len(entries) {
		return nil, fmt.Errorf("%w: %d values for %d entries", ErrShape, len(values), len(entries))
	}
	if a.Entries > mostValues {
		return nil, fmt.Errorf("%w: %.3g entries, and the limit is %.3g", ErrTooLarge, a.Entries, float64(mostValues))
	}
	if err := a.layOut(ctx); err != nil {
		return nil, err
	}
	t = t.Until(ctx) // or a context of the caller's view could spoil the factor unseen
	empty, err := newFactor(ctx, a)
	if err != nil {
		return nil, err
	}
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	f := factoring{
		empty,
		kernels.Sparse[float64]{Pattern: a.pattern, Values: values},
		indefinite, fail, running.Done(),
		make([]scratch, t.Threads()),
	}
	a.eachSubtree(t, func(i, worker int) {
		s := &a.subtrees[i]
		thin := !indefinite && s.thin()
		for k := s.lo; k < s.hi && !f.stopped(); k++ {
			if thin && (k-s.lo)%16 == 0 {
				f.prefetch(int(f.panels[k].first), min(int(f.panels[k].first)+128, s.end))
			}
			f.finish(nil, k, worker, !thin)
		}
		if thin && !f.stopped() {
			f.thin[i] = thinOut(f.Factor, s)
		}
	})
	for i := 0; i < len(a.top) && !f.stopped(); i++ {
		f.finish(t, a.top[i], 0, true)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if f.stopped() {
		return nil, context.Cause(running)
	}
	return f.Factor, nil
}

func (f *factoring) stopped() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// finish computes panel k. Its square becomes R₁⁻ᵀ if invert is set, and R₁
// otherwise.
func (f *factoring) finish(t *blas.Team, k int32, worker int, invert bool) {
	f.accumulate(t, k, worker)
	p, own := &f.panels[k], &f.scratch[worker]
	width, length := int(p.width), int(p.width+p.tailLen)
	whole := f.columns(p, 0, length)
	if !invert && width <= smallSquare*2 {
		f.factorRows(k, whole)
		return
	}
	stored, square := f.columns(p, 0, width), shape(&own.square, width, width)
	if !f.factorSquare(k, square, stored) {
		return
	}
	if !invert {
		stored.CopyFrom(square)
		blas.SolveLower(t, square, f.columns(p, width, length))
		return
	}
	for i := range width {
		clear(stored.Row(i))
		stored.Set(i, i, 1)
	}
	if width <= smallSquare {
		solveSmall(square, whole)
	} else {
		blas.SolveLower(t, square, whole)
	}
}

// factorRows overwrites a small, positive definite panel with its rows of R. It
// looks left, so that a row takes one call of a kernel, tail included.
func (f *factoring) factorRows(k int32, panel block.Vectors) {
	for i := range panel.Rows {
		row := panel.Row(i)[i:]
		if i > 0 {
			above := block.Vectors{Rows: i, Cols: len(row), Stride: panel.Stride, Data: panel.Data[i:]}
			column := block.Vectors{Rows: i, Cols: 1, Stride: panel.Stride, Data: above.Data}
			kernels.MulTrans(block.Of(1, len(row), row), -1, column, above, true)
		}
		scale := 1 / math.Sqrt(row[0])
		for j := range row {
			row[j] *= scale
		}
	}
	f.checkPivots(k, panel)
}

// factorSquare sets r to R₁ for panel k, whose updated square is a.
func (f *factoring) factorSquare(k int32, r, a block.Vectors) bool {
	r.CopyFrom(a)
	if r.Rows > smallSquare && blas.Cholesky(nil, r) {
		return f.checkPivots(k, r)
	}
	if r.Rows > smallSquare {
		r.CopyFrom(a)
	}
	var negative func(row int)
	if f.indefinite {
		negative = func(row int) {
			if f.signs[k] == nil {
				f.signs[k] = slices.Repeat([]float64{1}, r.Rows)
			}
			f.signs[k][row] = -1
		}
	}
	unblocked.Cholesky(r, negative) // checkPivots names the row where it fails
	return f.checkPivots(k, r)
}

func (f *factoring) checkPivots(k int32, r block.Vectors) bool {
	for i := range r.Rows {
		if root := r.At(i, i); !(root > 0 && root <= math.MaxFloat64) {
			cause := fmt.Errorf("matrix is %w", fault.ErrNotDefinite)
			if f.indefinite {
				cause = ErrUncertain
			}
			f.fail(fmt.Errorf("%w (no usable pivot in row %d, counting from 0)", cause, f.original[int(f.panels[k].first)+i]))
			return false
		}
	}
	return true
}

// solveSmall is blas.SolveLower with less overhead.
func solveSmall(r, panel block.Vectors) {
	for i := range r.Rows {
		row := panel.Row(i)
		if i > 0 {
			above := block.Vectors{Rows: i, Cols: len(row), Stride: panel.Stride, Data: panel.Data}
			kernels.MulTrans(block.Of(1, len(row), row), -1, block.Vectors{Rows: i, Cols: 1, Stride: r.Stride, Data: r.Data[i:]}, above, true)
		}
		inverse := 1 / r.At(i, i)
		for j := range row {
			row[j] *= inverse
		}
	}
}
