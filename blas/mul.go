package blas

import (
	"sync"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/kernels"
)

// Op is a set of options for Mul.
type Op uint

// The options of Mul.
const (
	TransA Op = 1 << iota // use the transpose of a
	TransB                // use the transpose of b
	Add                   // add to dst instead of overwriting it
	Upper                 // only the upper triangle of dst is needed; the rest becomes unspecified

	noLibrary // stay on our kernels in every build
	noStop    // finish even on a view that has stopped
)

// A task computes a panel of dst in steps of panelDepth. The three operands of
// a step fit the second-level cache together.
const (
	panelSide    = 192
	panelDepth   = 192
	streamedRows = 32      // far-apart rows of a transposed a that the processor prefetches together
	upperStrip   = 48      // columns by which a panel follows the diagonal
	leastPacked  = 48      // rows or columns of dst that repay copying an operand
	leastShared  = 1 << 18 // multiplications that repay a parallel loop
	mostUnpacked = 1 << 21 // multiplications in one call of a kernel
)

// Mul sets dst to alpha·a·b, as modified by op. dst must not overlap a or b.
func Mul[T block.Float](t *Team, dst block.Matrix[T], alpha T, a, b block.Matrix[T], op Op) {
	p := product[T]{dst, a, b, alpha, op}
	work := dst.Rows * dst.Cols * p.depth()
	switch {
	case dst.Empty() || work == 0 && op&Add != 0:
	case op&noLibrary == 0 && work > 0 && (op&Upper == 0 || kernels.Lanes() == 1) && libraryMul(t, p): // which forms both triangles
	case op&TransB == 0 && (work < leastShared || t.alone() && work < mostUnpacked && op&Upper == 0):
		p.direct()
	default:
		p.inPanels(t)
	}
}

// Product returns a·b in new storage. op may hold TransA and TransB.
func Product(t *Team, a, b block.Vectors, op Op) block.Vectors {
	rows, cols := a.Rows, b.Cols
	if op&TransA != 0 {
		rows = a.Cols
	}
	if op&TransB != 0 {
		cols = b.Rows
	}
	dst := block.New[float64](rows, cols)
	Mul(t, dst, 1, a, b, op)
	return dst
}

type product[T block.Float] struct {
	dst, a, b block.Matrix[T]
	alpha     T
	op        Op
}

func (p product[T]) depth() int {
	if p.op&TransA != 0 {
		return p.a.Rows
	}
	return p.a.Cols
}

// direct calls the kernel, which takes b as it is.
func (p product[T]) direct() {
	if p.op&TransA != 0 {
		kernels.MulTrans(p.dst, p.alpha, p.a, p.b, p.op&Add != 0)
	} else {
		kernels.Mul(p.dst, p.alpha, p.a, p.b, p.op&Add != 0)
	}
}

// window returns a part of m, or of its transpose.
func window[T block.Float](m block.Matrix[T], transposed bool, top, bottom, left, right int) block.Matrix[T] {
	if transposed {
		return m.RowRange(left, right).ColRange(top, bottom)
	}
	return m.RowRange(top, bottom).ColRange(left, right)
}

// part returns the terms lo to hi-1 of the sums for a window of dst.
func (p product[T]) part(top, bottom, left, right, lo, hi int) product[T] {
	p.dst = window(p.dst, false, top, bottom, left, right)
	p.a = window(p.a, p.op&TransA != 0, top, bottom, lo, hi)
	p.b = window(p.b, p.op&TransB != 0, lo, hi, left, right)
	if lo > 0 {
		p.op |= Add
	}
	return p
}

// inPanels shares dst among the team. The order in which an element is summed
// depends on the shapes alone.
func (p product[T]) inPanels(t *Team) {
	rows, cols := p.dst.Rows, p.dst.Cols
	height, across := panelSide, (cols+panelSide-1)/panelSide
	for height > leastPacked && (rows+height-1)/height*across < 4*t.Threads() {
		height /= 2
	}
	down := (rows + height - 1) / height
	t.Run(down*across, func(task, _ int) {
		top, left := task/across*height, task%across*panelSide
		bottom, right := min(top+height, rows), min(left+panelSide, cols)
		if p.op&Upper != 0 {
			left = max(left, top)
		}
		if left < right {
			p.panel(t, top, bottom, left, right)
		}
	})
}

func (p product[T]) panel(t *Team, top, bottom, left, right int) {
	buffers := borrowPacking[T]()
	defer buffers.release()
	depth, step := p.depth(), panelDepth
	if right-left < leastPacked && p.op&TransA == 0 {
		step *= 8 // a narrow b stays in cache, and long rows of a stream better
	}
	if right-left < leastPacked && p.op&TransA != 0 && p.a.Stride > 2*panelSide {
		step = streamedRows
	}
	for lo := 0; lo == 0 || lo < depth; lo += step {
		if p.op&noStop == 0 && t.stopped() {
			return
		}
		part := p.part(top, bottom, left, right, lo, min(lo+step, depth))
		if p.op&TransA != 0 && right-left >= leastPacked && part.a.Stride > 2*panelSide {
			part.a = pack(&buffers.a, part.a, false)
		}
		if p.op&TransB != 0 || bottom-top >= leastPacked && part.b.Stride > 2*panelSide {
			part.b = pack(&buffers.b, part.b, p.op&TransB != 0)
			part.op &^= TransB
		}
		if p.op&Upper != 0 && left < bottom {
			part.staircase(left - top)
		} else {
			part.direct()
		}
	}
}

// staircase is direct for a panel whose first column meets the diagonal in row
// first. It leaves out most of what lies below.
func (p product[T]) staircase(first int) {
	for left := 0; left < p.dst.Cols; left += upperStrip {
		right := min(left+upperStrip, p.dst.Cols)
		p.part(0, min(first+right, p.dst.Rows), left, right, 0, p.depth()).direct()
	}
}

// pack copies m, or its transpose, into buffer.
func pack[T block.Float](buffer *block.Matrix[T], m block.Matrix[T], transposed bool) block.Matrix[T] {
	if transposed {
		*buffer = buffer.Reshape(m.Cols, m.Rows)
		buffer.TransposeFrom(m)
	} else {
		*buffer = buffer.Reshape(m.Rows, m.Cols)
		buffer.CopyFrom(m)
	}
	return *buffer
}

type packing[T block.Float] struct {
	a, b block.Matrix[T]
	home *sync.Pool
}

var packings32, packings64 sync.Pool

func borrowPacking[T block.Float]() *packing[T] {
	home := &packings64
	if _, single := any(T(0)).(float32); single {
		home = &packings32
	}
	if p, ok := home.Get().(*packing[T]); ok {
		return p
	}
	return &packing[T]{home: home}
}

func (p *packing[T]) release() { p.home.Put(p) }
