// Package pencil checks a pair (A, B), brings it into the order that suits the
// kernels, and then offers it for reading: its products, norms and factorizations.
package pencil

import (
	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/ranks"
	"github.com/geneig/geneig/internal/space"
	"github.com/geneig/geneig/solver/internal/plan"
)

// Pencil is a checked pair. Only its counts of work and its cache of
// factorizations change after New.
type Pencil struct {
	space.Space
	A, B *Operand
	// Weights define the norm of a residual. They are 1/diag(B), in rows with mass.
	Weights []float64
	// Unit is a typical quotient of the diagonals of A and B.
	Unit float64
	// RowScale is ‖ |A||x| ‖/‖Bx‖ for a typical unit vector x.
	RowScale float64
	// InverseB is set if the test of B factored it. IllConditioned says that the test
	// found B so, and could not factor it.
	InverseB       block.Operator
	IllConditioned bool
	Work           *Work

	// order, if set, says that row i here is the caller's row order[i], after layout
	// has moved rows between ranks.
	order   []int32
	layout  *ranks.Layout
	factors factorCache
	// massless says that the diagonal of B has zeros.
	massless bool
}

// Options says what the solve will do with a pencil.
type Options struct {
	// LowEnd says that the smallest values are wanted, so B may be semi-definite.
	LowEnd bool
	// KeepOrder leaves the rows where the caller has them.
	KeepOrder bool
	// DoubleFactor asks that a dense B be factored in float64.
	DoubleFactor bool
}

// New checks a and b, which it takes over. It is collective.
func New(s space.Space, a, b *Operand, options Options) (*Pencil, error) {
	p := &Pencil{Space: s, A: a, B: b, Work: &Work{}}
	a.products, b.products = &p.Work.AProducts, &p.Work.BProducts
	err := p.Attempt(
		func() error { return p.inspect(a) },
		func() error { return p.inspect(b) },
		func() error { p.reorder(options); return nil },
		func() error { return p.setWeights(options.LowEnd) },
		func() error { p.distribute(options); return nil },
		func() error { return p.checkDefinite(options) },
	)
	if err != nil {
		return nil, err
	}
	p.massless = p.AnyRow(b.diagonal, func(d float64) bool { return d <= 0 })
	p.estimateNoise()
	return p, nil
}

// TraitsOf returns what is known of two operands before they are inspected.
func TraitsOf(s space.Space, a, b *Operand) plan.Traits {
	_, aShares := a.op.(blas.TeamOperator)
	_, bShares := b.op.(blas.TeamOperator)
	return plan.Traits{
		Size: s.Size, Ranks: s.RankCount, Distributed: s.Ranks != nil,
		Sparse: a.Sparse != nil && b.Sparse != nil, Explicit: a.explicit() && b.explicit(), DenseA: !a.Dense.Empty(),
		PaysByColumn: !aShares || !bShares,
		Entries:      max(a.entries, b.entries), DiagonalB: b.IsDiagonal,
	}
}

// Traits returns what the plan needs to know.
func (p *Pencil) Traits() plan.Traits {
	traits := TraitsOf(p.Space, p.A, p.B)
	traits.IrregularB = p.InverseB != nil || p.IllConditioned || p.massless
	return traits
}

// IsSparse reports whether both A and B have sparse entries.
func (p *Pencil) IsSparse() bool { return p.A.Sparse != nil && p.B.Sparse != nil }

// Masses returns the reciprocals of the weights: the variances of a random
// right-hand side that favours no row.
func (p *Pencil) Masses() []float64 {
	masses := make([]float64, p.Rows)
	for i, w := range p.Weights {
		masses[i] = 1 / w
	}
	return masses
}
