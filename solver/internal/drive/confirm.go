package drive

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/fault"
	"github.com/geneig/geneig/precond"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/plan"
)

// confirm has the last word on pairs that a method takes for converged.
func (d *driver) confirm(found basis.Pairs, k int) error {
	for j := range k {
		if residual := found.Relative(j, k, d.options.Tolerance); residual > d.options.Tolerance {
			return fmt.Errorf("%w: rounding error keeps a residual at %.1e", fault.ErrStalled, residual)
		}
	}
	if d.options.Prove {
		return d.prove(found, k)
	}
	if t := d.preconditioners[found.Sign]; t != nil && t.HighContrast && d.options.Target != Magnitude && d.method != plan.Direct &&
		t.Properties().Scaled() && (t.Properties().Kind != plan.Cholesky || d.pencil.Ranks != nil) {
		return fmt.Errorf("%w: a part is far stiffer than the rest, and only a factorization in one process is sure to find it moving as a whole", fault.ErrUnproven)
	}
	return nil
}

// prove checks by Sylvester's law of inertia that no eigenvalue was missed.
func (d *driver) prove(found basis.Pairs, k int) error {
	signs, values := []float64{found.Sign}, found.Values[:k]
	if d.options.Target == Magnitude {
		signs, values = []float64{-1, 1}, make([]float64, k)
		for j := range values {
			values[j] = -math.Abs(found.Values[j])
		}
	}
	margin := cmp.Or(10*found.Target(k-1, k, d.options.Tolerance), 1)
	var err error
	for tries := 0; tries < 4; tries, margin = tries+1, 8*margin {
		bound, want := values[k-1]-margin, k-1
		for ; want > 0 && values[want-1] > bound-margin; want-- {
			bound = values[want-1] - margin
		}
		var count int
		if count, err = d.countBelow(signs, bound); err == nil && count != want {
			return fmt.Errorf("%w: an inertia count finds %d eigenvalues where the result has %d", fault.ErrUnproven, count, want)
		}
		if !errors.Is(err, precond.ErrInertiaUncertain) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("%w: %w", fault.ErrUnproven, err)
	}
	return nil
}

func (d *driver) countBelow(signs []float64, bound float64) (total int, err error) {
	p := d.pencil
	for _, sign := range signs {
		var count int
		if p.IsSparse() {
			count, err = p.Inertia(sign, -bound)
		} else {
			m, _ := dense.UnitDiagonal(p.DenseSum(sign, -bound), 0)
			values := make([]float64, p.Rows)
			blas.Eigen(p.Team, values, m)
			count, _ = slices.BinarySearch(values, 0)
		}
		if err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}
