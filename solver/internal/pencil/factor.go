package pencil

import (
	"errors"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/precond"
	"github.com/geneig/geneig/solver/internal/plan"
)

// factorCache holds what the factorizations of αA + βB share, once it is needed.
type factorCache struct {
	pair     *csr.Pair
	analysis *precond.Analysis
	cost     *precond.FactorCost // on all ranks; an estimate until there is an analysis
}

// Pair returns a sparse A and B on one pattern.
func (p *Pencil) Pair() csr.Pair {
	if p.factors.pair == nil {
		pair := csr.NewPair(p.Team, *p.A.Sparse, *p.B.Sparse)
		p.factors.pair = &pair
	}
	return *p.factors.pair
}

// Model returns the model of time, with what is known of a factorization by now.
func (p *Pencil) Model() plan.Model {
	return plan.Model{Traits: p.Traits(), Analysed: p.factors.analysis != nil, SparseFactor: p.sparseFactorCost}
}

func (p *Pencil) sparseFactorCost() precond.FactorCost {
	if p.factors.cost == nil {
		var own precond.FactorCost
		if p.factors.analysis != nil {
			own = p.factors.analysis.Cost()
		} else {
			own = precond.EstimateFactor(p.Pair().Pattern)
		}
		p.factors.cost = &precond.FactorCost{Entries: p.Total(own.Entries), Flops: p.Total(own.Flops)}
	}
	return *p.factors.cost
}

func (p *Pencil) analysis() (_ *precond.Analysis, err error) {
	if p.factors.analysis == nil {
		p.factors.cost = nil
		p.factors.analysis, err = precond.Analyze(p.Own, p.Local, p.Pair().Pattern)
	}
	return p.factors.analysis, err
}

// Factor returns the inverse of αA + βB, or nil if that is not positive definite.
// Across ranks it is the inverse of this rank's diagonal block.
func (p *Pencil) Factor(alpha, beta float64) (block.Operator, error) {
	if !p.IsSparse() {
		return dense.Invert(p.Team, p.DenseSum(alpha, beta)), nil
	}
	analysis, err := p.analysis()
	if err != nil {
		return nil, err
	}
	return InverseOrNil(analysis.Cholesky(p.Own, p.Local, p.Pair().Sum(p.Team, alpha, beta).Values))
}

// InverseOrNil turns the error of a matrix that is not definite into a nil inverse.
func InverseOrNil[T block.Operator](inverse T, err error) (block.Operator, error) {
	if errors.Is(err, precond.ErrNotDefinite) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return inverse, nil
}

// DenseSum returns αA + βB as a dense matrix.
func (p *Pencil) DenseSum(alpha, beta float64) block.Vectors {
	m := p.Vectors(p.Rows)
	p.A.AddTo(p.Team, m, alpha)
	p.B.AddTo(p.Team, m, beta)
	return m
}

// Inertia returns the number of negative eigenvalues of a sparse αA + βB.
func (p *Pencil) Inertia(alpha, beta float64) (int, error) {
	analysis, err := p.analysis()
	if err != nil {
		return 0, err
	}
	return analysis.Inertia(p.Ctx, p.Team, p.Pair().Sum(p.Team, alpha, beta).Values)
}
