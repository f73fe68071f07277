package matio

import (
	"cmp"
	"io"
	"runtime"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/internal/pool"
)

// npyFile is a numeric .npy array whose header has been read.
type npyFile struct {
	*npyHeader
	layout
	stream io.Reader   // the elements, in order
	file   io.ReaderAt // the whole file; nil if it is compressed
	next   int         // the row that stream is at
}

func openNPY(r io.Reader, room capacity) (*npyFile, error) {
	h, err := readNPYHeader(r, room)
	if err != nil {
		return nil, err
	}
	l, err := h.matrixLayout()
	h.fortran = h.fortran && l.rows > 1 && l.cols > 1
	return &npyFile{npyHeader: h, layout: l, stream: r}, err
}

func (s *source) openNPY() (*npyFile, error) {
	f, err := openNPY(s, s.capacity)
	if err == nil && !s.compressed {
		f.file = s.file
	}
	return f, err
}

func (f *npyFile) dims() (rows, cols int) { return f.rows, f.cols }

func (f *npyFile) read(keep rowRange) (mat.Matrix, error) {
	if err := checkDense(keep.size(), f.cols); err != nil {
		return nil, err
	}
	if f.file == nil && f.fortran {
		dense, err := readColumns(f.stream, f.element, f.layout, keep)
		if err != nil {
			return nil, err
		}
		return dense, drain(f.stream)
	}
	if err := checkMemory(denseBytes(keep.size(), f.cols)); err != nil {
		return nil, err
	}
	data := make([]float64, keep.size()*f.cols)
	return mat.NewDense(keep.size(), f.cols, data), f.readRows(keep, data)
}

// readRows fills dst. A compressed array must be in C order, and its rows asked for in order.
func (f *npyFile) readRows(keep rowRange, dst []float64) error {
	if f.file != nil {
		return f.readRowsInParallel(keep, dst)
	}
	if _, err := io.CopyN(io.Discard, f.stream, int64(keep.lo-f.next)*int64(f.cols*f.size)); err != nil {
		return damaged(err)
	}
	f.next = keep.hi
	if err := readElements(f.stream, f.element, dst); err != nil || f.next < f.rows {
		return err
	}
	return drain(f.stream)
}

// drain reads a compressed stream to its end, which is where its checksum is tested.
func drain(r io.Reader) error {
	_, err := io.Copy(io.Discard, r)
	return damaged(err)
}

// readRowsInParallel shares out the rows, since page faults and copies take longer than one core's read.
func (f *npyFile) readRowsInParallel(keep rowRange, dst []float64) error {
	const valuesPerWorker = 1 << 18
	errs := make([]error, min(runtime.GOMAXPROCS(0), keep.size(), 1+len(dst)/valuesPerWorker))
	var workers pool.Group
	for w := range errs {
		lo, hi := keep.size()*w/len(errs), keep.size()*(w+1)/len(errs)
		part := dst[lo*f.cols : hi*f.cols]
		workers.Go(func() {
			if f.fortran {
				errs[w] = f.transposeRows(rowRange{keep.lo + lo, keep.lo + hi}, part)
			} else {
				errs[w] = f.readAt((keep.lo+lo)*f.cols, part)
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

func (f *npyFile) readAt(first int, dst []float64) error {
	size := int64(f.size)
	return readElements(io.NewSectionReader(f.file, f.length+int64(first)*size, int64(len(dst))*size), f.element, dst)
}

// transposeRows reads rows of a Fortran-order array through tiles that fit in cache.
func (f *npyFile) transposeRows(keep rowRange, dst []float64) error {
	const tileRows, tileCols = 4000, 16 // rows that are no power of two keep the columns in different cache sets
	tile := make([]float64, min(tileRows, keep.size())*tileCols)
	for lo := keep.lo; lo < keep.hi; lo += tileRows {
		height := min(tileRows, keep.hi-lo)
		for left := 0; left < f.cols; left += tileCols {
			width := min(tileCols, f.cols-left)
			for j := range width {
				if err := f.readAt((left+j)*f.rows+lo, tile[j*height:][:height]); err != nil {
					return err
				}
			}
			for i := range height {
				row := dst[(lo-keep.lo+i)*f.cols+left:][:width]
				for j := range row {
					row[j] = tile[j*height+i]
				}
			}
		}
	}
	return nil
}

func writeNPY(w io.Writer, m mat.Matrix) error {
	rows, cols := m.Dims()
	if err := writeNPYHeader(w, 'f', 8, rows, cols); err != nil {
		return err
	}
	return eachRow(m, func(_ int, row []float64) error {
		_, err := w.Write(recast[byte](row))
		return err
	})
}
