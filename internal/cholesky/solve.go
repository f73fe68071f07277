package cholesky

import (
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/memory"
	"github.com/geneig/geneig/kernels"
)

const (
	leastSplit = 192 // columns of a tail that repay two threads
	solveChunk = 512 // columns of a tail that are handled together
	solveDepth = 32  // rows of a panel that stream from memory together
)

// solving is a factor with the workspace of one solve.
type solving struct {
	*Factor
	work, sums block.Vectors
	scratch    []scratch // by worker
}

// solve sets dst, which may be x, to A⁻¹·x.
func (f *solving) solve(t *blas.Team, dst, x block.Vectors) {
	f.scratch = append(f.scratch, make([]scratch, max(t.Threads()-len(f.scratch), 0))...)
	rows, stride := f.Size()+f.spareRows, padded(x.Cols)
	if len(f.work.Data) < rows*stride {
		f.work.Data = memory.Make[float64](rows * stride)
	}
	f.work.Rows, f.work.Cols, f.work.Stride = rows, x.Cols, stride

	f.eachSubtree(t, func(i, worker int) { f.forwardSubtree(i, worker, x) })
	for _, k := range f.top {
		f.load(x, int(f.panels[k].first), int(f.panels[k].first+f.panels[k].width))
	}
	for _, s := range f.subtrees {
		addRows(f.work, s.outer, f.work.RowRange(s.spareAt, s.spareAt+len(s.outer)))
	}
	for _, k := range f.top {
		f.forward(t, k, 0)
	}
	for _, k := range slices.Backward(f.top) {
		f.backward(t, k, 0)
	}
	for _, k := range f.top {
		f.unload(dst, int(f.panels[k].first), int(f.panels[k].first+f.panels[k].width))
	}
	f.eachSubtree(t, func(i, worker int) { f.backwardSubtree(i, worker, dst) })
}

func (f *solving) forwardSubtree(i, worker int, x block.Vectors) {
	s := &f.subtrees[i]
	f.load(x, s.first, s.end)
	if thin := f.thin[i]; thin != nil {
		thin.forward(s, f.work)
		return
	}
	f.work.RowRange(s.spareAt, s.spareAt+len(s.outer)).Zero()
	for k := s.lo; k < s.hi; k++ {
		f.forward(nil, k, worker)
	}
}

func (f *solving) backwardSubtree(i, worker int, dst block.Vectors) {
	s := &f.subtrees[i]
	if thin := f.thin[i]; thin != nil {
		thin.backward(s, f.work, dst, f.original, &f.scratch[worker])
		return
	}
	for k := s.hi - 1; k >= s.lo; k-- {
		f.backward(nil, k, worker)
	}
	f.unload(dst, s.first, s.end)
}

// load fills rows lo to hi-1 of the workspace from x, and unload copies them out.
func (f *solving) load(x block.Vectors, lo, hi int) {
	kernels.SparseMul(f.work.RowRange(lo, hi), 1, f.permutation.RowRange(lo, hi), x, kernels.Addends[float64]{})
}

func (f *solving) unload(dst block.Vectors, lo, hi int) {
	scatterRows(dst, f.original[lo:hi], f.work.Data, lo*f.work.Stride, f.work.Stride)
}

func gatherRows(dst, src block.Vectors, rows []int32) {
	for i, row := range rows {
		copy(dst.Data[i*dst.Stride:][:src.Cols], src.Data[int(row)*src.Stride:])
	}
}

// scatterRows sets those rows of dst from src[at:], src[at+step:] and so on.
func scatterRows(dst block.Vectors, rows []int32, src []float64, at, step int) {
	for _, row := range rows {
		copy(dst.Data[int(row)*dst.Stride:][:dst.Cols], src[at:])
		at += step
	}
}

// addRows adds src to those rows of dst. Both are padded to eights.
func addRows(dst block.Vectors, rows []int32, src block.Vectors) {
	for i, row := range rows {
		to, from := dst.Data[int(row)*dst.Stride:][:dst.Stride], src.Data[i*src.Stride:][:dst.Stride]
		for j := 0; j+8 <= len(to); j += 8 {
			d, s := (*[8]float64)(to[j:j+8]), (*[8]float64)(from[j:j+8])
			d[0], d[1], d[2], d[3] = d[0]+s[0], d[1]+s[1], d[2]+s[2], d[3]+s[3]
			d[4], d[5], d[6], d[7] = d[4]+s[4], d[5]+s[5], d[6]+s[6], d[7]+s[7]
		}
	}
}

// chunks returns the number of pieces of a panel's tail: one, or an even number.
func (p *panel) chunks() int {
	if p.tailLen <= leastSplit {
		return 1
	}
	return int((p.tailLen+solveChunk-1)/solveChunk+1) &^ 1
}

func (p *panel) chunk(i, chunks int) (lo, hi int) {
	return int(p.tailLen) * i / chunks, int(p.tailLen) * (i + 1) / chunks
}

// forward sets a panel's rows x to y = R₁⁻ᵀ·x, and takes R₂ᵀ·y from its tail's.
func (f *solving) forward(t *blas.Team, k int32, worker int) {
	p, own := &f.panels[k], &f.scratch[worker]
	width := int(p.width)
	x, y := f.work.RowRange(int(p.first), int(p.first)+width), shape(&own.a, width, f.work.Cols)
	kernels.Mul(y, 1, f.columns(p, 0, width), x, false)
	x.CopyFrom(y)
	if signs := f.signs[k]; signs != nil {
		kernels.Scale(y, signs, y, nil)
	}
	if chunks := p.chunks(); chunks == 1 {
		f.push(p, 0, int(p.tailLen), y, own)
	} else {
		t.Run(chunks, func(i, w int) {
			lo, hi := p.chunk(i, chunks)
			f.push(p, lo, hi, y, &f.scratch[worker+w])
		})
	}
}

func (f *solving) push(p *panel, lo, hi int, y block.Vectors, own *scratch) {
	product, part := shape(&own.b, hi-lo, y.Cols), f.columns(p, int(p.width)+lo, int(p.width)+hi)
	for top := 0; top < y.Rows; top += solveDepth {
		bottom := min(top+solveDepth, y.Rows)
		kernels.MulTrans(product, -1, part.RowRange(top, bottom), y.RowRange(top, bottom), top > 0)
	}
	addRows(f.work, f.slots[p.tailAt+lo:p.tailAt+hi], product)
}

// backward sets a panel's rows y to R₁⁻¹·(S·y − R₂·x), where x is its tail's
// rows.
func (f *solving) backward(t *blas.Team, k int32, worker int) {
	p, own := &f.panels[k], &f.scratch[worker]
	width := int(p.width)
	y := f.work.RowRange(int(p.first), int(p.first)+width)
	sum := shape(&own.a, width, y.Cols)
	sum.CopyFrom(y)
	if chunks := p.chunks(); chunks == 1 || t == nil {
		for i := range chunks {
			lo, hi := p.chunk(i, chunks)
			f.pull(p, lo, hi, sum, true, own)
		}
	} else {
		f.pullShared(t, p, sum)
	}
	if signs := f.signs[k]; signs != nil {
		kernels.Scale(sum, signs, sum, nil)
	}
	kernels.MulTrans(y, 1, f.columns(p, 0, width), sum, false)
}

func (f *solving) pull(p *panel, lo, hi int, sum block.Vectors, add bool, own *scratch) {
	x := shape(&own.b, hi-lo, sum.Cols)
	gatherRows(x, f.work, f.tail(p)[lo:hi])
	kernels.Mul(sum, -1, f.columns(p, int(p.width)+lo, int(p.width)+hi), x, add)
}

// pullShared adds the chunks' products in order, as a lone thread does.
func (f *solving) pullShared(t *blas.Team, p *panel, sum block.Vectors) {
	chunks := p.chunks()
	sums := shape(&f.sums, chunks*sum.Rows, sum.Cols)
	share := func(i int) block.Vectors { return sums.RowRange(i*sum.Rows, (i+1)*sum.Rows) }
	t.Run(chunks, func(i, worker int) {
		lo, hi := p.chunk(i, chunks)
		f.pull(p, lo, hi, share(i), false, &f.scratch[worker])
	})
	for i := range chunks {
		kernels.Combine(sum, nil, sum, nil, share(i), nil)
	}
}
