package cca

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/space"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/kernels"
)

// reduction replaces most columns of a wide view by n − 1 others that have the
// same inner products between their centred, scaled rows. That changes the basis
// of the weights, and no correlation.
type reduction struct {
	original *view
	// kept holds the columns that stay as they are, which come last. pooled is the
	// scale of the others, and zero for those.
	kept   selection
	pooled []float64
	// factor is the Cholesky factor of the pooled inner products of all rows but
	// the last. It is empty if every column is kept.
	factor block.Vectors
}

// dominance is the ratio of variances from which a column would drown the
// others in the inner products.
const dominance = 1e4

func fitSampleSpace(g space.Group, t *blas.Team, data views, k int, reg regularization, c control) (*solution, error) {
	if err := data.describe(t); err != nil {
		return nil, err
	}
	data.countPasses(1)
	if found := fitDual(g.Ctx, t, data, k, reg, c); found != nil {
		return found, nil
	}
	need := data.reducedFootprint(t, k, reg.ridge) // more than was planned, if the dual form gave up
	c, err := c.reserve("reducing the views", need.plus(-data.sampleSpaceFootprint(t, k, reg.ridge).own))
	if err != nil {
		return nil, err
	}
	reductions, reduced, err := data.reduce(g.Ctx, t, reg)
	if err != nil {
		return nil, err
	}
	data.countPasses(1) // lifting the weights
	p, err := reduced.whiten(g, t, regularization{ridge: reg.ridge}, c.budget)
	if err != nil {
		return nil, err
	}
	white, err := p.pairs(g.Ctx, t, k, c.tightened(whiteMargin))
	if err != nil {
		return nil, err
	}
	weights := p.weights(t, white)
	for which, r := range reductions {
		weights[which] = r.lift(t, weights[which])
	}
	return canonical(g.Ctx, t, &multiplier{data: data}, weights, reg)
}

// reduce returns views that are scaled already, and hardly wider than tall.
func (data views) reduce(ctx context.Context, t *blas.Team, reg regularization) (reductions [2]*reduction, reduced views, err error) {
	if err := data.describe(t); err != nil {
		return reductions, reduced, err
	}
	ranks := data.varying()
	for which, v := range data {
		if ranks[which] == 0 || v.reducible(reg.ridge.of(which)) && ranks[which] >= v.rows && reg.ridge.of(which) == 0 {
			return reductions, reduced, checkWidths(0, v.rows, reg.ridge, ranks)
		}
	}
	for which, v := range data {
		reductions[which] = newReduction(v, reg.unit, v.reducible(reg.ridge.of(which)) && ranks[which] >= v.rows)
		reduced[which], err = reductions[which].reduce(ctx, t)
		if err != nil {
			return reductions, reduced, err
		}
	}
	return reductions, reduced, nil
}

// newReduction keeps the columns that vary or, with pool, only the dominant ones.
func newReduction(v *view, unit, pool bool) *reduction {
	r, least := &reduction{original: v, pooled: scales(v.variance, unit)}, 0.0
	if pool {
		least = math.Inf(1)
	}
	if sorted := slices.Sorted(slices.Values(v.variance)); pool && !unit {
		// The bulk of the columns sets the size of the small eigenvalues.
		bulk := sorted[:len(sorted)-v.rows/2]
		least = dominance * floats.Sum(bulk) / float64(v.rows)
		least = max(least, bulk[len(bulk)-1])
	}
	r.kept.columns = indicesWhere(v.cols, func(col int) bool { return v.variance[col] > least })
	r.kept.scale = pick(r.pooled, r.kept.columns)
	for _, col := range r.kept.columns {
		r.pooled[col] = 0
	}
	return r
}

// reduce sets factor, and returns the reduced view.
func (r *reduction) reduce(ctx context.Context, t *blas.Team) (*view, error) {
	v := r.original
	if slices.Max(r.pooled) > 0 {
		products, err := v.innerProducts(ctx, t, r.pooled, false)
		if err != nil {
			return nil, err
		}
		// The rows sum to zero, so the last is left out. The ridge dwarfs what other dependent rows need.
		r.factor = lenientFactor(t, products.RowRange(0, v.rows-1).ColRange(0, v.rows-1), dense.Epsilon)
		if r.factor.Empty() {
			return nil, fmt.Errorf("%w in the inner products of the rows of %s", ErrRange, v.name)
		}
	}
	const height = 64
	pooled := r.factor.Rows
	z, row := block.New[float64](v.rows, pooled+len(r.kept.columns)), make([]float64, v.cols)
	t.Run((pooled+height-1)/height, func(task, _ int) {
		lo, hi := task*height, min((task+1)*height, pooled)
		z.RowRange(lo, hi).ColRange(0, hi).TransposeFrom(r.factor.RowRange(0, hi).ColRange(lo, hi))
		for i := lo; i < hi; i++ {
			clear(z.Row(i)[i+1 : hi])
			z.Set(pooled, i, -floats.Sum(r.factor.Row(i)[i:]))
		}
	})
	for i := 0; i < v.rows && r.kept.columns != nil; i++ {
		v.fillRow(row, i)
		for at, col := range r.kept.columns {
			z.Set(i, pooled+at, (row[col]-v.offset[col])*r.kept.scale[at])
		}
	}
	return plainView(v.name, z), nil
}

// innerProducts returns the upper triangle of those of the centred, scaled rows.
// With single it may multiply in float32.
func (v *view) innerProducts(ctx context.Context, t *blas.Team, scale []float64, single bool) (block.Vectors, error) {
	if v.rows > mostSampleRows {
		return block.Vectors{}, fmt.Errorf("%w: sample space is limited to %d rows, and the views have %d; give k for an iterative method", ErrTooLarge, mostSampleRows, v.rows)
	}
	sum := block.New[float64](v.rows, v.rows)
	var err error
	switch {
	case v.isSparse():
		err = sparseRowProducts(ctx, t, sum, v.sparse, scale)
	case single && v.cols > v.rows:
		err = gram(ctx, t, sum, v.cols, rowProducts[float32](v, scale))
	default:
		err = gram(ctx, t, sum, v.cols, rowProducts[float64](v, scale))
	}
	*v.sweeps++
	centre(t, sum)
	return sum, err
}

func sparseRowProducts(ctx context.Context, t *blas.Team, sum block.Vectors, z kernels.Sparse[float64], scale []float64) error {
	rows, cols := z.Dims()
	columns, density := spblas.Transpose(z), float64(len(z.Values)+1)/float64(rows*cols)
	for col, s := range scale {
		_, values := columns.Row(col)
		floats.Scale(s, values)
	}
	if pairCost*density >= stripCost {
		return gram(ctx, t, sum, cols, func() accumulator {
			return (&sparseGram{entries: (&view{sparse: columns}).entries, density: density}).add
		})
	}
	t.Run(rows, func(i, _ int) {
		js, values := z.Row(i)
		factors := mapped(js, func(col int32) float64 { return scale[col] })
		floats.Mul(factors, values)
		addRows(sum.Row(i), columns, js, factors, i)
	})
	return nil
}

func rowProducts[T block.Float](v *view, scale []float64) func() accumulator {
	mean := floats.AddTo(make([]float64, v.cols), v.shift, v.offset)
	return func() accumulator {
		return (&denseGram[T]{scale: scale, column: func(dst []float64, i, left int) {
			subtract(dst, v.dense.Row(i)[left:][:len(dst)], mean[left:])
		}}).add
	}
}

// centre turns the upper triangle of the inner products of rows into that of the centred rows.
func centre(t *blas.Team, k block.Vectors) {
	means := symmetricProduct(t, k, columnOf(dense.Repeat(1/float64(k.Rows), k.Rows))).Data[:k.Rows]
	grand := floats.Sum(means) / float64(k.Rows)
	t.Run(k.Rows, func(i, _ int) {
		row, own := k.Row(i)[i:], means[i]-grand
		for j, mean := range means[i:] {
			row[j] -= mean + own
		}
	})
}

// lift turns weights of the reduced view into those of the original.
func (r *reduction) lift(t *blas.Team, w block.Vectors) block.Vectors {
	v, pooled := r.original, r.factor.Rows
	weights := r.kept.spread(w.RowRange(pooled, w.Rows), v.cols)
	if pooled > 0 {
		alpha := block.New[float64](v.rows, w.Cols)
		alpha.RowRange(0, pooled).CopyFrom(w.RowRange(0, pooled))
		blas.SolveUpper(t, r.factor, alpha.RowRange(0, pooled))
		t.Combine(weights, mapped(r.pooled, square), v.covariances(t, alpha), dense.Repeat(float64(v.rows), w.Cols), weights, nil)
	}
	return weights
}
