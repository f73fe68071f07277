package cca

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
)

// svrg solves with one view's regularized covariance by stochastic variance
// reduced gradients. An epoch makes n steps from the gradient g at its start,
//
//	d ← d − η·(x·xᵀd + ridge·d + g),   η = 1/(max ‖x‖² + ridge),
//
// with x = z − mean a random centred row. It holds d as a·E + b·g + mean·cᵀ, so
// that a step touches only the rows of E where z is not zero.
type svrg struct {
	view            *view
	scale, mean     []float64
	ridge, stepSize float64
	rng             *rand.Rand
	at              []int32
	values          []float64
}

const (
	svrgEpochs    = 4    // the paper's default
	stepsPerCheck = 1024 // of the context
)

func (p *pencil) innerSVRG(ctx context.Context, ridge Ridge, seed uint64) innerSolver {
	return func(t *blas.Team) innerSolve {
		return p.solveBySVRG(ctx, t, [2]*svrg{p.svrgOf(0, ridge.X, seed), p.svrgOf(1, ridge.Y, seed)})
	}
}

func (p *pencil) solveBySVRG(ctx context.Context, t *blas.Team, solvers [2]*svrg) innerSolve {
	covariances := [2]operator{p.covariance(0), p.covariance(1)}
	return func(x, residual block.Vectors, epochs int) error {
		gradient := block.New[float64](x.Rows, x.Cols)
		xs, gradients := split(p, x), split(p, gradient)
		x.Zero()
		for epoch := 0; epoch < epochs && ctx.Err() == nil; epoch++ {
			for which := 0; which < len(xs) && epoch > 0; which++ {
				covariances[which].apply(t, gradients[which], xs[which])
			}
			t.Combine(gradient, nil, residual, dense.Repeat(-1, x.Cols), gradient, nil)
			t.Run(len(xs), func(which, _ int) { solvers[which].epoch(ctx, xs[which], gradients[which]) })
			p.data.countPasses(1)
		}
		return nil
	}
}

func (p *pencil) svrgOf(which int, ridge float64, seed uint64) *svrg {
	lo, hi := p.span(which)
	v := p.data[which]
	s := &svrg{
		view: v, scale: p.scale[lo:hi], mean: floats.MulTo(make([]float64, v.cols), p.scale[lo:hi], v.offset), ridge: ridge,
		rng: rand.New(rand.NewPCG(seed, uint64(which))), at: make([]int32, v.cols), values: make([]float64, v.cols),
	}
	meanSquare, longest := floats.Dot(s.mean, s.mean), 0.0
	for i := range v.rows {
		_, z, overlap := s.row(i)
		longest = max(longest, floats.Dot(z, z)-2*overlap+meanSquare)
	}
	s.stepSize = 1 / (longest + s.ridge)
	return s
}

// row returns the nonzeros of a scaled row, and its product with the mean.
func (s *svrg) row(i int) (cols []int32, z []float64, overlap float64) {
	count := s.view.entries(i, s.at, s.values)
	for at, j := range s.at[:count] {
		s.values[at] *= s.scale[j]
		overlap += s.values[at] * s.mean[j]
	}
	return s.at[:count], s.values[:count], overlap
}

// epoch adds d to x.
func (s *svrg) epoch(ctx context.Context, x, g block.Vectors) {
	k, decay, meanSquare := x.Cols, 1-s.stepSize*s.ridge, floats.Dot(s.mean, s.mean)
	e, a, b, c := block.New[float64](x.Rows, k), 1.0, 0.0, make([]float64, k)
	meanG, meanD, dot := blas.Product(nil, rowOf(s.mean), g, 0).Row(0), make([]float64, k), make([]float64, k)
	for step := 0; step < s.view.rows && (step%stepsPerCheck != 0 || ctx.Err() == nil); step++ {
		cols, z, overlap := s.row(s.rng.IntN(s.view.rows))
		for i := range dot { // dot = xᵀd
			dot[i] = overlap*c[i] - meanD[i]
		}
		for at, j := range cols {
			floats.AddScaled(dot, a*z[at], e.Row(int(j)))
			floats.AddScaled(dot, b*z[at], g.Row(int(j)))
		}
		a, b = a*decay, b*decay-s.stepSize
		if a < nearUnderflow {
			floats.Scale(a, e.Data)
			a = 1
		}
		for at, j := range cols {
			floats.AddScaled(e.Row(int(j)), -s.stepSize*z[at]/a, dot)
		}
		for i, v := range dot {
			c[i] = decay*c[i] + s.stepSize*v
			meanD[i] = decay*meanD[i] - s.stepSize*((overlap-meanSquare)*v+meanG[i])
		}
	}
	for j := range x.Rows {
		floats.AddScaled(x.Row(j), a, e.Row(j))
		floats.AddScaled(x.Row(j), b, g.Row(j))
		floats.AddScaled(x.Row(j), s.mean[j], c)
	}
}
