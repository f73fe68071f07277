package cca

import (
	"context"
	"slices"
	"unsafe"

	"gonum.org/v1/gonum/floats"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/kernels"
)

// accumulator adds ZᵀZ, for rows lo to hi-1 of a matrix Z that it reads piece by
// piece, to the upper triangle of sum. It may change the rest of sum.
type accumulator func(t *blas.Team, sum block.Vectors, lo, hi int)

const (
	chunkRows = 4096
	// mostPrivateOrder is the order of a sum up to which each thread has its own.
	mostPrivateOrder = 1024
)

// gram adds ZᵀZ to sum, in an order that the shapes alone decide.
func gram(ctx context.Context, t *blas.Team, sum block.Vectors, rows int, newAccumulator func() accumulator) error {
	chunks := (rows + chunkRows - 1) / chunkRows
	if sum.Rows > mostPrivateOrder || chunks == 1 {
		add := newAccumulator()
		for lo := 0; lo < rows && ctx.Err() == nil; lo += 2 * chunkRows {
			add(t, sum, lo, min(lo+2*chunkRows, rows))
		}
		return context.Cause(ctx)
	}
	chunks = max(chunks/(1+sum.Rows/512), 1) // adding up large sums costs more
	chunks += chunks % 2
	adders, partials := make([]accumulator, t.Threads()), make([]block.Vectors, t.Threads())
	for first := 0; first < chunks && ctx.Err() == nil; first += len(adders) {
		wave := min(len(adders), chunks-first)
		t.Run(wave, func(w, _ int) {
			if adders[w] == nil {
				adders[w], partials[w] = newAccumulator(), block.New[float64](sum.Rows, sum.Cols)
			}
			adders[w](nil, partials[w], (first+w)*rows/chunks, (first+w+1)*rows/chunks)
		})
		t.Run(sum.Rows, func(i, _ int) {
			for _, partial := range partials[:wave] {
				floats.Add(sum.Row(i)[i:], partial.Row(i)[i:])
				clear(partial.Row(i)[i:])
			}
		})
	}
	return context.Cause(ctx)
}

func addTo[T block.Float](dst, src []T) {
	dst = dst[:len(src)]
	for j, value := range src {
		dst[j] += value
	}
}

// denseGram packs a panel of Z into strips of three registers, once, and then
// multiplies each pair of strips in T's precision.
type denseGram[T block.Float] struct {
	// Either row fills dst with row i of Z, or column with column j from row top
	// on, before the rows are multiplied by scale.
	row    func(dst []T, i int)
	column func(dst []float64, j, top int)
	scale  []float64

	panel   block.Matrix[T] // the strips, one below the other
	depth   int
	blank   []bool // strips that hold only zeros
	workers []denseWorker[T]
}

type denseWorker[T block.Float] struct {
	lines, tile block.Matrix[T]
	wide        block.Vectors
}

// A task sums a tile of tileSide² in a buffer, from stripDepth rows of its strips at a
// time, which fits the second-level cache.
const (
	stripBytes = 192
	stripDepth = 192
	tileSide   = 192
)

// panelDepth grows with the sum, which is touched once a panel.
func panelDepth(order int) int {
	const orderPerStrip, mostStrips = 256, 6
	return stripDepth * min(1+order/orderPerStrip, mostStrips)
}

func (g *denseGram[T]) width() int { return stripBytes / int(unsafe.Sizeof(T(0))) }

func (g *denseGram[T]) strip(s, order int) block.Matrix[T] {
	return g.panel.RowRange(s*g.depth, (s+1)*g.depth).ColRange(0, min(g.width(), order-s*g.width()))
}

func (g *denseGram[T]) add(t *blas.Team, sum block.Vectors, lo, hi int) {
	order, tiles := sum.Cols, (sum.Cols+tileSide-1)/tileSide
	count, deepest := (order+g.width()-1)/g.width(), panelDepth(order)
	if g.workers == nil {
		g.blank, g.workers = make([]bool, count), make([]denseWorker[T], t.Threads())
	}
	panels := (hi - lo + deepest - 1) / deepest
	for p := range panels {
		top := lo + p*(hi-lo)/panels
		g.depth = lo + (p+1)*(hi-lo)/panels - top
		g.panel = g.panel.Reshape(count*min(deepest, hi-lo), g.width())
		if g.row != nil {
			t.Run((g.depth+15)/16, func(task, worker int) { g.packRows(worker, top, 16*task, min(16*task+16, g.depth), order) })
		}
		t.Run(count, func(s, worker int) {
			strip := g.strip(s, order)
			if g.column != nil {
				g.packColumns(worker, strip, top, s*g.width())
			}
			g.blank[s] = !slices.ContainsFunc(strip.Data[:g.depth*strip.Stride], func(v T) bool { return v != 0 })
		})
		t.Run(tiles*tiles, func(task, worker int) {
			if i, j := task%tiles, task/tiles; i <= j {
				g.addTile(worker, sum, i*tileSide, j*tileSide)
			}
		})
	}
}

func (g *denseGram[T]) packRows(worker, top, lo, hi, order int) {
	w, width := &g.workers[worker], g.width()
	w.lines = w.lines.Reshape(1, order)
	for i := lo; i < hi; i++ {
		line := w.lines.Row(0)
		g.row(line, top+i)
		for at := i * width; len(line) > 0; at += g.depth * width {
			line = line[copy(g.panel.Data[at:at+width], line):]
		}
	}
}

func (g *denseGram[T]) packColumns(worker int, strip block.Matrix[T], top, left int) {
	const lines = 8
	w := &g.workers[worker]
	w.lines, w.wide = w.lines.Reshape(lines, strip.Rows), w.wide.Reshape(lines, strip.Rows)
	for first := 0; first < strip.Cols; first += lines {
		for j := range min(lines, strip.Cols-first) {
			g.column(w.wide.Row(j), left+first+j, top)
		}
		kernels.Scale(w.lines, nil, w.wide, g.scale[top:])
		a, b, c, d := w.lines.Row(0), w.lines.Row(1), w.lines.Row(2), w.lines.Row(3)
		e, f, h, k := w.lines.Row(4), w.lines.Row(5), w.lines.Row(6), w.lines.Row(7)
		for i := range a { // a last strip has room for the spare lines
			out := (*[lines]T)(strip.Data[i*strip.Stride+first:])
			out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = a[i], b[i], c[i], d[i], e[i], f[i], h[i], k[i]
		}
	}
}

// addTile adds the panel's share of the tile whose corner is at top and left.
func (g *denseGram[T]) addTile(worker int, sum block.Vectors, top, left int) {
	w, width, order := &g.workers[worker], g.width(), sum.Cols
	w.tile = w.tile.Reshape(min(tileSide, order-top), min(tileSide, order-left))
	touched := false
	for lo := 0; lo < g.depth; lo += stripDepth {
		hi := min(lo+stripDepth, g.depth)
		for j := 0; j < w.tile.Cols; j += width {
			for i := 0; i < w.tile.Rows && top+i <= left+j; i += width {
				if g.blank[(top+i)/width] || g.blank[(left+j)/width] {
					continue
				}
				if !touched {
					w.tile.Zero()
					touched = true
				}
				a, b := g.strip((top+i)/width, order).RowRange(lo, hi), g.strip((left+j)/width, order).RowRange(lo, hi)
				blas.Mul(nil, w.tile.RowRange(i, i+a.Cols).ColRange(j, j+b.Cols), 1, a, b, blas.TransA|blas.Add)
			}
		}
	}
	for lo := 0; lo < w.tile.Rows && touched; lo += 16 {
		rows := w.tile.RowRange(lo, min(lo+16, w.tile.Rows))
		w.wide = w.wide.Reshape(rows.Rows, rows.Cols)
		kernels.Scale(w.wide, nil, rows, nil)
		for i := range rows.Rows {
			floats.Add(sum.Row(top + lo + i)[left:left+rows.Cols], w.wide.Row(i))
		}
	}
}
