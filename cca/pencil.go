package cca

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/kernels"
)

// pencil is the pair A = [0 Cxy; Cyx 0] and B = diag(Cxx, Cyy) + ridge, for the
// scaled columns, known by passes over the data. One pass gives both products,
// so the second operator to ask for them gets them free.
type pencil struct {
	products multiplier
	data     views
	// scale and ridges have an element for each column of X and then of Y.
	scale, ridges, diagonal []float64
	weights                 block.Vectors // the scaled block that images belongs to
}

func newPencil(data views, reg regularization) *pencil {
	p := &pencil{products: multiplier{views: data[:]}, data: data}
	for which, v := range data {
		for col, s := range scales(v.variance, reg.unit) {
			ridge := reg.ridge.of(which)
			if s == 0 {
				ridge = cmp.Or(ridge, 1) // keeps B definite
			}
			p.scale, p.ridges, p.diagonal = append(p.scale, s), append(p.ridges, ridge), append(p.diagonal, s*s*v.variance[col]+ridge)
		}
	}
	return p
}

// span returns the rows of the pencil that belong to a view.
func (p *pencil) span(which int) (lo, hi int) {
	if which == 0 {
		return 0, p.data[0].cols
	}
	return p.data[0].cols, len(p.scale)
}

func split[T block.Float](p *pencil, x block.Matrix[T]) [2]block.Matrix[T] {
	return [2]block.Matrix[T]{x.RowRange(p.span(0)), x.RowRange(p.span(1))}
}

func (p *pencil) imagesOf(t *blas.Team, x block.Vectors) []block.Vectors {
	if !p.holds(t, x) {
		p.weights = p.weights.Reshape(x.Rows, x.Cols)
		blas.Scale(t, p.weights, p.scale, x, nil)
		weights := split(p, p.weights)
		p.products.apply(t, weights[:]...)
		p.data.countPasses(1)
	}
	return p.products.images
}

// holds reports whether the images are those of x.
func (p *pencil) holds(t *blas.Team, x block.Vectors) bool {
	var differs atomic.Bool
	differs.Store(x.Cols != p.weights.Cols)
	t.Rows(x.Rows, 2*x.Cols, func(tile blas.Tile) {
		for i := tile.Lo; i < tile.Hi && !differs.Load(); i++ {
			if !slices.EqualFunc(x.Row(i), p.weights.Row(i), func(value, weight float64) bool { return value*p.scale[i] == weight }) {
				differs.Store(true)
			}
		}
	})
	return !differs.Load()
}

// regularize sets dst to the scaled image plus the ridge times x, for the rows of a view.
func (p *pencil) regularize(t *blas.Team, which int, dst, image, x block.Vectors) {
	lo, _ := p.span(which)
	t.Rows(dst.Rows, 3*dst.Cols, func(tile blas.Tile) {
		out := tile.Of(dst)
		kernels.Scale(out, tile.Weights(p.scale[lo:]), tile.Of(image), nil)
		kernels.Combine(out, tile.Weights(p.ridges[lo:]), tile.Of(x), nil, out, nil)
	})
}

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

func (p *pencil) a() operator {
	return operator{diagonal: make([]float64, len(p.scale)), apply: func(t *blas.Team, dst, x block.Vectors) {
		for which, image := range p.imagesOf(t, x) {
			lo, hi := p.span(which)
			blas.Scale(t, dst.RowRange(lo, hi), p.scale[lo:hi], image.ColRange((1-which)*x.Cols, (2-which)*x.Cols), nil)
		}
	}}
}

func (p *pencil) b() operator {
	return operator{diagonal: p.diagonal, definite: true, apply: func(t *blas.Team, dst, x block.Vectors) {
		for which, image := range p.imagesOf(t, x) {
			p.regularize(t, which, split(p, dst)[which], image.ColRange(which*x.Cols, (which+1)*x.Cols), split(p, x)[which])
		}
	}}
}

// covariance returns one view's block of B.
func (p *pencil) covariance(which int) operator {
	lo, hi := p.span(which)
	m := &multiplier{views: p.data[which : which+1]}
	return operator{diagonal: p.diagonal[lo:hi], definite: true, apply: func(t *blas.Team, dst, x block.Vectors) {
		blas.Scale(t, dst, p.scale[lo:hi], x, nil)
		p.regularize(t, which, dst, m.apply(t, dst)[0], x)
		*p.data[which].sweeps++
	}}
}
