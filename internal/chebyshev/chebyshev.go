// Package chebyshev is the polynomial preconditioner: a recurrence of fused sparse
// products, ordered for the cache.
package chebyshev

import (
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/linsolve"
	"github.com/geneig/geneig/internal/memory"
	"github.com/geneig/geneig/internal/ranks"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/kernels"
)

// Polynomial approximates the inverse of M = αA + βB by q(K)·D⁻¹, where
// K = D⁻¹M for a positive diagonal D, and
//
//	1 − (t − μ)·q(t) = T(t) / T(μ),
//
// with T the Chebyshev polynomial of the interval [Lower, Upper] and μ a pole
// below it. q is positive up to Upper, so the operator is positive definite
// even where M is not. Applying it takes Degree−1 fused sparse products.
type Polynomial struct {
	Lower, Upper float64
	Degree       int
	// FourthKind takes Chebyshev's polynomial of the fourth kind for T. It damps the
	// bulk of the interval far more, and its lower end a little less.
	FourthKind bool
	// Poles holds μ for each column, which then gets the inverse of M − μD.
	// nil stands for zeros.
	Poles []float64

	ctx  context.Context
	pair spblas.Pair
	// Across ranks, pair is this rank's diagonal block and border the rest.
	border spblas.Pair
	halo   *ranks.Halo
	levels []int // boundaries of ranges of rows, each coupled only to its neighbours
	// These are the most rows and entries of any rank, and its fewest levels.
	rows, entries, levelCount int
	offset                    float64 // of K, which its entries leave out
	diagonal                  []float64
	inverse                   []float64 // 1/D
	squared                   []float64 // 1/D²
	single                    recurrence[float32]
	double                    recurrence[float64]
}

// recurrence holds K and the workspace in one precision.
type recurrence[T block.Float] struct {
	k              kernels.Sparse[T]
	border         ranks.Border[T]
	rhs, even, odd block.Matrix[T]
}

// New returns a polynomial that is ready once Load has been called
// and Lower and Degree are set. When ctx ends, Apply returns early.
func New(ctx context.Context, pair spblas.Pair) *Polynomial {
	n, _ := pair.Dims()
	return &Polynomial{ctx: ctx, pair: pair, rows: n, entries: len(pair.A), inverse: make([]float64, n), squared: make([]float64, n)}
}

// Couple makes the pair one rank's diagonal block of a
// larger one, whose other entries in the first rows are border. Every method is
// then collective, and ctx must end on all ranks together.
func (c *Polynomial) Couple(halo *ranks.Halo, border spblas.Pair) {
	c.halo, c.border = halo, border
	c.rows, c.entries = ranks.Max(halo.Comm, c.rows), ranks.Max(halo.Comm, c.entries)
}

// Load forms K for M = αA + βB + offset·D, in float64 if double is set and otherwise in
// float32, and sets Upper to Gershgorin's bound on its eigenvalues.
func (c *Polynomial) Load(t *blas.Team, alpha, beta, offset float64, diagonal []float64, double bool) {
	c.diagonal, c.offset = diagonal, offset
	if double {
		c.single = recurrence[float32]{}
		c.double.load(t, c, alpha, beta)
	} else {
		c.double = recurrence[float64]{}
		c.single.load(t, c, alpha, beta)
	}
}

func (r *recurrence[T]) load(t *blas.Team, c *Polynomial, alpha, beta float64) {
	if r.k.Values == nil {
		r.k = kernels.Sparse[T]{Pattern: c.pair.Pattern, Values: memory.Make[T](len(c.pair.A))}
		r.border = ranks.Border[T]{Sparse: kernels.Sparse[T]{Pattern: c.border.Pattern, Values: make([]T, len(c.border.A))}, Halo: c.halo}
	}
	const singleRounding = 1e-6
	rowPtr, _ := c.pair.Indices()
	borderPtr, _ := c.border.Indices()
	edge := r.border.Rows()
	bounds := make([]float64, t.Threads())
	spblas.EachRowRange(t, c.pair.Pattern, 2, func(lo, hi, worker int) {
		bound := bounds[worker]
		for i := lo; i < hi; i++ {
			inverse := 1 / c.diagonal[i]
			c.inverse[i], c.squared[i] = inverse, inverse*inverse
			ofA, ofB, at := alpha*inverse, beta*inverse, rowPtr[i]
			sum := blend(r.k.Values[at:rowPtr[i+1]], ofA, c.pair.A[at:], ofB, c.pair.B[at:])
			if i < edge {
				at = borderPtr[i]
				sum += blend(r.border.Values[at:borderPtr[i+1]], ofA, c.border.A[at:], ofB, c.border.B[at:])
			}
			if sum > bound {
				bound = sum
			}
		}
		bounds[worker] = bound
	})
	c.Upper = ranks.Max(r.border.Ranks(), slices.Max(bounds))*(1+singleRounding) + c.offset
}

// blend sets out to α·a + β·b, and returns the sum of its magnitudes.
func blend[T block.Float](out []T, alpha float64, a []float64, beta float64, b []float64) (sum float64) {
	a, b = a[:len(out)], b[:len(out)]
	for k := range out {
		v := alpha*a[k] + beta*b[k]
		out[k], sum = T(v), sum+math.Abs(v)
	}
	return sum
}

// Tighten lowers Upper to an estimate from some Lanczos steps, which is seldom too low
// but is no bound. It returns their lowest Ritz value.
func (c *Polynomial) Tighten(t *blas.Team, steps int) (lowest float64) {
	const worthwhile = 0.97 // an estimate just below the bound saves next to nothing
	estimate := c.single.ends
	if c.double.k.Values != nil {
		estimate = c.double.ends
	}
	ends := estimate(t, c.diagonal, steps)
	if above := ends.Above + c.offset; above < worthwhile*c.Upper {
		c.Upper = min(c.Upper, above)
	}
	return ends.Lowest + c.offset
}

// ends works in the inner product of D, in which K is symmetric.
func (r *recurrence[T]) ends(t *blas.Team, d []float64, steps int) linsolve.Ends {
	seed := uint64(1)
	if comm := r.border.Ranks(); comm != nil {
		seed += uint64(comm.Rank())
	}
	ends, _ := linsolve.EstimateEnds(t, d, seed, steps, func(w, v block.Matrix[T], gamma T) error {
		r.border.Mul(t, w, 1, r.k, v, kernels.Addends[T]{V: w, VScale: -gamma})
		return nil
	})
	return ends
}

// Size returns the number of rows.
func (c *Polynomial) Size() int { return len(c.inverse) }

// Apply sets dst to q(K)·D⁻¹·x.
func (c *Polynomial) Apply(dst, x block.Vectors) {
	blas.Borrow(func(t *blas.Team) { c.ApplyOn(t, dst, x) })
}

// ApplyOn is Apply on the threads of t.
func (c *Polynomial) ApplyOn(t *blas.Team, dst, x block.Vectors) {
	if c.double.k.Values != nil {
		c.double.apply(t, c, dst, x)
	} else {
		c.single.apply(t, c, dst, x)
	}
}

// apply maps the interval to [−1, 1] by N = (centre − K)/radius, and a pole to
// τ. Then z(j) = radius·(T_j(τ) − T_j(N))/(K − μ)·r obeys z(0) = 0, z(1) = r and
//
//	z(j+1) = 2N·z(j) − z(j−1) + 2T_j(τ)·r.
func (r *recurrence[T]) apply(t *blas.Team, c *Polynomial, dst, x block.Vectors) {
	n, cols := x.Rows, x.Cols
	r.rhs, r.even, r.odd = r.rhs.Reshape(n, cols), r.even.Reshape(n, cols), r.odd.Reshape(n, cols)
	scales := make([]float64, cols) // bring each column into the range of float32
	t.Dots(scales, c.squared, x, x)
	for j, square := range scales {
		if scales[j] = 1; square > 0 {
			scales[j] = 1 / math.Sqrt(square)
		}
	}
	blas.Scale(t, r.rhs, c.inverse, x, scales)

	centre, radius := (c.Upper+c.Lower)/2, (c.Upper-c.Lower)/2
	angles := make([]float64, cols) // T_j(τ) = cosh(j·angle)
	for j := range angles {
		var pole float64
		if c.Poles != nil {
			pole = c.Poles[j]
		}
		angles[j] = math.Acosh(max((centre-pole)/radius, 1))
	}
	steps := r.plan(c, angles, (centre-c.offset)/radius)
	c.sweep(t, len(steps), r.rhs.Stride*int(unsafe.Sizeof(T(0))), func(t *blas.Team, step, lo, hi int) {
		s := &steps[step]
		dst, k, add := s.dst.RowRange(lo, hi), r.k.RowRange(lo, hi), s.add.RowRange(lo, hi)
		switch {
		case t == nil: // a few levels, in a task
			kernels.SparseMul(dst, T(-2/radius), k, s.add.W, add)
		case lo > 0:
			spblas.Mul(t, dst, T(-2/radius), k, s.add.W, add)
		default:
			r.border.Mul(t, dst, T(-2/radius), k, s.add.W, add)
		}
	})
	z := r.rhs
	if len(steps) > 0 {
		z = steps[len(steps)-1].dst
	}
	for j, angle := range angles {
		scales[j] = 1 / (scales[j] * radius * c.at(c.Degree, angle))
	}
	blas.Scale(t, dst, nil, z, scales)
}

// at returns T_j(cosh(angle)). The fourth kind is halved, which gives it the same slope.
func (c *Polynomial) at(j int, angle float64) float64 {
	if !c.FourthKind {
		return math.Cosh(float64(j) * angle)
	}
	angle = max(angle, dense.Epsilon) // the limit at zero
	return math.Sinh((float64(j)+0.5)*angle) / math.Sinh(angle/2) / 2
}

// recurrenceStep computes dst from the product with add.W.
type recurrenceStep[T block.Float] struct {
	dst block.Matrix[T]
	add kernels.Addends[T]
}

func (r *recurrence[T]) plan(c *Polynomial, angles []float64, offset float64) []recurrenceStep[T] {
	steps, scales := make([]recurrenceStep[T], max(c.Degree-1, 0)), block.New[T](c.Degree, len(angles))
	add := kernels.Addends[T]{U: r.rhs, W: r.rhs, VScale: -1, WScale: T(2 * offset)}
	for i := range steps {
		add.UScale = scales.Row(i)
		for j, angle := range angles {
			add.UScale[j] = T(2 * c.at(i+1, angle))
		}
		steps[i] = recurrenceStep[T]{[]block.Matrix[T]{r.even, r.odd}[i%2], add}
		add.V, add.W = add.W, steps[i].dst
	}
	return steps
}
