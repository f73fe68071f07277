package space

import (
	"slices"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/memory"
)

// The first touch of fresh memory costs as much as several passes over it. So the
// phases of a computation hand their blocks on.

// Recycle offers the storage of whole blocks, which nothing uses any more, to Workspace.
func (s Space) Recycle(blocks ...block.Vectors) {
	for _, b := range blocks {
		if cap(b.Data) > 0 {
			*s.spare = append(*s.spare, b.Data[:cap(b.Data)])
		}
	}
}

// Workspace is Vectors for a block of unspecified contents. It cuts that from the
// smallest recycled array that holds it.
func (s Space) Workspace(cols int) block.Vectors {
	const line = memory.CacheLine / 8
	stride := block.New[float64](0, cols).Stride
	size := (s.Rows*stride + line - 1) / line * line
	slices.SortFunc(*s.spare, func(a, b []float64) int { return len(a) - len(b) })
	i := slices.IndexFunc(*s.spare, func(spare []float64) bool { return len(spare) >= size })
	if i < 0 || size == 0 {
		return s.Vectors(cols)
	}
	data := (*s.spare)[i]
	(*s.spare)[i] = data[size:]
	return block.Vectors{Rows: s.Rows, Cols: cols, Stride: stride, Data: data[: s.Rows*stride : size]}
}
