package lobpcg

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/stop"
)

// The projection onto [X P] is carried from step to step instead of being computed
// again. This file follows its rounding error, and renews it when that matters.

// drift takes the errors of the entries for independent, and holds their relative
// variances.
type drift struct{ variances block.Vectors }

// reset is for a fresh projection with that relative error.
func (d *drift) reset(size int, precision float64) {
	d.variances = block.Of(size, size, dense.Repeat(precision*precision, size*size))
}

// carry follows p, whose rows and columns after the carried ones are fresh, into
// the basis c. In p's metric the first columns of c have the squared norms 1/nu,
// and the others are unit vectors.
func (d *drift) carry(t *blas.Team, p *basis.Projection, carried int, c block.Vectors, nu []float64, precision float64) {
	old := dense.Leading(d.variances, carried)
	d.reset(c.Rows, precision)
	dense.Leading(d.variances, carried).CopyFrom(old)
	squares := block.New[float64](c.Rows, c.Cols)
	for i := range c.Rows {
		norm, row := math.Abs(p.A.At(i, i)-p.Shift()*p.B.At(i, i)), squares.Row(i)
		for j, v := range c.Row(i) {
			row[j] = norm * v * v
		}
		floats.Mul(row[:len(nu)], nu)
	}
	d.variances = dense.Congruence(t, d.variances, squares)
}

// precision returns the relative error of a fresh entry of the projection. The
// errors of the rows largely cancel in it.
func (it *Iteration) precision() float64 {
	return dense.Epsilon + it.s.Rounding()/it.s.Small.Distance/math.Sqrt(float64(it.pencil.Size))
}

// drifted reports whether the error of the projection may spoil the next step.
func (it *Iteration) drifted(rule stop.Rule) bool {
	// A row may be off by mostError, or by a share of its pair's residual, or by a
	// few times what a fresh one would be.
	const mostError, residualShare, freshErrors = 1e-4, 0.01, 4
	s := it.s
	for j := range s.X.Cols + it.step.Width() {
		limit := mostError
		if wanted := rule.Wanted(s.Pairs); j < wanted {
			limit = min(limit, residualShare*max(s.Residuals[j], s.Target(j, wanted, rule.Tolerance))/s.Small.Distance)
		}
		if math.Sqrt(slices.Max(it.drift.variances.Row(j))) > max(limit, freshErrors*it.precision()) {
			return true
		}
	}
	return false
}

// reproject recomputes the projection onto [X P].
func (it *Iteration) reproject() error {
	p, s := it.pencil, it.s
	s.Iterate.Multiply(p)
	it.step.Multiply(p)
	err := cmp.Or(s.Small.Extend(p, s.Sign, s.Iterate), s.Small.Extend(p, s.Sign, s.Iterate, it.step))
	it.drift.reset(s.Small.A.Rows, it.precision())
	return err
}
