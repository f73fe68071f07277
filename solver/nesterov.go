package solver

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/linsolve"
	"github.com/geneig/geneig/kernels"
)

// Nesterov is the accelerated gradient method, the inner solver of the paper's
// Theorem 6.1. It works on B scaled to a unit diagonal, if B offers its diagonal.
type Nesterov struct {
	// Lowest and Highest bound the eigenvalues of that matrix. Highest is
	// estimated if it is zero. Without Lowest the momentum is j/(j+3) at step j.
	Lowest, Highest float64
}

// Prepare implements InnerSolver.
func (m Nesterov) Prepare(t *blas.Team, b block.Operator) func(x, residual block.Vectors, iterations int) error {
	const safety = 1.05
	weights := jacobiWeights(b)
	if m.Highest <= 0 {
		m.Highest = safety * highest(t, b, weights)
	}
	var ahead, image block.Vectors
	return func(x, residual block.Vectors, iterations int) error {
		ahead, image = ahead.Reshape(x.Rows, x.Cols), image.Reshape(x.Rows, x.Cols)
		all := func(v float64) []float64 { return slices.Repeat([]float64{v}, x.Cols) }
		minusOne, step := all(-1), all(1/m.Highest)
		x.Zero()
		ahead.Zero()
		for j := range iterations {
			momentum := float64(j) / float64(j+3)
			if root := math.Sqrt(m.Lowest / m.Highest); root > 0 {
				momentum = (1 - root) / (1 + root)
			}
			ofNew, ofOld := all(1+momentum), all(-momentum)
			t.Apply(b, image, ahead)
			t.Rows(x.Rows, 4*x.Cols, func(p blas.Tile) {
				next := p.Of(image)
				kernels.Combine(next, nil, next, minusOne, p.Of(residual), nil)
				kernels.Combine(next, p.Weights(weights), next, step, p.Of(ahead), nil)
				kernels.Combine(p.Of(ahead), nil, next, ofNew, p.Of(x), ofOld)
				kernels.Scale(p.Of(x), nil, next, nil)
			})
		}
		return nil
	}
}

// highest returns a value that the eigenvalues of diag(weights)·b seldom exceed.
func highest(t *blas.Team, b block.Operator, weights []float64) float64 {
	const steps = 12
	metric, image := dense.Repeat(1, b.Size()), block.New[float64](b.Size(), 1)
	if weights != nil {
		floats.Div(metric, weights)
	}
	ends, _ := linsolve.EstimateEnds(t, metric, 1, steps, func(w, v block.Vectors, gamma float64) error {
		t.Apply(b, image, v)
		t.Combine(w, weights, image, nil, w, []float64{-gamma})
		return nil
	})
	return ends.Above
}
