package main

import (
	"fmt"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Vector registers of the sparse kernel.
const (
	sparseSums   = 0 // four of them
	sparseUScale = 4 // four of them
	sparseAlpha  = 8
	sparseVScale = 9
	sparseWScale = 10
	sparseValue  = 11
	sparseSpare  = 12
)

// prefetchEntries is how far ahead the rows of x are fetched. Package kernels has the
// same constant, and keeps it within the entries.
const prefetchEntries, cacheLine = 64, 64

// sparse emits the sparse product for a strip of count registers. Narrow
// strips keep several partial sums, to hide the latency of the additions.
func (t target) sparse(count int) {
	t.begin(fmt.Sprint(t.name("sparse"), "x", count), "dst *T, dstBytes int, rowPtr *int, colIdx *int32, values, x *T, xStride, rows int, mask *int32, "+
		"u *T, uBytes int, uScale, v *T, vBytes int, w *T, wBytes int, alpha, vScale, wScale T, prefetch bool")
	t.broadcast(frame("alpha"), t.vec(sparseAlpha))
	t.broadcast(frame("vScale"), t.vec(sparseVScale))
	t.broadcast(frame("wScale"), t.vec(sparseWScale))
	uScale := op.Mem{Base: load("uScale")}
	for v := range count {
		t.read(uScale.Offset(v*t.bytes()), t.vec(sparseUScale+v), v == count-1)
	}
	rowPtr, x := load("rowPtr"), loadCursor("x", t.size)
	colIdx, values, at := load("colIdx"), load("values"), b.GP64()
	b.MOVQ(op.Mem{Base: rowPtr}, at)
	rows := map[string]reg.Register{}
	for _, param := range []string{"dst", "u", "v", "w"} {
		rows[param] = load(param)
	}
	last := load("rows")
	b.LEAQ(op.Mem{Base: rowPtr, Index: last, Scale: 8}, last)
	restore := t.flushDenormals()

	// The loop stands twice, since a test inside it would slow the one that does not prefetch.
	b.CMPB(frame("prefetch"), op.U8(0))
	b.JNE(op.LabelRef("far_row"))
	for _, prefix := range []string{"", "far_"} {
		chains := max(4/count, 1)
		b.Label(prefix + "row")
		for i := range chains * count {
			t.zero(t.vec(sparseSums + i))
		}
		left := b.GP64()
		b.ADDQ(op.U8(8), rowPtr)
		b.MOVQ(op.Mem{Base: rowPtr}, left)
		b.SUBQ(at, left)
		rowOfX := func(entry int) op.Mem {
			source := b.GP64()
			b.MOVLQSX(op.Mem{Base: colIdx, Index: at, Scale: 4, Disp: 4 * entry}, source)
			b.IMULQ(x.stride, source)
			return op.Mem{Base: x.at, Index: source, Scale: 1}
		}
		inGroups(prefix, left, func(entries int) {
			for e := range entries {
				if prefix != "" {
					for ahead, offset := rowOfX(e+prefetchEntries), 0; offset < count*t.bytes(); offset += cacheLine {
						b.PREFETCHT0(ahead.Offset(offset))
					}
				}
				in := rowOfX(e)
				t.broadcast(op.Mem{Base: values, Index: at, Scale: uint8(t.size), Disp: t.size * e}, t.vec(sparseValue))
				for v := range count {
					t.fmaMemory(in.Offset(v*t.bytes()), t.vec(sparseValue), t.vec(sparseSums+e%chains*count+v), t.vec(sparseSpare), v == count-1)
				}
			}
			b.ADDQ(op.U8(entries), at)
		})
		for half := chains / 2; half > 0; half /= 2 {
			for i := range half * count {
				t.add(t.vec(sparseSums+half*count+i), t.vec(sparseSums+i), t.vec(sparseSums+i))
			}
		}
		t.finishSparseRow(prefix, count, rows)
		b.CMPQ(rowPtr, last)
		b.JNE(op.LabelRef(prefix + "row"))
		restore()
		end()
	}
}

// flushDenormals makes float32 arithmetic treat denormal numbers as zero, until
// restore. The tails of localized vectors are full of them, and some processors
// take a hundred cycles for each.
func (t target) flushDenormals() (restore func()) {
	const flushToZero, denormalsAreZero = 1 << 15, 1 << 6
	if t.size != 4 {
		return func() {}
	}
	saved, changed, control := b.AllocLocal(4), b.AllocLocal(4), b.GP32()
	b.VSTMXCSR(saved)
	b.MOVL(saved, control)
	b.ORL(op.U32(flushToZero|denormalsAreZero), control)
	b.MOVL(control, changed)
	b.VLDMXCSR(changed)
	return func() { b.VLDMXCSR(saved) }
}

// inGroups covers left entries with calls of body on four, two and one. Its labels
// start with prefix.
func inGroups(prefix string, left reg.Register, body func(entries int)) {
	b.SUBQ(op.U8(4), left)
	b.JLT(op.LabelRef(prefix + "rest"))
	b.Label(prefix + "four")
	body(4)
	b.SUBQ(op.U8(4), left)
	b.JGE(op.LabelRef(prefix + "four"))
	b.Label(prefix + "rest")
	for _, entries := range []int{2, 1} {
		skip := fmt.Sprint(prefix+"skip", entries)
		b.TESTQ(op.U32(entries), left)
		b.JZ(op.LabelRef(skip))
		body(entries)
		b.Label(skip)
	}
}

// finishSparseRow scales the sums, adds the addends, stores the row and moves
// the pointers in rows on. That of an absent addend stays nil.
func (t target) finishSparseRow(prefix string, count int, rows map[string]reg.Register) {
	for v := range count {
		t.mul(t.vec(sparseAlpha), t.vec(sparseSums+v), t.vec(sparseSums+v))
	}
	for _, addend := range []struct {
		param       string
		scale, step int
	}{{"u", sparseUScale, 1}, {"v", sparseVScale, 0}, {"w", sparseWScale, 0}} {
		base := rows[addend.param]
		b.TESTQ(base, base)
		b.JZ(op.LabelRef(prefix + "no_" + addend.param))
		in := op.Mem{Base: base}
		for v := range count {
			t.fmaMemory(in.Offset(v*t.bytes()), t.vec(addend.scale+v*addend.step), t.vec(sparseSums+v), t.vec(sparseSpare), v == count-1)
		}
		b.ADDQ(frame(addend.param+"Bytes"), base)
		b.Label(prefix + "no_" + addend.param)
	}
	for v := range count {
		t.write(t.vec(sparseSums+v), op.Mem{Base: rows["dst"], Disp: v * t.bytes()}, v == count-1)
	}
	b.ADDQ(frame("dstBytes"), rows["dst"])
}
