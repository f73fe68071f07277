// Package krylov is the block Lanczos method with full reorthogonalization, on a
// spectral transform S.
//
// R. Grimes, J. Lewis and H. Simon, "A shifted block Lanczos algorithm for solving
// sparse symmetric generalized eigenproblems", SIAM J. Matrix Anal. Appl. 15 (1994).
//
//  1. W = S times the last block of the basis V.
//  2. Make W orthonormal and orthogonal to V, and append it. The coefficients
//     extend H, with S·V = [V W]·H.
//  3. Now and then, find the eigenpairs of H. Its last rows give their residuals.
//
// It never restarts: a basis that is full is handed on.
package krylov

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/space"
	"github.com/geneig/geneig/kernels"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/pencil"
	"github.com/geneig/geneig/solver/internal/plan"
	"github.com/geneig/geneig/solver/internal/spectral"
	"github.com/geneig/geneig/solver/internal/stop"
)

const width = plan.LanczosWidth

// ErrBreakdown reports that the Krylov space ended before it held the pairs.
var ErrBreakdown = errors.New("the Krylov space is too small")

// Iteration is the state of the method.
type Iteration struct {
	problem   basis.Problem
	transform spectral.Transform
	blocks    []basis.Block
	// H has size columns so far, and may reach most.
	h          block.Vectors
	size, most int
	// The Ritz pairs have the vectors V·coefficients.
	estimates    basis.Pairs
	coefficients block.Vectors
	// subspace is formed for the audit. After that, or a breakdown, the run has ended.
	subspace *basis.Subspace
	ended    bool
}

// New builds most of the basis that K pairs typically need.
func New(q basis.Problem, transform spectral.Transform) (*Iteration, error) {
	most := q.Pencil.Traits().MostLanczosColumns(q.K)
	it := &Iteration{problem: q, transform: transform, most: most, h: block.New[float64](most+2*width, most+width)}
	return it, it.growTo(3 * plan.LanczosColumns(q.K) / 4)
}

// Step adds as many blocks as cost the same as a look at the Ritz pairs, and looks.
func (it *Iteration) Step(stop.Rule, stop.Trend) error {
	err := it.growTo(min(it.size+it.problem.Pencil.Model(space.Budget{}).LanczosStride(it.size), it.most))
	it.ended = errors.Is(err, ErrBreakdown)
	if it.ended {
		return nil // the last estimates stand
	}
	return cmp.Or(it.problem.Pencil.Interrupted(), err)
}

func (it *Iteration) growTo(size int) error {
	ctx := it.problem.Pencil.Ctx
	for {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if !it.extend() {
			return cmp.Or(context.Cause(ctx), ErrBreakdown)
		}
		if it.size >= size {
			return it.estimate()
		}
	}
}

// extend is steps 1 and 2, and reports whether W had full rank. The first pass takes
// out the two blocks of the recurrence. The next takes out the rounding error along
// all of them, and is repeated if that is large.
func (it *Iteration) extend() bool {
	const recurrence, mostPasses = 3, 6 // blocks, with W
	p, w := it.problem.Pencil, it.problem.Pencil.Vectors(width)
	var last block.Vectors
	if len(it.blocks) > 0 {
		last = it.blocks[len(it.blocks)-1][basis.V]
	}
	it.transform.Apply(w, last)
	it.size = len(it.blocks) * width
	it.blocks = append(it.blocks, basis.Block{w})
	// Throughout, that product is [V W]·column.
	column := block.New[float64](it.size+width, width)
	own := column.RowRange(it.size, column.Rows)
	own.CopyFrom(block.Identity(width))
	for pass, from := 0, max(len(it.blocks)-recurrence, 0); pass < mostPasses; pass, from = pass+1, 0 {
		it.problem.Fixed.Impose(p, w)
		overlap, factor, accurate := it.orthogonalize(it.blocks[from:])
		if factor.Empty() {
			break
		}
		blas.Mul(p.Team, column.RowRange(from*width, it.size), 1, overlap, own, blas.Add)
		blas.SolveUpper(p.Team, factor, own)
		if accurate && pass > 0 {
			if it.size > 0 {
				it.h.RowRange(0, column.Rows).ColRange(it.size-width, it.size).CopyFrom(column)
			}
			return true
		}
	}
	return false
}

// orthogonalize replaces the last block W by (W − V·overlap)·factor, where V is
// the other blocks, to make it orthonormal and orthogonal to them.
func (it *Iteration) orthogonalize(blocks []basis.Block) (overlap, factor block.Vectors, accurate bool) {
	// What is left of a squared norm is known to the share resolution. A Gram matrix
	// without a factor is shifted, more and more.
	const resolution, firstJitter, jitterGrowth, wellConditioned = 1e-12, 1e-11, 1e3, 100
	p, metric := it.problem.Pencil, it.transform.Metric()
	w, others := blocks[len(blocks)-1], basis.TotalWidth(blocks)-width
	g, done := block.New[float64](others+width, width), pencil.Time(&p.Work.Products)
	metric.Count(width)
	p.Team.Sum(g.Data, p.Rows, 2*width, func(partial []float64, tile blas.Tile) {
		bw := p.Team.Scratch(tile, 0, width)
		metric.TileOfProduct(bw, tile, w[basis.V], block.Vectors{}, block.Vectors{})
		basis.AddOverlaps(g, partial, tile, blocks, bw)
	})
	done()
	overlap, rest := g.RowRange(0, others), g.RowRange(others, g.Rows)
	squares := dense.Diagonal(rest)
	blas.Mul(p.Team, rest, -1, overlap, overlap, blas.TransA|blas.Add)
	accurate = true
	for j, square := range squares {
		accurate = accurate && rest.At(j, j) > square/2
		if rest.At(j, j) < resolution*square {
			rest.Row(j)[j] += resolution * square
		}
	}
	factor, condition := dense.InverseFactor(p.Team, rest, 0)
	for jitter := firstJitter; condition > dense.WorstCondition && jitter < 1; jitter *= jitterGrowth {
		factor, condition = dense.InverseFactor(p.Team, rest, jitter)
	}
	if !dense.Finite(condition) || !dense.AllFinite(g) || slices.Min(squares) <= 0 {
		return overlap, block.Vectors{}, false
	}
	basis.Orthogonalize(p, blocks, overlap, factor)
	return overlap, factor, accurate && condition < wellConditioned
}

// estimate is step 3, for the wanted pairs and their guards.
func (it *Iteration) estimate() error {
	const safety = 2 // for the audit, which measures in another norm
	p, size := it.problem.Pencil, it.size
	defer pencil.Time(&p.Work.Project)()
	count, z, nu := plan.LanczosPairs(it.problem.K, size), block.New[float64](size, size), make([]float64, size)
	kernels.Scale(z, nil, dense.Leading(it.h, size), dense.Repeat(-1, size))
	if !blas.EigenLowest(p.Stoppable(size), nu, z, count) {
		return cmp.Or(context.Cause(p.Ctx), ErrBreakdown)
	}
	it.coefficients = block.New[float64](size+width, count)
	ritz, beyond := it.coefficients.RowRange(0, size), it.coefficients.RowRange(size, size+width)
	ritz.TransposeFrom(z.RowRange(0, count))
	blas.Mul(p.Team, beyond, 1, it.h.RowRange(size, size+width).ColRange(0, size), ritz, 0)
	e, shares := basis.NewPairs(p, it.problem.Sign, block.New[float64](0, count)), make([]float64, count)
	kernels.Dots(e.Residuals, nil, beyond, beyond)
	for j := range count {
		var scale float64
		e.Values[j], scale, shares[j] = it.transform.Original(-nu[j])
		e.Residuals[j], e.Noise[j] = safety*math.Sqrt(e.Residuals[j])*scale, safety*p.Unit
	}
	kernels.Scale(beyond, nil, beyond, shares)
	it.estimates = e
	return nil
}

// Ritz returns the estimates, which have no vectors.
func (it *Iteration) Ritz() basis.Pairs { return it.estimates }

// Vectors forms the first Ritz vectors.
func (it *Iteration) Vectors(count int) block.Vectors {
	if it.subspace != nil {
		return it.subspace.X.ColRange(0, count)
	}
	p := it.problem.Pencil
	x := p.Vectors(count)
	basis.Combine(p, []basis.Block{{x}}, it.blocks[:it.coefficients.Rows/width], it.coefficients.ColRange(0, count))
	it.transform.Restore(x)
	return x
}

// Subspace forms the Ritz vectors, which ends the run.
func (it *Iteration) Subspace() (*basis.Subspace, error) {
	if it.subspace == nil {
		x := it.Vectors(it.coefficients.Cols)
		for _, b := range it.blocks {
			it.problem.Pencil.Recycle(b[basis.V])
		}
		it.subspace, it.ended = basis.SubspaceOf(it.problem, x, it.estimates.Values), true
	}
	return it.subspace, nil
}

// Restart recomputes the pairs of the subspace.
func (it *Iteration) Restart() error { return it.subspace.Restart() }

// Obstacle reports a basis that is full, or a run that has ended.
func (it *Iteration) Obstacle(stop.Rule, stop.Trend) stop.Obstacle {
	return stop.Obstacle{Exhausted: it.ended || it.size >= it.most}
}

// Patience never ends before the basis is full.
func (it *Iteration) Patience() int { return it.most }
