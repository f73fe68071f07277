package matio

import (
	"io"

	"gonum.org/v1/gonum/mat"
)

// Batches reads a file a few rows at a time. For tables and .npy files, its memory does not depend
// on the number of rows. Other formats, and a gzipped .npy in Fortran order, are first read whole.
type Batches struct {
	path   string
	source *source
	next   func(rows int) (*Table, error)
	err    error

	columns, rowNames []string
	positions         []int
}

// OpenBatches opens a file, whose columns are chosen as in [ReadTable]. The caller must Close it.
func OpenBatches(path string, columns ...string) (*Batches, error) {
	s, err := open(path)
	if err != nil {
		return nil, err
	}
	b := &Batches{path: path, source: s}
	if err := b.start(columns); err != nil {
		s.close()
		return nil, within(path, err)
	}
	return b, nil
}

func (b *Batches) start(columns []string) error {
	kind := b.source.identify()
	if kind == formatTable {
		f, err := openCSV(b.source, columns)
		if err == nil {
			b.next, b.columns, b.positions = f.next, f.chosenNames(), f.positions
		}
		return err
	}
	f, err := b.source.openMatrix(kind)
	if err != nil {
		return err
	}
	rows, cols := f.dims()
	chosen, err := chooseColumns(columns, nil, cols)
	if err != nil {
		return err
	}
	read, err := inRanges(f)
	done := 0
	b.positions = chosen
	b.next = func(most int) (*Table, error) {
		if done == rows {
			return nil, io.EOF
		}
		keep := rowRange{done, done + min(most, rows-done)}
		done = keep.hi
		m, err := read(keep)
		if err == nil {
			m, err = takeColumns(m, chosen)
		}
		return &Table{Data: m}, err
	}
	return err
}

// inRanges returns a function that reads consecutive ranges of f's rows.
func inRanges(f matrixFile) (func(rowRange) (mat.Matrix, error), error) {
	npy, ok := f.(*npyFile)
	if !ok || (npy.fortran && npy.file == nil) {
		m, err := readAll(f)
		return loaded{m}.read, err
	}
	var data []float64
	return func(keep rowRange) (mat.Matrix, error) {
		n := keep.size() * npy.cols
		if n > len(data) {
			if err := checkMemory(denseBytes(keep.size(), npy.cols)); err != nil {
				return nil, err
			}
			data = make([]float64, n)
		}
		return mat.NewDense(keep.size(), npy.cols, data[:n]), npy.readRows(keep, data[:n])
	}, nil
}

// Next returns the next rows, fewer only in the last batch, and then io.EOF. The next call may
// overwrite the matrix. After an error, every call returns it again.
func (b *Batches) Next(rows int) (*mat.Dense, error) {
	if b.err != nil {
		return nil, b.err
	}
	if rows < 1 {
		return nil, faultf(ErrSelection, "%s: a batch must have at least one row, not %d", b.path, rows)
	}
	table, err := b.next(rows)
	if err == nil {
		b.rowNames = table.RowNames
		return toDense(table.Data)
	}
	if b.err = err; err != io.EOF {
		b.err = within(b.path, err)
	}
	return nil, b.err
}

// Columns returns the names of the chosen columns, or nil if there is no header.
func (b *Batches) Columns() []string { return b.columns }

// Positions is like [Table.Positions].
func (b *Batches) Positions() []int { return b.positions }

// RowNames returns the names of the last batch's rows, or nil if the rows have no names.
func (b *Batches) RowNames() []string { return b.rowNames }

// Close closes the file.
func (b *Batches) Close() error { return b.source.file.Close() }
