package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/geneig/geneig/solver"
)

// numbers is a JSON array with null for NaN and infinities, which JSON lacks.
type numbers []float64

// MarshalJSON implements json.Marshaler.
func (n numbers) MarshalJSON() ([]byte, error) {
	finite := make([]*float64, len(n))
	for i, v := range n {
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			finite[i] = &n[i]
		}
	}
	return json.Marshal(finite)
}

func printJSON(w io.Writer, report any) error {
	return json.NewEncoder(w).Encode(report)
}

// printTable aligns the cells to the right, and ends with the notes.
func printTable(w io.Writer, rows [][]string, notes ...string) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t")+"\t")
	}
	_ = table.Flush() // a Builder never fails
	if len(notes) > 0 {
		text.WriteString("\n" + strings.Join(notes, "\n") + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// printStats shows the work of a solve on standard error, if --stats asks for it.
func (j *job) printStats(s solver.Stats) {
	if !j.flags.Stats {
		return
	}
	rows := [][]string{{"phase", "seconds", "share"}}
	add := func(name string, d time.Duration) {
		rows = append(rows, []string{name, fmt.Sprintf("%.4f", d.Seconds()), fmt.Sprintf("%.0f%%", 100*float64(d)/float64(max(s.Total, 1)))})
	}
	add("set-up", s.Setup)
	add("preconditioning", s.Precondition)
	add("products", s.Products)
	add("projection", s.Project)
	add("updates", s.Update)
	add("certificate", s.Certify)
	add("other", max(s.Total-s.Setup-s.Precondition-s.Products-s.Project-s.Update-s.Certify, 0))
	add("total", s.Total)
	_ = printTable(j.stderr, rows, fmt.Sprintf("%s; columns multiplied: %d by A, %d by B, %d by the preconditioner",
		plural(s.Iterations, "iteration"), s.AProducts, s.BProducts, s.Preconditionings))
	if j.traffic != nil {
		fmt.Fprintln(j.stderr, j.traffic())
	}
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}
