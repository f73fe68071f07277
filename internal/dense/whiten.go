package dense

import (
	"math"
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/kernels"
)

// This file finds factors T that whiten a Gram matrix g: Tᵀ·g·T = I.

// WorstCondition is the most that a Gram matrix may have for its Cholesky factor
// to whiten it to about four digits.
const WorstCondition = 1e12

// UnitDiagonal returns S·g·S + jitter·I and the diagonal of S, which scales the
// diagonal of g to ±1. Where that is zero, so is S.
func UnitDiagonal(g block.Vectors, jitter float64) (scaled block.Vectors, scales []float64) {
	scales = UnitScales(g)
	scaled = block.New[float64](g.Rows, g.Rows)
	kernels.Scale(scaled, scales, g, scales)
	for i := range scales {
		scaled.Row(i)[i] += jitter
	}
	return scaled, scales
}

// UnitScales returns the diagonal of UnitDiagonal's S.
func UnitScales(g block.Vectors) []float64 {
	scales := make([]float64, g.Rows)
	for i := range scales {
		if d := math.Abs(g.At(i, i)); d > 0 {
			scales[i] = 1 / math.Sqrt(d)
		}
	}
	return scales
}

// SemiDefinite reports whether g is, but for errors of that relative size.
func SemiDefinite(t *blas.Team, g block.Vectors, errors float64) bool {
	scaled, _ := UnitDiagonal(g, errors)
	return blas.Cholesky(t, scaled)
}

// InverseFactor returns the upper triangular T, and an estimate of the condition
// number of g at a unit diagonal. That is +Inf, and T is empty, if g is not
// positive definite. jitter is first added to the unit diagonal.
func InverseFactor(t *blas.Team, g block.Vectors, jitter float64) (factor block.Vectors, condition float64) {
	r, scales := UnitDiagonal(g, jitter)
	if !blas.Cholesky(t, r) {
		return factor, math.Inf(1)
	}
	factor = block.Identity(g.Rows)
	blas.SolveUpper(t, r, factor)
	squares := make([]float64, g.Rows+1)
	kernels.Dots(squares, nil, factor, factor)
	kernels.Scale(factor, scales, factor, nil)
	return factor, slices.Max(squares)
}

// SpanningFactor returns T by Stathopoulos and Wu's SVQB: from the eigenvectors of
// S·g·S, for S = diag(scales). It drops the directions with an eigenvalue below
// drop, and lifts the others to at least the rounding error.
func SpanningFactor(t *blas.Team, g block.Vectors, scales []float64, drop float64) block.Vectors {
	const rounding = 1e-14
	z, values := block.New[float64](g.Rows, g.Rows), make([]float64, g.Rows)
	kernels.Scale(z, scales, g, scales)
	if !blas.Eigen(t, values, z) {
		return block.New[float64](g.Rows, 0)
	}
	first, _ := slices.BinarySearch(values, drop)
	for i := range values {
		values[i] = 1 / math.Sqrt(max(values[i], rounding))
	}
	factor := block.Transpose(z.RowRange(first, z.Rows))
	kernels.Scale(factor, scales, factor, values[first:])
	return factor
}

// AnyFactor returns a T that makes Tᵀ·g·T nearly I, without the directions in
// which g is singular or negative.
func AnyFactor(t *blas.Team, g block.Vectors) block.Vectors {
	if factor, condition := InverseFactor(t, g, 0); condition < WorstCondition {
		return factor
	}
	return SpanningFactor(t, g, UnitScales(g), 0.1/WorstCondition)
}
