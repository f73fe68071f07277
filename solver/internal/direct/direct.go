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

// Solve returns the wanted pairs, and the next if there is one. resolution is about the
// most by which rounding error can have moved a value near the last wanted one.
func Solve(q basis.Problem) (s *basis.Subspace, resolution float64, err error) {
	const retreat = 16 // from a σ that may be an eigenvalue
	p, t := q.Pencil, q.Pencil.Stoppable(q.Pencil.Size)
	// 1.
	whole := basis.Projection{A: p.DenseSum(q.Sign, 0), B: p.DenseSum(0, 1)}
	defer pencil.Time(&p.Work.Project)()
	var free block.Vectors
	if q.Fixed.Count() > 0 {
		free = complement(t, q.Fixed.Dual)
		whole.A, whole.B = dense.Congruence(t, whole.A, free), dense.Congruence(t, whole.B, free)
	}
	if err := p.Stopped(p.Size); err != nil {
		return nil, 0, err
	}
	// 2.
	whole.AimByDiagonal(q.K, 0)
	factor, condition, err := whole.Whiten(p.Space)
	if err == nil && condition > basis.WorstCondition {
		whole.Distance *= retreat
		factor, condition, err = whole.Whiten(p.Space)
	}
	if err != nil {
		return nil, 0, err
	}
	if !dense.Finite(condition) { // A and B share a null space, which is left out
		factor = dense.AnyFactor(t, whole.Metric())
	}
	// 3.
	e, err := whole.Diagonalize(p.Space, factor, min(q.K+1, factor.Cols))
	if err := cmp.Or(err, e.Require(q.K)); err != nil {
		return nil, 0, err
	}
	var values []float64
	for _, nu := range e.Nu[:min(q.K+1, e.Finite)] {
		values = append(values, whole.Shift()+1/nu)
	}
	x := e.Coefficients(t, len(values), block.Vectors{})
	if q.Fixed.Count() > 0 {
		x = blas.Product(t, free, x, 0)
	}
	// The factorization moves ν in proportion to itself, and step 3 to the largest.
	last := e.Nu[q.K-1]
	return basis.SubspaceOf(q, x, values), basis.FloorMultiple * (condition + e.Nu[0]/last) / last, p.Stopped(p.Size)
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
