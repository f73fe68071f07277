package cca

import (
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/memory"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/kernels"
)

// sparseGram transposes a panel of Z, and multiplies that by dense strips of
// the panel. An entry in column j meets only the strips from j on, so the work
// is least when the fullest columns come last.
type sparseGram struct {
	// entries is like view.entries. density is the share of nonzeros to expect.
	entries func(i int, cols []int32, values []float64) int
	density float64

	// A panel's entries by rows (ends, cols, values) and by columns (starts, rows, moved).
	ends, starts  []int
	cols, rows    []int32
	values, moved []float64
	strips        []block.Vectors // one for each worker, all zero between uses
}

const (
	sparseStrip = 32
	// entriesPerColumn is what a panel should hold to hide the cost of a row of the sum.
	entriesPerColumn = 28
	mostPanelDepth   = 2048
)

// The costs of the two sparse products, in multiply-adds of the dense one: of an
// entry apart from its products, of one product in a strip, and of one pair.
const (
	entryCost = 200
	stripCost = 2.7
	pairCost  = 30
)

func (g *sparseGram) add(t *blas.Team, sum block.Vectors, lo, hi int) {
	depth := int(min(max(entriesPerColumn/g.density, 128), mostPanelDepth))
	if g.strips == nil {
		for range t.Threads() {
			g.strips = append(g.strips, block.New[float64](depth, sparseStrip))
		}
	}
	count, columns := (sum.Cols+sparseStrip-1)/sparseStrip, allIndices(sum.Cols)
	for top := lo; top < hi; top += depth {
		panel := g.transposedPanel(top, min(top+depth, hi), sum.Cols)
		t.Run(count, func(task, worker int) {
			left := (count - 1 - task) * sparseStrip
			right := min(left+sparseStrip, sum.Cols)
			addStrip(sum.RowRange(0, right).ColRange(left, right), panel, columns[left:right], g.strips[worker])
		})
	}
}

// addStrip adds to sum the products of the first rows of a transposed panel with
// some chosen ones. strip is workspace, and all zero before and after.
func addStrip[T block.Float](sum block.Matrix[T], panel kernels.Sparse[T], chosen []int, strip block.Matrix[T]) {
	_, height := panel.Dims()
	strip = strip.RowRange(0, height)
	for at, j := range chosen {
		rows, values := panel.Row(j)
		column := strip.Data[at:]
		for e, i := range rows {
			column[int(i)*strip.Stride] = values[e]
		}
	}
	kernels.SparseMul(sum, 1, panel.RowRange(0, sum.Rows), strip.ColRange(0, sum.Cols), kernels.Addends[T]{V: sum, VScale: 1})
	strip.Zero()
}

// transposedPanel is spblas.Transpose of some rows, in storage that it reuses.
func (g *sparseGram) transposedPanel(lo, hi, width int) kernels.Sparse[float64] {
	expected := int(1.2*g.density*float64((hi-lo)*width)) + width
	cols, values, ends := resized(g.cols, expected)[:0], resized(g.values, expected)[:0], g.ends[:0]
	for i := lo; i < hi; i++ {
		at := len(cols)
		cols, values = slices.Grow(cols, width), slices.Grow(values, width)
		end := at + g.entries(i, cols[at:at+width], values[at:at+width])
		cols, values, ends = cols[:end], values[:end], append(ends, end)
	}
	starts := append(g.starts[:0], make([]int, width+2)...)
	for _, j := range cols {
		starts[j+2]++
	}
	for j := range width {
		starts[j+2] += starts[j+1]
	}
	rows, moved := resized(g.rows, len(cols)), resized(g.moved, len(cols))
	next, from := starts[1:], 0
	for i, end := range ends {
		for at, j := range cols[from:end] {
			to := next[j]
			rows[to], moved[to], next[j] = int32(i), values[from+at], to+1
		}
		from = end
	}
	g.cols, g.values, g.ends, g.starts, g.rows, g.moved = cols, values, ends, starts, rows, moved
	return spblas.Assemble(hi-lo, starts[:width+1], rows, moved)
}

// resized returns n elements of unspecified contents, in the storage of v if they fit.
func resized[T int32 | float64](v []T, n int) []T {
	if cap(v) < n {
		v = memory.Make[T](n + n/8)
	}
	return v[:n]
}
