package cholesky

import (
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/kernels"
)

// thinFactor holds a subtree of small panels as sparse rows, which solve faster
// than a call for each panel would. With R = D·U and U of unit diagonal, the
// steps are y = U⁻ᵀ·x and x = U⁻¹·D⁻²·y. The sparse kernel runs from the first
// row on, so the second step works on a reversed copy of the rows.
type thinFactor struct {
	lower   kernels.Sparse[float64] // Uᵀ − I: the subtree's rows, then its outer rows
	reverse kernels.Sparse[float64] // picks the outer rows, then D⁻²·y in reverse
	upper   kernels.Sparse[float64] // U − I, in the order of reverse
}

// thinOut copies the nonzeros of a finished subtree, whose squares hold R₁.
func thinOut(f *Factor, s *subtree) *thinFactor {
	rows, outer := s.end-s.first, len(s.outer)
	last := int32(outer + rows - 1)
	start, index, values := make([]int, 1, rows+1), make([]int32, s.entries+1), make([]float64, s.entries+1)
	picked, scales := make([]int32, last+1), make([]float64, last+1)
	for i, row := range s.outer {
		picked[outer-1-i], scales[outer-1-i] = row, 1
	}
	var places []int32
	count := 0
	for k := s.hi - 1; k >= s.lo; k-- {
		p := &f.panels[k]
		places = places[:0]
		for i := range p.width {
			places = append(places, last-(p.first+i-int32(s.first)))
		}
		for _, slot := range f.slots[p.tailAt:][:p.tailLen] {
			if int(slot) < s.end {
				places = append(places, last-(slot-int32(s.first)))
			} else {
				places = append(places, int32(outer-1+s.spareAt)-slot)
			}
		}
		for i := int(p.width) - 1; i >= 0; i-- {
			row := f.stored(p)[i*p.stride():][:len(places)]
			inverse := 1 / row[i]
			picked[places[i]], scales[places[i]] = p.first+int32(i), inverse*inverse
			count += appendNonzeros(index[count:], values[count:], places[i+1:], row[i+1:], inverse)
			start = append(start, count)
		}
	}
	upper := spblas.Assemble(outer+rows, start, index[:count], values[:count])
	return &thinFactor{flip(upper), selection(f.Size(), picked, scales), upper}
}

// appendNonzeros writes the nonzeros of scale·row and returns their number.
func appendNonzeros(index []int32, values []float64, places []int32, row []float64, scale float64) (count int) {
	for j, v := range row {
		index[count], values[count] = places[j], scale*v
		if v != 0 {
			count++
		}
	}
	return count
}

// flip transposes a and reverses the order of its rows and of its columns.
func flip(a kernels.Sparse[float64]) kernels.Sparse[float64] {
	rows, cols := a.Dims()
	from, places := a.Indices()
	start, index, values := make([]int, cols+2), make([]int32, len(places)), make([]float64, len(places))
	for _, j := range places {
		start[cols+1-int(j)]++
	}
	for j := range cols {
		start[j+2] += start[j+1]
	}
	for i := rows - 1; i >= 0; i-- {
		for at := from[i]; at < from[i+1]; at++ {
			free := &start[cols-int(places[at])]
			index[*free], values[*free] = int32(rows-1-i), a.Values[at]
			*free++
		}
	}
	return spblas.Assemble(rows, start[:cols+1], index, values)
}

// substitute overwrites rows of x from row first on, each less a row of a times x.
func substitute(x block.Vectors, first int, a kernels.Sparse[float64]) {
	const rowsPerCall = 2048
	for lo := 0; first+lo < x.Rows; lo += rowsPerCall {
		hi := min(lo+rowsPerCall, x.Rows-first)
		rows := x.RowRange(first+lo, first+hi)
		kernels.SparseMul(rows, -1, a.RowRange(lo, hi), x, kernels.Addends[float64]{U: rows})
	}
}

func (t *thinFactor) forward(s *subtree, work block.Vectors) {
	y, outer := work.RowRange(s.first, s.end), len(s.outer)
	substitute(y, 0, t.lower)
	kernels.SparseMul(work.RowRange(s.spareAt, s.spareAt+outer), -1, t.lower.RowRange(y.Rows, y.Rows+outer), y, kernels.Addends[float64]{})
}

// backward leaves the subtree's rows of the solution in dst.
func (t *thinFactor) backward(s *subtree, work, dst block.Vectors, original []int32, own *scratch) {
	x := shape(&own.c, len(s.outer)+s.end-s.first, work.Cols)
	kernels.SparseMul(x, 1, t.reverse, work.RowRange(0, len(original)), kernels.Addends[float64]{})
	substitute(x, len(s.outer), t.upper)
	scatterRows(dst, original[s.first:s.end], x.Data, (x.Rows-1)*x.Stride, -x.Stride)
}
