package cca

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/geneig/geneig/internal/dense"
)

// regularization says what is added to the covariances: the ridge, after the
// columns have been scaled to unit variance if unit is set.
type regularization struct {
	ridge Ridge
	unit  bool
}

// scales returns what each column is multiplied by before the ridge is added,
// which is zero for a constant column.
func scales(variance []float64, unit bool) []float64 {
	s := dense.Repeat(1, len(variance))
	for j, v := range variance {
		if v == 0 {
			s[j] = 0
		} else if unit {
			s[j] = 1 / math.Sqrt(v)
		}
	}
	return s
}

// penalties returns the ridge of each column of a view, in the units of the data.
func (r regularization) penalties(which int, variance []float64) []float64 {
	p := dense.Repeat(r.ridge.of(which), len(variance))
	if r.unit {
		floats.Mul(p, variance)
	}
	return p
}

// condition returns about the reciprocal of the least eigenvalue that the ridge alone
// leaves to a described view, at unit variances.
func (r regularization) condition(which int, v *view) float64 {
	if r.unit {
		return 1 / r.ridge.of(which)
	}
	return max(slices.Max(v.variance), nearUnderflow) / r.ridge.of(which)
}

// bounds reports whether that eigenvalue is at least leastVisible.
func (r regularization) bounds(which int, v *view) bool {
	return r.condition(which, v) <= 1/leastVisible
}

func (r regularization) boundsBoth(data views) bool {
	return r.bounds(0, data[0]) && r.bounds(1, data[1])
}
