package cca

import (
	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
)

// operator is a block.Operator that runs on a team, and knows its diagonal.
type operator struct {
	diagonal []float64
	definite bool
	apply    func(t *blas.Team, dst, x block.Vectors)
}

func (o operator) Size() int           { return len(o.diagonal) }
func (o operator) Diagonal() []float64 { return o.diagonal }
func (o operator) Definite() bool      { return o.definite }

func (o operator) ApplyOn(t *blas.Team, dst, x block.Vectors) { o.apply(t, dst, x) }

func (o operator) Apply(dst, x block.Vectors) {
	blas.Borrow(func(t *blas.Team) { o.apply(t, dst, x) })
}
