package matio

import (
	"encoding/binary"
	"io"
	"math"
	"slices"
	"unsafe"

	"gonum.org/v1/gonum/mat"
)

// element is a binary number type, in NumPy's terms.
type element struct {
	kind      byte // 'f', 'i', 'u' or 'b'
	size      int
	bigEndian bool
}

type number interface {
	int8 | int16 | int32 | int64 | int | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

var hostIsBigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// hostElement describes T as this machine stores it. T is a float or a signed integer.
func hostElement[T number]() element {
	e := element{kind: 'i', size: int(unsafe.Sizeof(T(0))), bigEndian: hostIsBigEndian}
	if T(1)/2 != 0 {
		e.kind = 'f'
	}
	return e
}

// recast views the memory of from as another type, whose alignment it must already have.
func recast[To, From number](from []From) []To {
	n := len(from) * int(unsafe.Sizeof(From(0))) / int(unsafe.Sizeof(To(0)))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(from))), n)
}

// readElements fills dst from elements of type e. Those of dst's own type go straight into it.
func readElements[T number](r io.Reader, e element, dst []T) error {
	if e == hostElement[T]() {
		_, err := io.ReadFull(r, recast[byte](dst))
		return damaged(err)
	}
	step := min(len(dst), bufferSize/8)
	buffer := recast[byte](make([]uint64, (step*e.size+7)/8))
	for part := range slices.Chunk(dst, max(step, 1)) {
		raw := buffer[:len(part)*e.size]
		if _, err := io.ReadFull(r, raw); err != nil {
			return damaged(err)
		}
		if e.bigEndian != hostIsBigEndian {
			for one := range slices.Chunk(raw, e.size) {
				slices.Reverse(one)
			}
		}
		if err := decode(e, raw, part); err != nil {
			return err
		}
	}
	return nil
}

// readSlice reads count elements, a number that the caller has checked against the file's capacity.
func readSlice[T number](r io.Reader, e element, count int) ([]T, error) {
	if err := checkMemory(float64(count) * float64(unsafe.Sizeof(T(0)))); err != nil {
		return nil, err
	}
	values := make([]T, count)
	return values, readElements(r, e, values)
}

// readColumns reads a dense matrix that is stored column by column.
func readColumns(r io.Reader, e element, l layout, keep rowRange) (mat.Matrix, error) {
	dense, err := newColumnFiller(l, keep)
	if err != nil {
		return nil, err
	}
	buffer := make([]float64, min(l.rows*l.cols, bufferSize))
	for left := l.rows * l.cols; left > 0; left -= len(buffer) {
		buffer = buffer[:min(left, len(buffer))]
		if err := readElements(r, e, buffer); err != nil {
			return nil, err
		}
		dense.add(buffer)
	}
	return dense.matrix(), nil
}

// decode converts raw, which is aligned and in the host's byte order.
func decode[T number](e element, raw []byte, dst []T) error {
	switch (element{kind: e.kind, size: e.size}) {
	case element{kind: 'f', size: 8}:
		return convert(dst, recast[float64](raw))
	case element{kind: 'f', size: 4}:
		return convert(dst, recast[float32](raw))
	case element{kind: 'f', size: 2}:
		return convert(dst, fromHalves(recast[uint16](raw)))
	case element{kind: 'i', size: 8}:
		return convert(dst, recast[int64](raw))
	case element{kind: 'i', size: 4}:
		return convert(dst, recast[int32](raw))
	case element{kind: 'i', size: 2}:
		return convert(dst, recast[int16](raw))
	case element{kind: 'i', size: 1}:
		return convert(dst, recast[int8](raw))
	case element{kind: 'u', size: 8}:
		return convert(dst, recast[uint64](raw))
	case element{kind: 'u', size: 4}:
		return convert(dst, recast[uint32](raw))
	case element{kind: 'u', size: 2}:
		return convert(dst, recast[uint16](raw))
	case element{kind: 'u', size: 1}, element{kind: 'b', size: 1}:
		return convert(dst, raw)
	}
	return faultf(ErrUnsupported, "elements of type %c%d are not supported: save the array as float64", e.kind, e.size)
}

// convert copies src to dst. Floats take the nearest value; integers, which are indices, must be exact.
func convert[To, From number](dst []To, src []From) error {
	dst = dst[:len(src)]
	for k, v := range src {
		dst[k] = To(v)
	}
	if hostElement[To]().kind == 'f' {
		return nil
	}
	for k, v := range src {
		if From(dst[k]) != v {
			return malformed("the index %v is out of range", v)
		}
	}
	return nil
}

// fromHalves converts IEEE 754 binary16 values.
func fromHalves(halves []uint16) []float64 {
	values := make([]float64, len(halves))
	for k, h := range halves {
		shifted := uint64(h>>15)<<63 | uint64(h&0x7fff)<<42
		if h&0x7c00 == 0x7c00 {
			shifted |= 0x7ff << 52 // an infinity or NaN
		}
		values[k] = math.Float64frombits(shifted) * 0x1p1008 // the difference of the exponent biases
	}
	return values
}
