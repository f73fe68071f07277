package matio

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"
)

// csvFile is a table whose layout is known and whose columns are chosen.
type csvFile struct {
	*tableLayout
	records   *recordReader
	notation  notation
	chosen    []int
	positions []int     // chosen, unless that is by default
	rows      int       // read so far
	summary   error     // set while the last row read looks like a row of totals
	values    []float64 // reused from batch to batch
}

func openCSV(s *source, choices []string) (*csvFile, error) {
	records, sample, err := sampleRecords(s)
	if err != nil {
		return nil, err
	}
	f := &csvFile{records: records}
	if f.tableLayout, err = findLayout(sample, records.csv.Comma); err != nil {
		return nil, err
	}
	if err := f.choose(choices); err != nil {
		return nil, err
	}
	f.notation = notation{separator: records.csv.Comma, marked: make([]bool, f.width)}
	for _, rec := range f.data {
		if len(rec.cells) < f.width {
			break // reading will stop here too
		}
		for _, j := range f.chosen {
			f.notation.observe(rec.cells[j], j)
		}
	}
	return f, nil
}

func (f *csvFile) choose(choices []string) (err error) {
	if len(choices) > 0 {
		f.spacers = nil // whatever they hold is not asked for
		f.chosen, err = chooseColumns(choices, f.names, f.width)
		f.positions = f.chosen
		return err
	}
	for j := range f.width {
		if _, spacer := slices.BinarySearch(f.spacers, j); !spacer && j != f.rowNames {
			f.chosen = append(f.chosen, j)
		}
	}
	if len(f.chosen) == 0 {
		return malformed("the table has row names, but no columns of numbers")
	}
	return nil
}

func (f *csvFile) chosenNames() []string {
	if f.names == nil {
		return nil
	}
	names := make([]string, len(f.chosen))
	for k, j := range f.chosen {
		names[k] = f.names[j]
	}
	return names
}

// next reads up to most rows, or returns io.EOF.
func (f *csvFile) next(most int) (*Table, error) {
	table, rows := &Table{Columns: f.chosenNames(), Positions: f.positions}, 0
	for f.values = f.values[:0]; rows < most; rows++ {
		rec, err := f.nextRecord()
		if err == io.EOF && rows > 0 {
			break
		} else if err != nil {
			return nil, err
		}
		if err := f.appendRow(rec); err != nil {
			return nil, err
		}
		if f.rowNames >= 0 {
			table.RowNames = append(table.RowNames, strings.Clone(unguard(rec.cells[f.rowNames])))
		}
	}
	table.Data = mat.NewDense(rows, len(f.chosen), f.values)
	return table, nil
}

func (f *csvFile) nextRecord() (rec record, err error) {
	if len(f.data) > 0 {
		rec, f.data = f.data[0], f.data[1:]
		return rec, nil
	}
	if rec, err = f.records.next(); err == io.EOF && f.summary != nil {
		err = f.summary
	}
	return rec, err
}

func (f *csvFile) appendRow(rec record) error {
	f.rows++
	if len(rec.cells) < f.width || rec.width() > f.width {
		return atLine(rec.line, malformed("the table has %d columns, but this row has %d: %s",
			f.width, len(rec.cells), excerpt(strings.Join(rec.cells, string(f.notation.separator)))))
	}
	for _, j := range f.spacers {
		if rec.cells[j] != "" {
			return f.atCell(rec, j, malformed("%s stands in a column that is empty above it and has no name", excerpt(rec.cells[j])))
		}
	}
	f.summary = checkSummary(rec)
	if cap(f.values)-len(f.values) < len(f.chosen) {
		size := len(f.values) + max(len(f.chosen), len(f.values)/2)
		if err := checkMemory(valueBytes * float64(size)); err != nil {
			return atLine(rec.line, err)
		}
		f.values = append(make([]float64, 0, size), f.values...)
	}
	for _, j := range f.chosen {
		v, err := f.notation.parse(rec.cells[j], j)
		if err != nil {
			return f.atCell(rec, j, err)
		}
		f.values = append(f.values, v)
	}
	return nil
}

var summaryLabel = regexp.MustCompile(`(?i)^((grand |sub)?totals?|totale|sum|summe|gesamt|mean|average):?$`)

// checkSummary looks at a row's first label for a word that spreadsheets put beside totals.
func checkSummary(rec record) error {
	for _, cell := range rec.cells {
		if cell == "" || cell[0] < 'A' {
			continue
		}
		if len(cell) < longestNumber && summaryLabel.MatchString(cell) {
			return atLine(rec.line, faultf(ErrAmbiguous, "the last row, %s, looks like a summary of the others: remove it, or rename it if it is data", excerpt(cell)))
		}
		break
	}
	return nil
}

func (f *csvFile) atCell(rec record, j int, err error) error {
	row, column := strconv.Itoa(f.rows), strconv.Itoa(j+1)
	if f.rowNames >= 0 && rec.cells[f.rowNames] != "" {
		row += " " + excerpt(rec.cells[f.rowNames])
	}
	if f.name(j) != "" {
		column = excerpt(f.name(j))
	}
	return within(fmt.Sprintf("line %d (row %s), column %s", rec.line, row, column), err)
}
