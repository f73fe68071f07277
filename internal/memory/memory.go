// Package memory allocates the large arrays of the kernels, keeps workspaces
// between calls, and tells how much memory is left.
package memory

import "unsafe"

// CacheLine is the alignment of an array, in bytes.
const CacheLine = 64

// Make returns n zeros that start on a cache line.
func Make[T int32 | float32 | float64](n int) []T {
	size := int(unsafe.Sizeof(T(0)))
	data := make([]T, n+CacheLine/size)
	start := unsafe.Pointer(&data[0])
	preferHugePages(unsafe.Slice((*byte)(start), n*size))
	return data[int(-uintptr(start)%CacheLine)/size:][:n]
}
