// Package rggenelink is Algorithm 1 of Z. Xu and P. Li, "A Practical Riemannian
// Algorithm for Computing Dominant Generalized Eigenspace" (UAI 2020): Riemannian
// gradient ascent of tr XᵀAX on XᵀBX = I, with gradients from an inexact solve
// with B. The comments give the paper's line numbers. The loop of lines 4 and 14,
// and the test of line 13, are the driver's.
package rggenelink

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/fault"
	"github.com/geneig/geneig/kernels"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/pencil"
	"github.com/geneig/geneig/solver/internal/spectral"
	"github.com/geneig/geneig/solver/internal/stop"
)

// Options holds the inputs of line 1.
type Options struct {
	// Solve is ls: it overwrites x with an approximation of B⁻¹·residual, made in that
	// many iterations from zero, and may overwrite residual. Preconditioner, if set,
	// takes its place.
	Solve          func(x, residual block.Vectors, iterations int) error
	Preconditioner spectral.Preconditioner
	// InnerIters is the paper's m. Zero lets it grow as needed.
	InnerIters int
	// StepSize returns α for step t from tr SᵀS, tr SᵀY and tr YᵀY, where S is the
	// last change of X and Y that of the gradient.
	StepSize func(t int, ss, sy, yy float64) float64
}

// Iteration is the state of the method.
type Iteration struct {
	pencil *pencil.Pencil
	wide   *blas.Team // for work that grows with k², and is stoppable
	// s holds X, which stays unrotated so that S and Y make sense, and its Ritz values.
	s                   *basis.Subspace
	ax, bx, rayleigh    block.Vectors // A·X, B·X and XᵀAX
	gradient            block.Vectors
	lastX, lastGradient block.Vectors
	t                   int
	rotated             bool // since the last step
	options             Options
	innerIters          int
	reviewed            float64 // Trend.Best at the last review of innerIters
}

// New starts from the first K columns of start, and random ones.
func New(q basis.Problem, start block.Vectors, options Options) (*Iteration, error) {
	p := q.Pencil
	it := &Iteration{
		pencil: p, wide: p.Stoppable(q.K), s: basis.NewSubspace(q, q.K, start), options: options, rayleigh: block.New[float64](q.K, q.K),
		innerIters: cmp.Or(options.InnerIters, firstInnerIters), reviewed: math.Inf(1),
	}
	for _, b := range []*block.Vectors{&it.ax, &it.bx, &it.gradient, &it.lastX, &it.lastGradient} {
		*b = p.Vectors(q.K)
	}
	// Line 3: X₀ ← GS_B(X₀), for a Gaussian X₀.
	p.Randomize(it.s.X.ColRange(min(start.Cols, q.K), q.K), p.Weights)
	return it, it.retract()
}

// Step makes one iteration.
func (it *Iteration) Step(rule stop.Rule, trend stop.Trend) error {
	if it.rotated {
		it.t, it.rotated = 0, false
		return it.retract()
	}
	p, x, fixed := it.pencil, it.s.X, it.s.Problem.Fixed
	it.gradient, it.lastGradient = it.lastGradient, it.gradient

	// Line 5: ∇f ← ls(B, A·X, X·XᵀAX). Line 6 removes that warm start again, so only
	// the solve with its residual, A·X − B·X·XᵀAX, is needed.
	residual := it.ax
	it.wide.Update(residual, -1, it.bx, it.rayleigh, true)
	fixed.RemoveReactions(p, residual)
	if err := it.leastSquares(it.gradient, residual, rule, trend); err != nil {
		return err
	}

	// Line 6: ∇f ← (I − X·XᵀB)·∇f.
	fixed.Impose(p, it.gradient)
	done := pencil.Time(&p.Work.Update)
	overlap := block.New[float64](x.Cols, x.Cols)
	it.wide.Gram(overlap, it.bx, it.gradient)
	it.wide.Update(it.gradient, -1, x, overlap, true)
	done()
	if err := p.Interrupted(); err != nil {
		return err
	}

	// Lines 7 to 11: the step size.
	alpha := it.stepSize()
	it.t++

	// Line 12: X ← GS_B(X + α·∇f), or X − α·∇f for the low end.
	p.Team.Combine(x, nil, it.gradient, dense.Repeat(-it.s.Sign*alpha, x.Cols), x, nil)
	return it.retract()
}

// stepSize returns α, and saves X for the next one.
func (it *Iteration) stepSize() float64 {
	// A step that turns a column through a right angle, or a first one that is lost in
	// rounding error, would leave the rule nothing to go by. A safe one replaces it.
	const longest, shortest, safeShare = 1e3, 1e-12, 0.1
	p, x, k := it.pencil, it.s.X, it.s.X.Cols
	defer pencil.Time(&p.Work.Update)()
	sums, minusOne := block.Of(4, k, make([]float64, 4*k)), dense.Repeat(-1, k)
	p.Team.Sum(sums.Data, p.Rows, 4*k, func(partial []float64, tile blas.Tile) {
		s, y, gradient := tile.Of(it.lastX), tile.Of(it.lastGradient), tile.Of(it.gradient)
		kernels.Combine(s, nil, s, minusOne, tile.Of(x), nil)
		kernels.Combine(y, nil, y, minusOne, gradient, nil)
		kernels.Dots(partial, nil, s, s)
		kernels.Dots(partial[k:], nil, s, y)
		kernels.Dots(partial[2*k:], nil, y, y)
		kernels.Dots(partial[3*k:], tile.Weights(p.B.Diagonal()), gradient, gradient)
		kernels.Scale(s, nil, tile.Of(x), nil)
	})
	var traces [3]float64
	for i := 0; i < len(traces) && it.t > 0; i++ {
		for _, v := range sums.Row(i) {
			traces[i] += v
		}
	}
	alpha, length := it.options.StepSize(it.t, traces[0], traces[1], traces[2]), math.Sqrt(slices.Max(sums.Row(3)))
	switch {
	case length == 0:
		return 0
	case !(alpha*length < longest) || it.t < 2 && alpha*length < shortest && it.s.Values[0] != 0:
		return min(1/length, safeShare/math.Abs(it.s.Values[0]))
	}
	return alpha
}

// retract is GS_B. It then forms A·X and XᵀAX, and measures the Ritz pairs of X
// without rotating it.
func (it *Iteration) retract() error {
	p, s, k := it.pencil, it.s, it.s.X.Cols
	s.Problem.Fixed.Impose(p, s.X)
	done := pencil.Time(&p.Work.Products)
	_, err := basis.Orthonormalize(it.wide, p.B, s.X, it.bx)
	if err := cmp.Or(p.Stopped(k), err); errors.Is(err, fault.ErrDependent) {
		return fmt.Errorf("%w: the step sizes are too large", fault.ErrStalled)
	} else if err != nil {
		return err
	}
	p.A.ApplyOn(p.Team, it.ax, s.X)
	it.wide.Gram(it.rayleigh, s.X, it.ax)
	done()
	z := block.New[float64](k, k)
	kernels.Scale(z, nil, it.rayleigh, dense.Repeat(s.Sign, k))
	if !blas.Eigen(it.wide, s.Values, z) {
		return cmp.Or(p.Stopped(k), fmt.Errorf("%w in a product with A", fault.ErrNotFinite))
	}
	return s.MeasureRotated(basis.Block{s.X, it.ax, it.bx}, block.Transpose(z))
}

// Ritz returns the Ritz values and residuals of the iterate.
func (it *Iteration) Ritz() basis.Pairs { return it.s.Pairs }

// Vectors returns the first columns of the iterate.
func (it *Iteration) Vectors(count int) block.Vectors { return it.s.X.ColRange(0, count) }

// Subspace rotates the iterate to its Ritz vectors.
func (it *Iteration) Subspace() (*basis.Subspace, error) {
	return it.s, it.Restart()
}

// Restart does the same. Any further steps begin again at t = 0.
func (it *Iteration) Restart() error {
	it.rotated = true
	return it.s.Restart()
}

// Obstacle reports none.
func (*Iteration) Obstacle(stop.Rule, stop.Trend) stop.Obstacle { return stop.Obstacle{} }

// Patience is long, since the step sizes of Barzilai and Borwein are not monotone.
func (*Iteration) Patience() int { return 300 }
