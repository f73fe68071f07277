package matio

import (
	"runtime"
	"slices"
	"sort"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/pool"
)

// triplets gathers a range of rows of a sparse matrix from a stream of stored entries. It counts
// the rows while the stream is still being parsed, and mirrors a triangle only into the result.
type triplets struct {
	layout
	keep         rowRange
	i, j         []int32
	values       []float64
	counts       []int // counts[r+1] is the entries of kept row r, with mirrored ones
	lower, upper bool  // whether a stored entry was in that triangle
	unordered    bool  // whether a stored entry was above the one before it
}

func newTriplets(l layout, keep rowRange, stored int) (*triplets, error) {
	n := int(float64(stored) * (float64(keep.size()) / float64(l.rows)))
	each := float64(tripletBytes)
	if l.symmetry != general { // which surely needs groupByRow
		each += 2 * entryBytes
	}
	if err := checkMemory(sparseBytes(keep.size(), n, each)); err != nil {
		return nil, err
	}
	return &triplets{layout: l, keep: keep, counts: make([]int, keep.size()+1),
		i: make([]int32, 0, n), j: make([]int32, 0, n), values: make([]float64, 0, n)}, nil
}

// add takes stored entries, whose indices count from 0 and are in range. It may change its arguments.
func (t *triplets) add(is, js []int32, values []float64) {
	keep, counts, mirrored := t.keep, t.counts[1:], t.symmetry != general
	var last, lower, upper, descents int32 // the sign bits gather what has been seen
	if len(t.i) > 0 {
		last = t.i[len(t.i)-1]
	}
	n := 0
	for k, i := range is {
		j := js[k]
		lower, upper = lower|(j-i), upper|(i-j)
		own, mirror := keep.has(int(i)), mirrored && i != j && keep.has(int(j))
		if own {
			counts[int(i)-keep.lo]++
		}
		if mirror {
			counts[int(j)-keep.lo]++
		} else if !own {
			continue
		}
		descents, last = descents|(i-last), i
		if n != k {
			is[n], js[n], values[n] = i, j, values[k]
		}
		n++
	}
	t.lower, t.upper, t.unordered = t.lower || lower < 0, t.upper || upper < 0, t.unordered || descents < 0
	t.i, t.j, t.values = append(t.i, is[:n]...), append(t.j, js[:n]...), append(t.values, values[:n]...)
}

func (t *triplets) matrix() (mat.Matrix, error) {
	starts, rows := t.counts, t.keep.size()
	for r := range rows {
		starts[r+1] += starts[r]
	}
	columns, values, total := t.j, t.values, starts[rows]
	if t.symmetry != general || t.unordered {
		if err := checkMemory(sparseBytes(rows, total, entryBytes)); err != nil {
			return nil, err
		}
		columns, values = t.groupByRow(starts)
	}
	t.i, t.j, t.values = nil, nil, nil
	m, err := csr.New(rows, t.cols, starts, columns, values)
	if err != nil { // some row is unsorted or has repeats
		m, err = sortRows(rows, t.cols, starts, columns, values)
	}
	if err == nil && t.symmetry != general && t.lower && t.upper && m.NNZ() < total {
		err = faultf(ErrAmbiguous, "the header says that one triangle is stored, but entries repeat across both "+
			"and would be counted twice: mark the matrix as general, or keep one triangle")
	}
	return m, err
}

// sortRows sorts short rows in place and in parallel. Long rows and repeats, which are rarer, are
// left to csr.FromTriplets, at the cost of a copy.
func sortRows(rows, cols int, starts []int, columns []int32, values []float64) (*csr.Matrix, error) {
	const shortRow = 128
	shareRows(starts, func(lo, hi int) {
		for r := lo; r < hi; r++ {
			if first, end := starts[r], starts[r+1]; end-first <= shortRow {
				insertionSort(columns[first:end], values[first:end])
			}
		}
	})
	if m, err := csr.New(rows, cols, starts, columns, values); err == nil {
		return m, nil
	}
	owners, err := expandPointers(starts, rows, len(values))
	if err != nil {
		return nil, err
	}
	return fromTriplets(rows, cols, owners, columns, values)
}

func insertionSort(columns []int32, values []float64) {
	for k, column := range columns {
		value := values[k]
		for ; k > 0 && columns[k-1] > column; k-- {
			columns[k], values[k] = columns[k-1], values[k-1]
		}
		columns[k], values[k] = column, value
	}
}

// shareRows runs work in parallel on ranges of rows that have about as many entries.
func shareRows(starts []int, work func(lo, hi int)) {
	const entriesPerWorker, mostWorkers = 1 << 15, 8
	total := starts[len(starts)-1]
	count := min(runtime.GOMAXPROCS(0), mostWorkers, 1+total/entriesPerWorker)
	var workers pool.Group
	for w := range count {
		workers.Go(func() { work(sort.SearchInts(starts, total*w/count), sort.SearchInts(starts, total*(w+1)/count)) })
	}
	workers.Wait()
}

// groupByRow keeps the file's order within each row, so a triangle sorted by row or by column gives
// sorted rows. Each worker scans all the entries, and places those of its own rows.
func (t *triplets) groupByRow(starts []int) (columns []int32, values []float64) {
	total := starts[t.keep.size()]
	columns, values = make([]int32, total), make([]float64, total)
	shareRows(starts, func(lo, hi int) { t.place(t.keep.lo+lo, slices.Clone(starts[lo:hi]), columns, values) })
	return columns, values
}

// place puts each entry of row first+r at next[r], the row's next free position.
func (t *triplets) place(first int, next []int, columns []int32, values []float64) {
	js, stored, mirrored, factor := t.j, t.values, t.symmetry != general, float64(t.symmetry)
	for k, i := range t.i {
		j := js[k]
		if r := uint(int(i) - first); r < uint(len(next)) {
			columns[next[r]], values[next[r]] = j, stored[k]
			next[r]++
		}
		if r := uint(int(j) - first); mirrored && r < uint(len(next)) && i != j {
			columns[next[r]], values[next[r]] = i, factor*stored[k]
			next[r]++
		}
	}
}
