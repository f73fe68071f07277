// Package basis holds the tall blocks that the methods search in: their products
// and projections, constraints, orthonormalization, and the Rayleigh-Ritz step.
package basis

import (
	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/ranks"
	"github.com/geneig/geneig/kernels"
	"github.com/geneig/geneig/solver/internal/pencil"
)

// Block is a block v of a basis, with A·v and B·v where products are too costly
// to repeat. Elsewhere those layers have no Data, and each pass computes the
// rows that it needs while they are in cache.
type Block [3]block.Vectors

// The layers of a Block.
const (
	V = iota
	AV
	BV
)

// NewBlock returns a block of unspecified contents, with the layers that the pencil needs.
func NewBlock(p *pencil.Pencil, width int) Block { return withProducts(p, p.Workspace(width)) }

func withProducts(p *pencil.Pencil, v block.Vectors) Block {
	b, width := Block{v}, v.Cols
	for i, o := range [...]*pencil.Operand{p.A, p.B} {
		if !o.Cheap(width) {
			b[AV+i] = p.Workspace(width)
		}
	}
	return b
}

// Width returns the number of columns.
func (b Block) Width() int { return b[V].Cols }

func (b Block) each(change func(block.Vectors) block.Vectors) Block {
	for layer, m := range b {
		if m.Data != nil {
			b[layer] = change(m)
		}
	}
	return b
}

// Cols returns a view of columns lo to hi-1.
func (b Block) Cols(lo, hi int) Block {
	return b.each(func(m block.Vectors) block.Vectors { return m.ColRange(lo, hi) })
}

// Reshape returns a block of unspecified contents in the same storage.
func (b Block) Reshape(width int) Block {
	return b.each(func(m block.Vectors) block.Vectors { return m.Reshape(m.Rows, width) })
}

// TotalWidth returns the number of columns of the blocks side by side.
func TotalWidth(blocks []Block) (width int) {
	for _, b := range blocks {
		width += b.Width()
	}
	return width
}

// Multiply computes the products that b keeps.
func (b Block) Multiply(p *pencil.Pencil) {
	defer pencil.Time(&p.Work.Products)()
	switch t := p.Stoppable(b.Width()); {
	case b[AV].Data != nil && b[BV].Data != nil:
		p.ApplyBoth(t, b[AV], b[BV], b[V])
	case b[AV].Data != nil:
		p.A.ApplyOn(t, b[AV], b[V])
	case b[BV].Data != nil:
		p.B.ApplyOn(t, b[BV], b[V])
	}
}

// sumImages is Team.Sum with the tile's rows of [A·v, B·v] at hand. visit touches
// that many other values in a row. It fails if that was long, and was stopped.
func (b Block) sumImages(p *pencil.Pencil, sums []float64, others int, visit func(partial []float64, tile blas.Tile, images block.Vectors)) error {
	defer pencil.Time(&p.Work.Products)()
	width := b.Width()
	var halo *ranks.Halo
	for i, o := range [...]*pencil.Operand{p.A, p.B} {
		if b[AV+i].Data != nil {
			continue
		}
		o.Count(width)
		if !o.IsDiagonal {
			halo = o.Border.Halo
		}
	}
	var ghosts block.Vectors
	if halo != nil {
		ghosts = ranks.Fetch(halo, b[V], nil)
	}
	p.Team.Sum(sums, p.Rows, 3*width+others, func(partial []float64, tile blas.Tile) {
		if p.Stopped(width) != nil {
			return
		}
		images := p.Team.Scratch(tile, 0, 2*width)
		p.A.TileOfProduct(images.ColRange(0, width), tile, b[V], ghosts, b[AV])
		p.B.TileOfProduct(images.ColRange(width, 2*width), tile, b[V], ghosts, b[BV])
		visit(partial, tile, images)
	})
	return p.Stopped(width)
}

// AddOverlaps adds a tile's share of blocksᵀ·y to partial, which is laid out as g.
func AddOverlaps(g block.Vectors, partial []float64, tile blas.Tile, blocks []Block, y block.Vectors) {
	g.Data = partial
	for _, b := range blocks {
		blas.Mul(nil, g.RowRange(0, b.Width()), 1, tile.Of(b[V]), y, blas.TransA|blas.Add)
		g = g.RowRange(b.Width(), g.Rows)
	}
}

// Combine sets the blocks of dst, side by side, to those of src times c. They may
// overlap. It is stoppable by the width of dst's first block.
func Combine(p *pencil.Pencil, dst, src []Block, c block.Vectors) {
	defer pencil.Time(&p.Work.Update)()
	for layer, m := range dst[0] {
		if m.Data == nil {
			continue
		}
		p.Team.Rows(p.Rows, 2*c.Cols, func(tile blas.Tile) {
			if p.Stopped(dst[0].Width()) != nil {
				return
			}
			out, at, op := p.Team.Scratch(tile, 0, c.Cols), 0, blas.Op(0)
			for _, b := range src {
				blas.Mul(nil, out, 1, tile.Of(b[layer]), c.RowRange(at, at+b.Width()), op)
				at, op = at+b.Width(), blas.Add
			}
			at = 0
			for _, b := range dst {
				kernels.Scale(tile.Of(b[layer]), nil, out.ColRange(at, at+b.Width()), nil)
				at += b.Width()
			}
		})
	}
}

// Orthogonalize replaces the last of the blocks, W, by (W − U·overlap)·factor, where
// U is the others. It leaves the result in the first columns of W, and returns those.
func Orthogonalize(p *pencil.Pencil, blocks []Block, overlap, factor block.Vectors) Block {
	c, w := block.New[float64](overlap.Rows+factor.Rows, factor.Cols), blocks[len(blocks)-1].Cols(0, factor.Cols)
	blas.Mul(p.Team, c.RowRange(0, overlap.Rows), -1, overlap, factor, 0)
	c.RowRange(overlap.Rows, c.Rows).CopyFrom(factor)
	Combine(p, []Block{{w[V]}}, blocks, c)
	return w
}
