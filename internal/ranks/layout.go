package ranks

import (
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/memory"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/kernels"
)

// Layout is a rank's share of some square matrices, ready for products.
type Layout struct {
	// Own holds the square diagonal block of each matrix, and Borders the rest.
	// The borders have the same halo and the same number of rows.
	Own     []kernels.Sparse[float64]
	Borders []Border[float64]
	// Order says that row i here is row Order[i] of what Take returns.
	Order []int32

	move *Halo // from the caller's ranks, or nil if no row has moved
}

// NewLayout takes each rank's consecutive rows of the matrices, with all the
// columns. With rearrange it moves rows between ranks if that shrinks the halo
// of the first matrix, and orders them by their distance from other ranks.
func NewLayout(c Comm, t *blas.Team, rearrange bool, matrices ...kernels.Sparse[float64]) *Layout {
	rows, _ := matrices[0].Dims()
	l, n := &Layout{}, number(c, Starts(c, rows), matrices)
	if rearrange {
		if parts := partition(n, matrices[0]); parts != nil {
			var starts []int
			l.move, starts, matrices = n.migrate(parts, matrices)
			n = number(c, starts, matrices)
		}
	}
	edge := n.edge(matrices)
	height := len(edge)
	if rearrange {
		l.Order = n.orderFrom(edge, matrices[0])
	} else {
		l.Order, height = make([]int32, n.rows), int(slices.Max(append(edge, -1)))+1
		for i := range l.Order {
			l.Order[i] = int32(i)
		}
	}
	place := make([]int32, n.rows)
	for i, old := range l.Order {
		place[old] = int32(i)
	}
	for _, sent := range n.halo.sends {
		for k, i := range sent {
			sent[k] = place[i]
		}
	}
	l.Own, l.Borders = make([]kernels.Sparse[float64], len(matrices)), make([]Border[float64], len(matrices))
	t.Run(len(matrices), func(i, _ int) { l.Own[i], l.Borders[i] = n.split(matrices[i], l.Order, place, height) })
	return l
}

// edge returns the rows that have ghost columns, or are ghosts elsewhere.
func (n *numbering) edge(matrices []kernels.Sparse[float64]) (rows []int32) {
	onEdge := make([]bool, n.rows)
	n.halo.eachSent(func(_, row int) { onEdge[row] = true })
	for i := range onEdge {
		for _, m := range matrices {
			cols, _ := m.Row(i)
			onEdge[i] = onEdge[i] || slices.ContainsFunc(cols, func(j int32) bool { return !n.owns(j) })
		}
		if onEdge[i] {
			rows = append(rows, int32(i))
		}
	}
	return rows
}

// orderFrom returns the rows in breadth-first order from the edge. It searches
// a graph whose vertex 0 stands for all the other ranks.
func (n *numbering) orderFrom(edge []int32, m kernels.Sparse[float64]) []int32 {
	oldPtr, _ := m.Indices()
	rowPtr, colIdx := make([]int, len(oldPtr)+1), slices.Concat(edge, columns(m))
	for i, at := range oldPtr {
		rowPtr[i+1] = len(edge) + at - oldPtr[0]
	}
	for k, j := range colIdx {
		switch {
		case k < len(edge):
			colIdx[k] = j + 1
		case n.owns(j):
			colIdx[k] = j - n.first + 1
		default:
			colIdx[k] = 0
		}
	}
	order := spblas.BreadthFirstOrder(spblas.Assemble[float32](len(oldPtr), rowPtr, colIdx, nil).Pattern)[1:]
	for i := range order {
		order[i]--
	}
	return order
}

// split reorders m and cuts off its border, which lies in the first height rows.
func (n *numbering) split(m kernels.Sparse[float64], order, place []int32, height int) (kernels.Sparse[float64], Border[float64]) {
	count := len(columns(m))
	rowPtr, colIdx, values := make([]int, len(order)+1), memory.Make[int32](count), memory.Make[float64](count)
	borderPtr, borderIdx, borderValues := make([]int, height+1), []int32{}, []float64{}
	at := 0
	for i, old := range order {
		js, vs := m.Row(int(old))
		for k, j := range js {
			if n.owns(j) {
				colIdx[at], values[at] = place[j-n.first], vs[k]
				at++
			} else {
				borderIdx, borderValues = append(borderIdx, n.local(j)-n.rows), append(borderValues, vs[k])
			}
		}
		if rowPtr[i+1] = at; i < height {
			borderPtr[i+1] = len(borderIdx)
		}
	}
	return spblas.Assemble(len(order), rowPtr, colIdx[:at], values[:at]),
		Border[float64]{spblas.Assemble(n.ghosts, borderPtr, borderIdx, borderValues), n.halo}
}

// migrate sends row i of the matrices to rank parts[i]. The rows are numbered
// anew, consecutively on each rank from its element of starts.
func (n *numbering) migrate(parts []float64, matrices []kernels.Sparse[float64]) (move *Halo, starts []int, moved []kernels.Sparse[float64]) {
	c := n.halo.Comm
	sends := make([][]int32, c.Size())
	for i, p := range parts[:n.rows] {
		sends[int(p)] = append(sends[int(p)], int32(i))
	}
	_, arrivals := AllToAll(c, sends)
	move, starts = newHalo(c, sends, arrivals), Starts(c, arrivals[c.Size()])
	names := make([]float64, arrivals[c.Size()])
	for i := range names {
		names[i] = float64(starts[c.Rank()] + i)
	}
	names = n.extended(move.giveBack(block.Of(len(names), 1, names)).Data)
	for _, m := range matrices {
		lengths, cols, values := make([][]int32, c.Size()), make([][]int32, c.Size()), make([][]float64, c.Size())
		for p, rows := range sends {
			count := 0
			for _, i := range rows {
				js, _ := m.Row(int(i))
				lengths[p], count = append(lengths[p], int32(len(js))), count+len(js)
			}
			cols[p], values[p] = make([]int32, 0, count), make([]float64, 0, count)
			for _, i := range rows {
				js, vs := m.Row(int(i))
				for _, j := range js {
					cols[p] = append(cols[p], int32(names[n.local(j)]))
				}
				values[p] = append(values[p], vs...)
			}
		}
		newLengths, _ := AllToAll(c, lengths)
		colIdx, _ := AllToAll(c, cols)
		newValues, _ := AllToAll(c, values)
		rowPtr := make([]int, len(newLengths)+1)
		for i, length := range newLengths {
			rowPtr[i+1] = rowPtr[i] + int(length)
		}
		moved = append(moved, spblas.Assemble(starts[c.Size()], rowPtr, colIdx, newValues))
	}
	return move, starts, moved
}

// giveBack undoes Fetch for a halo that sends every row once. x is unpadded.
func (h *Halo) giveBack(x block.Vectors) block.Vectors {
	packed := pack(h, x)
	h.Comm.Exchange(h.in, h.out, func() {})
	own := block.Of(packed.Rows, x.Cols, make([]float64, len(packed.Data)))
	h.eachSent(func(at, row int) { copy(own.Row(row), packed.Row(at)) })
	h.packed = nil
	return own
}

// Take returns the rows of the caller's block x that have moved to this rank.
// The result is valid until the next call. A nil Layout moves nothing.
func (l *Layout) Take(x block.Vectors) block.Vectors {
	if l == nil || l.move == nil {
		return x
	}
	return Fetch(l.move, x, nil)
}

// GiveBack undoes Take for an unpadded block.
func (l *Layout) GiveBack(x block.Vectors) block.Vectors {
	if l == nil || l.move == nil {
		return x
	}
	return l.move.giveBack(x)
}
