package cholesky

import (
	"math"
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/kernels"
)

const factorChunk = 384 // columns of a panel that are updated together

// accumulate sets panel k to the matrix's rows less the updates of its sources.
func (f *factoring) accumulate(t *blas.Team, k int32, worker int) {
	p, own := &f.panels[k], &f.scratch[worker]
	width, length := int(p.width), int(p.width+p.tailLen)
	if own.column == nil {
		own.column = make([]int32, len(f.original))
	}
	for i := range p.width {
		own.column[p.first+i] = i
	}
	for i, j := range f.tail(p) {
		own.column[j] = int32(width + i)
	}
	chunks := (length + factorChunk - 1) / factorChunk
	if t != nil && length > mostWidth {
		chunks = (chunks + 3) &^ 3
	}
	if chunks == 1 {
		f.assemble(p, own.column, 0, width)
		f.update(k, own.column, 0, length, own)
	} else {
		t.Run(4, func(i, _ int) { f.assemble(p, own.column, width*i/4, width*(i+1)/4) })
		edge := func(i int) int { return min((length*i/chunks+7)&^7, length) }
		t.Run(chunks, func(i, w int) { f.update(k, own.column, edge(i), edge(i+1), &f.scratch[worker+w]) })
	}
}

// prefetch touches the matrix's rows for rows lo to hi-1 of the factor. They lie
// far apart, and in this short loop their cache misses overlap.
//
//go:noinline
func (f *factoring) prefetch(lo, hi int) (sum float64) {
	start, index := f.matrix.Indices()
	for _, i := range f.original[lo:hi] {
		if first, last := start[i], start[i+1]-1; first <= last {
			sum += f.matrix.Values[first] + f.matrix.Values[last] + float64(index[first]+index[last])
		}
	}
	return sum
}

// assemble sets rows lo to hi-1 of a panel to those of the matrix.
func (f *factoring) assemble(p *panel, column []int32, lo, hi int) {
	stored, stride, position := f.stored(p), p.stride(), f.position
	clear(stored[lo*stride : hi*stride])
	for i := lo; i < hi; i++ {
		row, own := stored[i*stride:][:stride], p.first+int32(i)
		cols, values := f.matrix.Row(int(f.original[own]))
		for at, j := range cols {
			j = position[j]
			upper := (own - j - 1) >> 31 // a mask, since a branch would be unpredictable
			row[column[j]&upper] += math.Float64frombits(math.Float64bits(values[at]) & uint64(upper))
		}
	}
}

// update subtracts the sources' products from columns lo to hi-1 of panel k.
func (f *factoring) update(k int32, column []int32, lo, hi int, own *scratch) {
	p := &f.panels[k]
	whole := f.columns(p, 0, int(p.width+p.tailLen))
	find := func(tail []int32, at int) int {
		i, _ := slices.BinarySearchFunc(tail, int32(at), func(j, at int32) int { return int(column[j] - at) })
		return i
	}
	for _, s := range f.sources[f.sourcesAt[k]:f.sourcesAt[k+1]] {
		from := &f.panels[s.panel]
		tail, start := f.tail(from)[s.lo:], int(from.width+s.lo)
		left, right := 0, len(tail)
		if hi-lo < whole.Cols {
			if left, right = find(tail, lo), find(tail, hi); left == right || f.stopped() {
				continue
			}
		}
		rows := tail[:min(int(s.hi-s.lo), right)]
		a, b := f.columns(from, start, start+len(rows)), f.columns(from, start+left, start+right)
		if signs := f.signs[s.panel]; signs != nil {
			signed := shape(&own.a, a.Rows, a.Cols)
			kernels.Scale(signed, signs, a, nil)
			a = signed
		}
		subtract(whole, a, b, rows, tail[left:right], column, own)
	}
}

// subtract takes aᵀ·b from those rows and columns of a panel.
func subtract(dst, a, b block.Vectors, rows, cols, column []int32, own *scratch) {
	const leastPacked, band = 32, 48
	if a.Cols >= leastPacked && a.Rows >= leastPacked {
		packed := shape(&own.b, b.Rows, b.Cols)
		packed.CopyFrom(b)
		b = packed
	}
	top, left := int(column[rows[0]]), int(column[cols[0]])
	if int(column[rows[len(rows)-1]])-top < len(rows) && int(column[cols[len(cols)-1]])-left < len(cols) {
		kernels.MulTrans(dst.RowRange(top, top+len(rows)).ColRange(left, left+len(cols)), -1, a, b, true)
		return
	}
	places := own.places[:0]
	for _, j := range cols {
		places = append(places, column[j])
	}
	own.places = places
	for lo := 0; lo < len(rows); lo += band {
		hi := min(lo+band, len(rows))
		product := shape(&own.c, hi-lo, len(cols))
		kernels.MulTrans(product, 1, a.ColRange(lo, hi), b, false)
		for i, row := range rows[lo:hi] {
			scatter(dst.Data[int(column[row])*dst.Stride:], places, product.Data[i*product.Stride:])
		}
	}
}

//go:noinline
func scatter(dst []float64, places []int32, values []float64) {
	values = values[:len(places)]
	for j, at := range places {
		dst[at] -= values[j]
	}
}
