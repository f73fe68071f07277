package blas

import (
	"slices"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/kernels"
)

// Gram sets g to xᵀ·y, for tall blocks x and y.
func (t *Team) Gram(g, x, y block.Vectors) {
	if bothVectors(x, y) {
		g.Data[0] = t.dot(x, y)
		return
	}
	fold := foldFactor(x, y)
	folded := block.New[float64](fold*x.Cols, fold*y.Cols)
	inner := t.forTasks()
	t.Sum(folded.Data, x.Rows, x.Cols+y.Cols, func(partial []float64, p Tile) {
		sum := block.Vectors{Rows: folded.Rows, Cols: folded.Cols, Stride: folded.Stride, Data: partial}
		Mul(inner, sum, 1, foldRows(&x, p, fold), foldRows(&y, p, fold), TransA|Add)
		if rest := p.rest(fold); rest.Lo < rest.Hi {
			Mul(inner, diagonalBlock(sum, 0, g), 1, rest.Of(x), rest.Of(y), TransA|Add)
		}
	})
	g.Zero()
	for f := range fold {
		kernels.Combine(g, nil, g, nil, diagonalBlock(folded, f, g), nil)
	}
}

// vectorFold is the width of the rows into which a single vector is folded, so
// that the column kernels fill their registers.
const vectorFold = 32

func bothVectors(x, y block.Vectors) bool {
	return x.Cols == 1 && y.Cols == 1 && x.Stride == 1 && y.Stride == 1
}

func (t *Team) dot(x, y block.Vectors) (total float64) {
	sums := make([]float64, vectorFold)
	t.Sum(sums, x.Rows, 1, func(partial []float64, p Tile) {
		kernels.Dots(partial, nil, foldRows(&x, p, vectorFold), foldRows(&y, p, vectorFold))
		rest := p.rest(vectorFold)
		kernels.Dots(partial, nil, rest.Of(x), rest.Of(y))
	})
	for _, sum := range sums {
		total += sum
	}
	return total
}

// updateVector sets dst to factor·x, or adds that to dst.
func (t *Team) updateVector(dst block.Vectors, factor float64, x block.Vectors, add bool) {
	factors := slices.Repeat([]float64{factor}, vectorFold)
	apply := func(dst, x block.Vectors) {
		if add {
			kernels.Combine(dst, nil, x, factors, dst, nil)
		} else {
			kernels.Scale(dst, nil, x, factors)
		}
	}
	t.Rows(x.Rows, 1, func(p Tile) {
		apply(foldRows(&dst, p, vectorFold), foldRows(&x, p, vectorFold))
		rest := p.rest(vectorFold)
		apply(rest.Of(dst), rest.Of(x))
	})
}

// Update sets dst to alpha·x·c, or adds that to dst, for tall blocks dst and x.
// dst may share columns with x.
func (t *Team) Update(dst block.Vectors, alpha float64, x, c block.Vectors, add bool) {
	if bothVectors(dst, x) {
		t.updateVector(dst, alpha*c.Data[0], x, add)
		return
	}
	fold, folded := foldFactor(dst, x), c
	if fold > 1 {
		folded = block.New[float64](fold*c.Rows, fold*c.Cols)
		for f := range fold {
			diagonalBlock(folded, f, c).CopyFrom(c)
		}
	}
	var op Op
	if add {
		op = Add
	}
	aliased := sameArray(dst.Data, x.Data)
	inner := t.forTasks()
	t.Rows(x.Rows, dst.Cols+x.Cols, func(p Tile) {
		in, from := &x, p
		if aliased {
			saved := t.Scratch(p, 0, x.Cols)
			saved.CopyFrom(p.Of(x))
			in, from = &saved, Tile{Hi: saved.Rows}
		}
		Mul(inner, foldRows(&dst, p, fold), alpha, foldRows(in, from, fold), folded, op)
		if rest := p.rest(fold); rest.Lo < rest.Hi {
			Mul(inner, rest.Of(dst), alpha, from.rest(fold).Of(*in), c, op)
		}
	})
}

func sameArray(a, b []float64) bool {
	return cap(a) > 0 && cap(b) > 0 && &a[:cap(a)][cap(a)-1] == &b[:cap(b)][cap(b)-1]
}

// foldFactor returns how many rows of two narrow, unpadded blocks fit in one
// vector register. Taking them as one row fills the register; the small matrix
// then becomes block diagonal.
func foldFactor(x, y block.Vectors) int {
	width := max(x.Cols, y.Cols)
	if x.Stride != x.Cols || y.Stride != y.Cols || x.Cols == 3 {
		return 1
	}
	return max(kernels.Lanes()/2/max(width, 1), 1)
}

// foldRows returns the tile's rows of m, fold of them to a row, without the rest.
func foldRows(m *block.Vectors, p Tile, fold int) block.Vectors {
	return block.Vectors{Rows: (p.Hi - p.Lo) / fold, Cols: m.Cols * fold, Stride: m.Stride * fold, Data: m.Data[min(p.Lo*m.Stride, len(m.Data)):]}
}

// rest returns the last rows of the tile, which folding leaves over.
func (p Tile) rest(fold int) Tile { return Tile{p.Hi - (p.Hi-p.Lo)%fold, p.Hi, p.Worker} }

func diagonalBlock(m block.Vectors, index int, shape block.Vectors) block.Vectors {
	return m.RowRange(index*shape.Rows, (index+1)*shape.Rows).ColRange(index*shape.Cols, (index+1)*shape.Cols)
}

// Dots sets sums to the diagonal of xᵀ·diag(w)·y. A nil w stands for ones.
func (t *Team) Dots(sums, w []float64, x, y block.Vectors) {
	t.Sum(sums[:x.Cols], x.Rows, 2*x.Cols, func(partial []float64, p Tile) {
		kernels.Dots(partial, p.Weights(w), p.Of(x), p.Of(y))
	})
}

// Combine is kernels.Combine on the team: dst = diag(w)·x·diag(a) + y·diag(b).
func (t *Team) Combine(dst block.Vectors, w []float64, x block.Vectors, a []float64, y block.Vectors, b []float64) {
	t.Rows(dst.Rows, 3*dst.Cols, func(p Tile) { kernels.Combine(p.Of(dst), p.Weights(w), p.Of(x), a, p.Of(y), b) })
}

// Scale is kernels.Scale on a team: dst = diag(w)·x·diag(a), in dst's precision.
func Scale[D, S block.Float](t *Team, dst block.Matrix[D], w []float64, x block.Matrix[S], a []float64) {
	t.Rows(dst.Rows, 2*dst.Cols, func(p Tile) {
		kernels.Scale(dst.RowRange(p.Lo, p.Hi), p.Weights(w), x.RowRange(p.Lo, p.Hi), a)
	})
}
