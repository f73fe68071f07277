package matio

import "gonum.org/v1/gonum/mat"

// columnFiller gathers a range of rows of a dense matrix from values that come column by column.
type columnFiller struct {
	layout
	keep rowRange
	data []float64
	i, j int // the place of the next value
}

func newColumnFiller(l layout, keep rowRange) (*columnFiller, error) {
	if err := checkMemory(denseBytes(keep.size(), l.cols)); err != nil {
		return nil, err
	}
	f := &columnFiller{layout: l, keep: keep, data: make([]float64, keep.size()*l.cols)}
	f.startColumn(0)
	return f, nil
}

func (f *columnFiller) startColumn(j int) {
	f.i, f.j = 0, j
	switch f.symmetry {
	case symmetric:
		f.i = j
	case skew:
		f.i = j + 1
	case general:
	}
}

// add takes the next values. The caller gives no more than the layout stores.
func (f *columnFiller) add(values []float64) {
	for len(values) > 0 {
		n := min(len(values), f.rows-f.i)
		if f.symmetry != general && f.keep.has(f.j) {
			row := f.data[(f.j-f.keep.lo)*f.cols+f.i:]
			for k, v := range values[:n] {
				row[k] = float64(f.symmetry) * v
			}
		}
		for i := max(f.i, f.keep.lo); i < min(f.i+n, f.keep.hi); i++ {
			f.data[(i-f.keep.lo)*f.cols+f.j] = values[i-f.i]
		}
		values = values[n:]
		if f.i += n; f.i == f.rows {
			f.startColumn(f.j + 1)
		}
	}
}

func (f *columnFiller) matrix() *mat.Dense { return mat.NewDense(f.keep.size(), f.cols, f.data) }
