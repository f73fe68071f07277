package baseline

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/kernels"
)

// ColumnBlocks is a symmetric matrix cut evenly into blocks of columns. One
// block, times their number, is an unbiased sample of the matrix.
type ColumnBlocks []columnBlock

type columnBlock struct {
	lo, hi int
	dense  block.Vectors
	sparse *csr.Matrix // or nil
}

// Cut divides m into blocks of at most that many columns.
func Cut(m mat.Matrix, width int) (ColumnBlocks, error) {
	n, _ := m.Dims()
	blocks := make(ColumnBlocks, (n+width-1)/width)
	dense, isDense := m.(*mat.Dense)
	for i := range blocks {
		c := &blocks[i]
		c.lo, c.hi = i*n/len(blocks), (i+1)*n/len(blocks)
		var err error
		if isDense {
			c.dense = block.FromDense(dense).ColRange(c.lo, c.hi).Clone()
		} else if c.sparse, err = Submatrix(m, n, c.lo, c.hi); err != nil {
			return nil, err
		}
	}
	return blocks, nil
}

// Submatrix returns the first rows of columns lo to hi-1 of m.
func Submatrix(m mat.Matrix, rows, lo, hi int) (*csr.Matrix, error) {
	sparse, err := csr.FromMatrix(m)
	if err != nil {
		return nil, err
	}
	var is, js []int32
	var values []float64
	sparse.DoNonZero(func(i, j int, v float64) {
		if i < rows && lo <= j && j < hi {
			is, js, values = append(is, int32(i)), append(js, int32(j-lo)), append(values, v)
		}
	})
	return csr.FromTriplets(rows, hi-lo, is, js, values)
}

// addProduct adds alpha·c·x to dst, where x has a row for each column of c.
func (c columnBlock) addProduct(t *blas.Team, dst block.Vectors, alpha float64, x block.Vectors) {
	if c.sparse == nil {
		blas.Mul(t, dst, alpha, c.dense, x, blas.Add)
		return
	}
	spblas.Mul(t, dst, alpha, c.sparse.Entries(), x, kernels.Addends[float64]{U: dst})
}

// SGHA is the stochastic generalized Hebbian algorithm of Chen and others (2018):
// X ← X − η·(B̃XY − ÃX), then Y ← XᵀÃX, with a fresh sample each time. a and b
// must be cut alike. The iterate is B-orthonormal only in the limit.
func SGHA(a, b ColumnBlocks, start *mat.Dense, eta float64, seed uint64) Iteration {
	t, random, x := blas.NewTeam(0), rand.New(rand.NewPCG(seed, 0)), block.FromDense(start).Clone()
	image, y, count := x.Clone(), block.New[float64](x.Cols, x.Cols), float64(len(a))
	var forA, forB block.Vectors // the rows of X and of XY that the samples meet
	updateY := func() {
		c := a[random.IntN(len(a))]
		image.Zero()
		c.addProduct(t, image, count, x.RowRange(c.lo, c.hi))
		t.Gram(y, x, image)
	}
	updateY()
	step := func() error {
		ca, cb := a[random.IntN(len(a))], b[random.IntN(len(b))]
		forA, forB = forA.Reshape(ca.hi-ca.lo, x.Cols), forB.Reshape(cb.hi-cb.lo, x.Cols)
		forA.CopyFrom(x.RowRange(ca.lo, ca.hi))
		t.Update(forB, 1, x.RowRange(cb.lo, cb.hi), y, false)
		ca.addProduct(t, x, eta*count, forA)
		cb.addProduct(t, x, -eta*count, forB)
		updateY()
		return nil
	}
	return Iteration{step, func() *mat.Dense { return block.ToDense(x) }}
}
