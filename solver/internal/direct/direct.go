// Package direct is the dense method: the Rayleigh-Ritz step on the whole space.
//
//  1. Form A and B, on the complement of the constraints.
//  2. Factor A − σB = RᵀR, for a σ below the spectrum.
//  3. Find the largest eigenpairs of R⁻ᵀ·B·R⁻¹, whose values are 1/(λ − σ).
package direct

import (
	"cmp"
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/pencil"
)

// Solve returns the vectors and values of the wanted pairs, and of the next if there is one.
func Solve(q basis.Problem) (x block.Vectors, values []float64, err error) {
	const retreat = 16 // from a σ that may be an eigenvalue
	p, t := q.Pencil, q.Pencil.Team
	// 1.
	whole := basis.Projection{A: p.Vectors(p.Rows), B: p.Vectors(p.Rows)}
	p.A.AddTo(t, whole.A, q.Sign)
	p.B.AddTo(t, whole.B, 1)
	defer pencil.Time(&p.Work.Project)()
	var free block.Vectors
	if q.Fixed.Count() > 0 {
		free = complement(t, q.Fixed.Dual)
		whole.A, whole.B = dense.Congruence(t, whole.A, free), dense.Congruence(t, whole.B, free)
	}
	// 2.
	whole.AimByDiagonal(q.K, 0)
	factor, condition, err := whole.Whiten(t)
	if err == nil && condition > basis.WorstCondition {
		whole.Distance *= retreat
		factor, condition, err = whole.Whiten(t)
	}
	if err != nil {
		return x, nil, err
	}
	if !dense.Finite(condition) { // A and B share a null space, which is left out
		factor = dense.AnyFactor(t, whole.Metric())
	}
	// 3.
	e, err := whole.Diagonalize(t, factor, min(q.K+1, factor.Cols))
	if err := cmp.Or(err, e.Require(q.K)); err != nil {
		return x, nil, err
	}
	for _, nu := range e.Nu[:min(q.K+1, e.Finite)] {
		values = append(values, whole.Shift()+1/nu)
	}
	x = e.Coefficients(t, len(values), block.Vectors{})
	if q.Fixed.Count() > 0 {
		x = blas.Product(t, free, x, 0)
	}
	return x, values, nil
}

// complement returns an orthonormal basis of the vectors orthogonal to v's
// columns, which are independent.
func complement(t *blas.Team, v block.Vectors) block.Vectors {
	for range 2 {
		v = blas.Product(t, v, dense.AnyFactor(t, blas.Product(t, v, v, blas.TransA)), 0)
	}
	projector, values := blas.Product(t, v, v, blas.TransB), make([]float64, v.Rows)
	blas.Eigen(t, values, projector)
	count, _ := slices.BinarySearch(values, 0.5) // the values are 0 and 1
	return block.Transpose(projector.RowRange(0, count))
}
