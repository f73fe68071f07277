package pencil

import (
	"errors"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/cholesky"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/fault"
	"github.com/geneig/geneig/internal/space"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/precond"
	"github.com/geneig/geneig/solver/internal/plan"
)

// factorCache holds what the factorizations of αA + βB share, once it is needed.
type factorCache struct {
	pair     *spblas.Pair
	analysis *cholesky.Analysis
	cost     *precond.FactorCost // on all ranks; an estimate until there is an analysis
}

// Pair returns a sparse A and B on one pattern.
func (p *Pencil) Pair() spblas.Pair {
	if p.factors.pair == nil {
		pair := spblas.NewPair(p.Team, *p.A.Sparse, *p.B.Sparse)
		p.factors.pair = &pair
	}
	return *p.factors.pair
}

// Model returns the model of time, with what is known of a factorization by now, for
// choices within the budget.
func (p *Pencil) Model(budget space.Budget) plan.Model {
	traits := p.Traits()
	traits.Budget = budget
	return plan.Model{Traits: traits, Analysed: p.factors.analysis != nil, SparseFactor: p.sparseFactorCost}
}

func (p *Pencil) sparseFactorCost() precond.FactorCost {
	if p.factors.cost == nil {
		var own precond.FactorCost
		if a := p.factors.analysis; a != nil {
			own = precond.FactorCost{Entries: a.Entries, Flops: a.Flops, Bytes: a.Bytes()}
		} else {
			own = precond.EstimateFactor(p.Pair().Pattern)
		}
		p.factors.cost = &precond.FactorCost{Entries: p.Total(own.Entries), Flops: p.Total(own.Flops), Bytes: p.Max(own.Bytes)}
	}
	return *p.factors.cost
}

// Analyse prepares for factorizations of αA + βB, and fails unless one fits the budget.
func (p *Pencil) Analyse(budget space.Budget) error {
	const work = "the solve, with a factorization,"
	if p.IsSparse() && p.factors.analysis == nil {
		if err := budget.Require(work, p.Traits().AnalysisBytes()); err != nil {
			return err
		}
		analysis, err := cholesky.Analyze(p.Own, p.Local, p.Pair().Pattern)
		if err := p.Agree(err); err != nil {
			return err
		}
		p.factors.analysis, p.factors.cost = analysis, nil
	}
	return budget.Require(work, p.Model(budget).FactorBytes())
}

// Factor returns the inverse of αA + βB, or nil if that is not positive definite.
// Across ranks it is the inverse of this rank's diagonal block. Analyse comes first.
func (p *Pencil) Factor(alpha, beta float64) (block.Operator, error) {
	if !p.IsSparse() {
		return dense.Invert(p.Stoppable(p.Size), p.DenseSum(alpha, beta)), p.Stopped(p.Size)
	}
	return InverseOrNil(p.factors.analysis.Factor(p.Own, p.Local, p.Pair().Sum(p.Team, alpha, beta).Values))
}

// FactorIndefinite is Factor for any sparse αA + βB, in one process. It also returns the
// number of negative eigenvalues. The inverse is nil if rounding error leaves that uncertain.
func (p *Pencil) FactorIndefinite(alpha, beta float64) (inverse block.Operator, negative int, err error) {
	factor, negative, err := p.factors.analysis.FactorIndefinite(p.Ctx, p.Team, p.Pair().Sum(p.Team, alpha, beta).Values)
	inverse, err = InverseOrNil(factor, err)
	return inverse, negative, err
}

// InverseOrNil turns the error of a matrix that has no factor into a nil inverse.
func InverseOrNil[T block.Operator](inverse T, err error) (block.Operator, error) {
	if errors.Is(err, fault.ErrNotDefinite) || errors.Is(err, cholesky.ErrUncertain) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return inverse, nil
}

// DenseSum returns αA + βB as a dense matrix. Stopped must be asked afterwards.
func (p *Pencil) DenseSum(alpha, beta float64) block.Vectors {
	m := p.Vectors(p.Rows)
	if alpha != 0 {
		p.A.addTo(p.Space, m, alpha)
	}
	if beta != 0 {
		p.B.addTo(p.Space, m, beta)
	}
	return m
}
