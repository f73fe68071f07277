package ranks

import (
	"math/bits"
	"sort"
	"unsafe"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/memory"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/kernels"
)

// Halo is a plan to copy some rows of a block from the ranks that own them. The
// copies, or ghosts, lie in the order of their owners.
type Halo struct {
	Comm   Comm
	sends  [][]int32 // the own rows that each rank gets
	starts []int     // where the ghosts from each rank begin

	packed, ghosts []float64 // room for either precision
	out, in        [][]byte
}

func newHalo(c Comm, sends [][]int32, starts []int) *Halo {
	return &Halo{Comm: c, sends: sends, starts: starts, out: make([][]byte, c.Size()), in: make([][]byte, c.Size())}
}

// room returns an unpadded block in storage, which it enlarges as needed.
func room[T block.Float](storage *[]float64, rows, cols int) block.Matrix[T] {
	if len(*storage) <= rows*cols {
		*storage = memory.Make[float64](rows*cols + 1)
	}
	return block.Of(rows, cols, unsafe.Slice((*T)(unsafe.Pointer(&(*storage)[0])), rows*cols))
}

// pack returns room for the rows to be sent, and points the messages at that
// and at ghosts, which is unpadded.
func pack[T block.Float](h *Halo, ghosts block.Matrix[T]) block.Matrix[T] {
	count, cols := 0, ghosts.Cols
	for _, rows := range h.sends {
		count += len(rows)
	}
	packed := room[T](&h.packed, count, cols)
	rest := packed.Data
	for p, rows := range h.sends {
		h.out[p], rest = bytesOf(rest[:len(rows)*cols]), rest[len(rows)*cols:]
		h.in[p] = bytesOf(ghosts.Data[h.starts[p]*cols : h.starts[p+1]*cols])
	}
	return packed
}

func (h *Halo) eachSent(visit func(at, row int)) {
	at := 0
	for _, rows := range h.sends {
		for _, i := range rows {
			visit(at, int(i))
			at++
		}
	}
}

// Fetch returns the ghosts of x, which are valid until the next call. It calls
// meanwhile, unless that is nil, while they travel.
func Fetch[T block.Float](h *Halo, x block.Matrix[T], meanwhile func()) block.Matrix[T] {
	ghosts := room[T](&h.ghosts, h.starts[len(h.sends)], x.Cols)
	packed := pack(h, ghosts)
	h.eachSent(func(at, row int) { copy(packed.Row(at), x.Row(row)) })
	if meanwhile == nil {
		meanwhile = func() {}
	}
	h.Comm.Exchange(h.out, h.in, meanwhile)
	return ghosts
}

// FetchValues is Fetch for one value a row. A nil Halo has no ghosts.
func (h *Halo) FetchValues(values []float64) []float64 {
	if h == nil {
		return nil
	}
	return Fetch(h, block.Of(len(values), 1, values), nil).Data
}

// Border holds the entries of a rank's first rows that lie in the columns of
// other ranks, which it numbers as ghosts. Without a Halo there are none.
type Border[T block.Float] struct {
	kernels.Sparse[T]
	Halo *Halo
}

// Ranks returns the ranks that share the matrix, or nil.
func (b *Border[T]) Ranks() Comm {
	if b.Halo == nil {
		return nil
	}
	return b.Halo.Comm
}

// Rows returns the number of rows that reach other ranks or are needed there.
func (b *Border[T]) Rows() int {
	if b.Halo == nil {
		return 0
	}
	rows, _ := b.Dims()
	return rows
}

// Mul is spblas.Mul for a matrix that consists of own and the border. own may be
// cut short after the border's rows. The ghosts travel while it is multiplied.
func (b *Border[T]) Mul(t *blas.Team, dst block.Matrix[T], alpha T, own kernels.Sparse[T], x block.Matrix[T], add kernels.Addends[T]) {
	if b.Halo == nil {
		spblas.Mul(t, dst, alpha, own, x, add)
		return
	}
	ghosts := Fetch(b.Halo, x, func() { spblas.Mul(t, dst, alpha, own, x, add) })
	dst = dst.RowRange(0, b.Rows())
	spblas.Mul(t, dst, alpha, b.Sparse, ghosts, kernels.Addends[T]{V: dst, VScale: 1})
}

// AddTile adds a tile's rows of the product with the ghosts to dst.
func (b *Border[T]) AddTile(dst block.Matrix[T], p blas.Tile, ghosts block.Matrix[T]) {
	if hi := min(p.Hi, b.Rows()); p.Lo < hi {
		dst = dst.RowRange(0, hi-p.Lo)
		kernels.SparseMul(dst, 1, b.RowRange(p.Lo, hi), ghosts, kernels.Addends[T]{V: dst, VScale: 1})
	}
}

// numbering gives the columns that a rank's rows touch their local indices:
// first its own, and then the ghosts.
type numbering struct {
	halo        *Halo
	first, rows int32
	ghosts      int
	isGhost     []uint64 // a bit for each column
	before      []int32  // the ghosts in earlier words
}

// number plans the halo of matrices that hold the rows starts[rank] and up.
func number(c Comm, starts []int, matrices []kernels.Sparse[float64]) *numbering {
	first, words := starts[c.Rank()], starts[c.Size()]/64+1
	n := &numbering{first: int32(first), rows: int32(starts[c.Rank()+1] - first), isGhost: make([]uint64, words), before: make([]int32, words)}
	for _, m := range matrices {
		for _, j := range columns(m) {
			if !n.owns(j) {
				n.isGhost[j>>6] |= 1 << (j & 63)
			}
		}
	}
	wanted, ghostStarts := make([][]int32, c.Size()), make([]int, c.Size()+1)
	for w, word := range n.isGhost {
		for n.before[w] = int32(n.ghosts); word != 0; word, n.ghosts = word&(word-1), n.ghosts+1 {
			j := w*64 + bits.TrailingZeros64(word)
			p := owner(starts, j)
			wanted[p] = append(wanted[p], int32(j-starts[p]))
		}
	}
	asked, at := AllToAll(c, wanted)
	sends := make([][]int32, c.Size())
	for p := range sends {
		sends[p], ghostStarts[p+1] = asked[at[p]:at[p+1]], ghostStarts[p]+len(wanted[p])
	}
	n.halo = newHalo(c, sends, ghostStarts)
	return n
}

// owner returns the p with starts[p] ≤ i < starts[p+1].
func owner(starts []int, i int) int { return sort.SearchInts(starts, i+1) - 1 }

func columns(m kernels.Sparse[float64]) []int32 {
	rowPtr, colIdx := m.Indices()
	return colIdx[rowPtr[0]:rowPtr[len(rowPtr)-1]]
}

func (n *numbering) owns(j int32) bool { return uint32(j-n.first) < uint32(n.rows) }

func (n *numbering) local(j int32) int32 {
	if n.owns(j) {
		return j - n.first
	}
	return n.rows + n.before[j>>6] + int32(bits.OnesCount64(n.isGhost[j>>6]&(1<<(j&63)-1)))
}

// extended returns the values of the own rows, followed by those of the ghosts.
func (n *numbering) extended(values []float64) []float64 {
	return append(values[:n.rows:n.rows], n.halo.FetchValues(values[:n.rows])...)
}
