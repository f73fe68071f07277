package solver_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/testproblem"
	"github.com/geneig/geneig/solver"
)

var iterative = []solver.Method{solver.LOBPCG{}, solver.RgGenELinK{}}

func columns(m *mat.Dense, lo, hi int) mat.Matrix {
	rows, _ := m.Dims()
	return m.Slice(0, rows, lo, hi)
}

func TestReorderingIsInvisibleAndBitsIgnoreThreads(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("large")
	}
	p := generated(testproblem.FiniteElements(22, 21, 20)).shuffled()
	for which := range solver.Magnitude + 1 {
		want := p.expect(t, 3, solver.Settings{Which: which, Threads: 1})
		var group sync.WaitGroup
		for threads := 2; threads <= 3; threads++ {
			group.Go(func() {
				got, err := p.solve(t, 3, solver.Settings{Which: which, Threads: threads})
				if err != nil || !slices.Equal(got.Values, want.Values) || !mat.Equal(got.Vectors, want.Vectors) {
					t.Errorf("%d threads changed the result (error %v)", threads, err)
				}
			})
		}
		group.Wait()
	}
}

func TestSignsAreFixed(t *testing.T) {
	t.Parallel()
	p := generated(testproblem.FiniteElements(9, 7))
	want := p.expect(t, 5, solver.Settings{Method: solver.Dense{}}).Vectors
	for seed, method := range iterative {
		if got := p.expect(t, 5, solver.Settings{Method: method, Seed: uint64(seed)}).Vectors; !mat.EqualApprox(got, want, 1e-4) {
			t.Errorf("%s gave other vectors than the dense method", method)
		}
	}
}

func TestManyPairsComeInWindows(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("large")
	}
	p := generated(testproblem.Grid(8, 7)).parts(repeat(30, 1)...)
	p.expect(t, 125, solver.Settings{Method: solver.LOBPCG{}})
}

func TestConstraintsGiveTheNextPairs(t *testing.T) {
	t.Parallel()
	p := generated(testproblem.FiniteElements(13, 11))
	for _, method := range methods {
		for which := range solver.Magnitude + 1 {
			first := p.expect(t, 4, solver.Settings{Which: which}).Vectors
			var redundant mat.Dense
			redundant.Augment(first, columns(first, 0, 2))
			next, err := p.solve(t, 3, solver.Settings{Which: which, Method: method, Constraints: &redundant})
			if err != nil {
				t.Fatal(method, which, err)
			}
			p.check(t, next, p.wanted(which, 7)[4:], 1e-7)
		}
	}
}

func TestWarmStartsHideNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	part := generated(testproblem.FiniteElements(15, 14))
	p, own := part.parts(1, 0.99, 1.01), part.size()
	for which := range solver.Magnitude + 1 {
		exact := p.expect(t, 9, solver.Settings{Which: which}).Vectors
		inOnePart, rough := mat.NewDense(3*own, 4, nil), mat.NewDense(3*own, 20, nil)
		inOnePart.Copy(part.expect(t, 4, solver.Settings{Which: which}).Vectors)
		rough.Copy(gaussian(rand.New(rand.NewPCG(1, 1)), own, 20))
		starts := map[string]mat.Matrix{
			"the answer": columns(exact, 0, 4), "too few": columns(exact, 0, 2), "too many": exact, "all but the first": columns(exact, 1, 5),
			"exact in one part": inOnePart, "rough in one part": rough, "zero": mat.NewDense(3*own, 4, nil),
		}
		for name, start := range starts {
			t.Run(fmt.Sprint(name, which), func(t *testing.T) { p.expect(t, 4, solver.Settings{Which: which, Start: start}) })
		}
		p.expect(t, 4, solver.Settings{Which: which, Start: inOnePart, Method: solver.RgGenELinK{}})
	}
}

func TestWarmStartPaysOffOnANearbyPencil(t *testing.T) {
	t.Parallel()
	mesh := testproblem.Tetrahedra(12, 11, 10, 1)
	nearby := pencil{a: edited(mesh.A, func(i, j int, v float64) float64 { return v * (1 + 1e-5*math.Sin(float64(i+j))) }), b: mesh.B}
	operators := func(p pencil) (a, b block.Operator) { return forms["diagonal"](p.a), forms["diagonal"](p.b) }
	start := must(solver.Solve(t.Context(), mesh.A, mesh.B, 10, nil)).Vectors
	a, b := operators(nearby)
	cold, warm := must(solver.Solve(t.Context(), a, b, 10, nil)), must(solver.Solve(t.Context(), a, b, 10, &solver.Settings{Start: start}))
	if !floats.EqualApprox(warm.Values, cold.Values, 1e-10) || 4*warm.Stats.AProducts > 3*cold.Stats.AProducts {
		t.Errorf("warm: %v in %d products; cold: %v in %d", warm.Values, warm.Stats.AProducts, cold.Values, cold.Stats.AProducts)
	}
}

func TestSplitClusterIsReported(t *testing.T) {
	t.Parallel()
	p := generated(testproblem.Grid(20, 20)) // the second and third values are equal
	for _, method := range methods {
		for k, want := range map[int]bool{1: false, 2: true, 3: false} {
			if got := p.expect(t, k, solver.Settings{Method: method}).SplitsCluster; got != want {
				t.Errorf("%s, k = %d: SplitsCluster is %v", method, k, got)
			}
		}
	}
}

// changed alters the product of an operator from some call on.
type changed struct {
	block.Operator
	calls  *int
	change func(float64) float64
}

func (c changed) Apply(dst, x block.Vectors) {
	c.Operator.Apply(dst, x)
	if *c.calls--; *c.calls < 0 {
		for i := range dst.Rows {
			for j, v := range dst.Row(i) {
				dst.Set(i, j, c.change(v))
			}
		}
	}
}

func after(calls int, op block.Operator, change func(float64) float64) block.Operator {
	return changed{op, &calls, change}
}

func TestUnfinishedRunsReturnTheirBestPairs(t *testing.T) {
	t.Parallel()
	mesh := testproblem.FiniteElements(20, 19)
	single := after(0, mesh.A, func(v float64) float64 { return float64(float32(v)) })
	for _, method := range iterative {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		cancelLater := func(p solver.Progress) {
			if rows, cols := p.Vectors().Dims(); p.Iteration == 3 && rows == 380 && cols == p.Wanted {
				cancel()
			}
		}
		for _, c := range []struct {
			ctx      context.Context //nolint:containedctx // a table of calls
			a        block.Operator
			settings solver.Settings
			want     error
			accuracy float64
		}{
			{ctx, mesh.A, solver.Settings{Progress: cancelLater}, context.Canceled, 0.8},
			{t.Context(), mesh.A, solver.Settings{MaxIterations: 3}, solver.ErrIterationLimit, 0.8},
			{t.Context(), mesh.A, solver.Settings{Tolerance: 1e-30}, solver.ErrStalled, 1e-12},
			{t.Context(), single, solver.Settings{Tolerance: 1e-12}, solver.ErrStalled, 1e-6},
		} {
			c.settings.Method = method
			result, err := solver.Solve(c.ctx, c.a, mesh.B, 4, &c.settings)
			if !errors.Is(err, c.want) || !errors.Is(err, solver.ErrNotConverged) || result.Stats.Iterations > 2000 {
				t.Fatalf("%s: got %v, want %v", method, err, c.want)
			}
			generated(mesh).check(t, result, generated(mesh).wanted(solver.Largest, 4), c.accuracy)
		}
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	t.Parallel()
	mesh := testproblem.FiniteElements(20, 19)
	a, b, n := mesh.A, mesh.B, 380
	set := func(m mat.Matrix, row, col int, value float64) *csr.Matrix {
		return edited(m, func(i, j int, v float64) float64 {
			if i == row && j == col {
				return value
			}
			return v
		})
	}
	dense := func(m mat.Matrix) block.Operator { return solver.FromMatrix(mat.DenseCopyOf(m)) }
	lower := edited(a, func(i, j int, v float64) float64 { return v * float64(min(max(i-j+1, 0), 1)) })
	indefinite := edited(a, func(i, j int, v float64) float64 { return v - 1.01*mesh.Spectrum[0]*b.At(i, j) })
	notANumber := func(float64) float64 { return math.NaN() }
	for _, c := range []struct {
		a, b     block.Operator
		k        int
		settings solver.Settings
		want     error
		words    string
	}{
		{a: nil, k: 1, want: solver.ErrSize, words: "nil"},
		{a: a, b: testproblem.Grid(5).A, k: 1, want: solver.ErrSize, words: "B has 5 rows"},
		{a: dense(mat.NewDense(3, 4, nil)), k: 1, want: solver.ErrSize, words: "3 × 4"},
		{a: a, k: 0, want: solver.ErrCount, words: "k is 0"},
		{a: a, k: n + 1, want: solver.ErrCount, words: "380"},
		{a: a, k: 1, settings: solver.Settings{Tolerance: math.NaN()}, want: solver.ErrSetting, words: "tolerance"},
		{a: a, k: 1, settings: solver.Settings{Start: mat.NewDense(3, 1, nil)}, want: solver.ErrSize, words: "start"},
		{a: opaque{a}, k: 1, settings: solver.Settings{Preconditioning: solver.Multigrid}, want: solver.ErrSetting, words: "sparse"},
		{a: set(a, 7, 7, math.NaN()), k: 1, want: solver.ErrNotFinite, words: "row 8, column 8"},
		{a: a, b: dense(set(b, 2, 3, math.Inf(1))), k: 1, want: solver.ErrNotFinite, words: "B has +Inf in row 3, column 4"},
		{a: after(0, a, notANumber), k: 1, want: solver.ErrNotFinite, words: "product"},
		{a: after(9, a, notANumber), k: 1, want: solver.ErrNotFinite, words: "product"},
		{a: after(9, a, notANumber), k: 1, settings: solver.Settings{Method: solver.RgGenELinK{}}, want: solver.ErrNotFinite, words: "product"},
		{a: a, k: 1, settings: solver.Settings{Preconditioner: after(2, b, notANumber)}, want: solver.ErrNotFinite, words: "preconditioner"},
		{a: generated(mesh).scaled(1e-200, 1).a.(*csr.Matrix), k: 1, want: solver.ErrRange, words: "rescale"},
		{a: set(a, 4, 5, 9), k: 1, want: solver.ErrNotSymmetric, words: "row 5, column 6 holds 9"},
		{a: dense(set(a, 4, 5, 9)), k: 1, want: solver.ErrNotSymmetric, words: "row 5, column 6 holds 9"},
		{a: opaque{set(a, 4, 5, 9)}, k: 1, want: solver.ErrNotSymmetric, words: "A is not"},
		{a: lower, k: 1, want: solver.ErrNotSymmetric, words: "only one triangle"},
		{a: a, b: set(b, 4, 4, -1), k: 1, want: solver.ErrNotDefinite, words: "row 5"},
		{a: a, b: csr.Diagonal(append(repeat(n-1, 1), 0)), k: 1, want: solver.ErrNotDefinite, words: "smallest"},
		{a: a, b: indefinite, k: 1, want: solver.ErrNotDefinite, words: "B is"},
		{a: a, b: indefinite, k: 1, settings: solver.Settings{Which: solver.Smallest}, want: solver.ErrNotDefinite, words: "B is"},
		{a: a, b: dense(indefinite), k: 1, want: solver.ErrNotDefinite, words: "B is"},
		{a: a, b: opaque{indefinite}, k: 1, want: solver.ErrNotDefinite, words: "B is"},
		{a: a, b: csr.Diagonal(append(repeat(n-2, 0), 1, 1)), k: 3, settings: solver.Settings{Which: solver.Smallest}, want: solver.ErrCount, words: "2 finite"},
	} {
		result, err := solver.Solve(t.Context(), c.a, c.b, c.k, &c.settings)
		if result != nil || !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("got %v, want %v with %q", err, c.want, c.words)
		}
	}
}

// It counts all allocations, so it runs alone.
func TestTheLoopAllocatesNoBlocks(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	mesh := testproblem.FiniteElements(30, 29, 18)
	for _, method := range iterative {
		var allocated []uint64
		settings := solver.Settings{Method: method, MaxIterations: 8, Tolerance: 1e-14, Progress: func(solver.Progress) {
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			allocated = append(allocated, stats.TotalAlloc)
		}}
		if method == (solver.LOBPCG{}) {
			settings.Preconditioning = solver.Polynomial
		}
		_, _ = solver.Solve(t.Context(), mesh.A, mesh.B, 4, &settings)
		if each, oneBlock := (allocated[8]-allocated[4])/4, uint64(mesh.A.Size()*4*8); each >= oneBlock {
			t.Errorf("%s allocates %d bytes an iteration; a block has %d", method, each, oneBlock)
		}
	}
}
