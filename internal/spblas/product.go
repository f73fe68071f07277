package spblas

import (
	"sort"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/kernels"
)

// The work of a product is counted in entries times registers of columns.
const (
	rowOverhead    = 4 // entries that cost as much as finishing a row
	leastTaskWork  = 1 << 13
	mostTaskWork   = 1 << 20 // bounds the time in assembly
	tasksPerThread = 8
)

// Mul is kernels.SparseMul on a team: dst = alpha·a·x plus the addends.
// dst may be an addend but must not overlap x.
func Mul[T block.Float](t *blas.Team, dst block.Matrix[T], alpha T, a kernels.Sparse[T], x block.Matrix[T], add kernels.Addends[T]) {
	EachRowRange(t, a.Pattern, (x.Cols+7)/8, func(lo, hi, _ int) {
		kernels.SparseMul(dst.RowRange(lo, hi), alpha, a.RowRange(lo, hi), x, add.RowRange(lo, hi))
	})
}

// EachRowRange calls visit in parallel on ranges of rows with about equal
// numbers of entries. cost is the work for one entry, in multiply-adds of a
// vector register. The ranges depend on the size of the team.
func EachRowRange(t *blas.Team, p kernels.Pattern, cost int, visit func(lo, hi, worker int)) {
	rows, _ := p.Dims()
	if rows == 0 {
		return
	}
	rowPtr, _ := p.Indices()
	before := func(i int) int { return rowPtr[i] - rowPtr[0] + rowOverhead*i }
	total := before(rows)
	tasks := max(min(total*cost/leastTaskWork, tasksPerThread*t.Threads()), total*cost/mostTaskWork, 1)
	boundary := func(task int) int {
		target := task * total / tasks
		return sort.Search(rows, func(i int) bool { return before(i) >= target })
	}
	t.Run(tasks, func(task, worker int) { visit(boundary(task), boundary(task+1), worker) })
}
