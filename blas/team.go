// Package blas holds the dense operations that the solvers need, and the team
// of threads that runs them.
//
// It has two back ends behind one API. With the build tag openblas it calls
// OpenBLAS through gonum/netlib, except for shapes on which the kernels of this
// module are faster. Without the tag it needs no cgo. It never changes gonum's
// global implementations or OpenBLAS's thread count.
//
// Operands that do not fit are a programming error, and panic as in gonum.
package blas

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/pool"
	"github.com/geneig/geneig/kernels"
)

// A long dimension is cut into chunks, which are the units of parallel work
// and of summation, and chunks into tiles that stay in cache.
// Neither depends on the number of threads, so no result does.
const (
	leastChunkRows = 512
	mostChunks     = 64
	tileValues     = 8192
	leastTileRows  = 128
)

// Team is a set of threads with their workspace. It serves one goroutine at a
// time and needs no closing. The nil Team is the calling goroutine alone, and
// is the one to use inside a task; it offers everything but Sum and Scratch.
type Team struct {
	// GlobalSum, if set, replaces values by their sums over all the processes
	// that share the rows. Every sum over the long dimension ends in it.
	GlobalSum func(values []float64)

	pool     *pool.Pool
	scratch  [][scratchSlots]block.Vectors
	partials *block.Vectors
	ctx      context.Context // nil unless this is a view from Until
}

const scratchSlots = 4

// NewTeam returns a team of that many threads, but no more than GOMAXPROCS,
// which is also what zero stands for.
func NewTeam(threads int) *Team {
	if most := runtime.GOMAXPROCS(0); threads <= 0 || threads > most {
		threads = most
	}
	return &Team{pool: pool.New(threads), scratch: make([][scratchSlots]block.Vectors, threads), partials: new(block.Vectors)}
}

var spareTeams = sync.Pool{New: func() any { return NewTeam(0) }}

// Borrow calls use with a team of GOMAXPROCS threads that nobody else holds.
func Borrow(use func(*Team)) {
	t := spareTeams.Get().(*Team)
	defer spareTeams.Put(t)
	use(t)
}

// Threads returns the size of the team.
func (t *Team) Threads() int {
	if t.alone() {
		return 1
	}
	return len(t.scratch)
}

// Run calls task for each index below count, in parallel, and waits.
// worker is below Threads, and no two running tasks share it. A task's panic
// reaches the caller, with its value, once the other tasks have stopped.
func (t *Team) Run(count int, task func(index, worker int)) {
	if !t.alone() {
		t.pool.Run(count, task)
		return
	}
	for i := range count {
		task(i, 0)
	}
}

// Tile is a range of rows in the hands of one worker.
type Tile struct{ Lo, Hi, Worker int }

// Of returns the tile's rows of m.
func (p Tile) Of(m block.Vectors) block.Vectors { return m.RowRange(p.Lo, p.Hi) }

// Weights returns the tile's part of w, or nil if w is nil.
func (p Tile) Weights(w []float64) []float64 {
	if w == nil {
		return nil
	}
	return w[p.Lo:p.Hi]
}

func chunkCount(rows int) int { return min(max(rows/leastChunkRows, 1), mostChunks) }

func (t *Team) eachChunk(rows, width int, start func(chunk int), visit func(chunk int, p Tile)) {
	chunks := chunkCount(rows)
	tile := max(tileValues/max(width, 1)&^7, leastTileRows)
	t.Run(chunks, func(chunk, worker int) {
		start(chunk)
		lo, end := (rows*chunk/chunks)&^7, (rows*(chunk+1)/chunks)&^7
		if chunk == chunks-1 {
			end = rows
		}
		for ; lo < end; lo += tile {
			visit(chunk, Tile{lo, min(lo+tile, end), worker})
		}
	})
}

// Rows calls visit on tiles that cover rows. width is the number of values
// that visit touches in a row. Several kernels called in one visit pass over
// memory only once.
func (t *Team) Rows(rows, width int, visit func(Tile)) {
	t.eachChunk(rows, width, func(int) {}, func(_ int, p Tile) { visit(p) })
}

// Sum is Rows for inner products: visit adds its tile's share to partial, and
// sums receives the total, with the same bits at any thread count.
func (t *Team) Sum(sums []float64, rows, width int, visit func(partial []float64, p Tile)) {
	*t.partials = t.partials.Reshape(chunkCount(rows), len(sums))
	partials := *t.partials
	t.eachChunk(rows, width,
		func(chunk int) { clear(partials.Row(chunk)) },
		func(chunk int, p Tile) { visit(partials.Row(chunk), p) })
	Mul(t, block.Of(1, len(sums), sums), 1, block.Of(1, partials.Rows, ones), partials, noLibrary|noStop)
	if t.GlobalSum != nil {
		t.GlobalSum(sums)
	}
}

var ones = slices.Repeat([]float64{1}, mostChunks)

// Scratch returns workspace for a tile's rows, of unspecified contents. It is
// valid until the same worker asks for the same slot, which is 0 to 3.
func (t *Team) Scratch(p Tile, slot, cols int) block.Vectors {
	held := &t.scratch[p.Worker][slot]
	m := held.Reshape(p.Hi-p.Lo, cols)
	if cap(m.Data) != cap(held.Data) {
		*held = m
	}
	return m
}

// BlockWidth returns the preferred number of columns of a block: a multiple of
// it wastes no part of a vector register in either precision.
func BlockWidth() int { return max(kernels.Lanes(), 4) }
