package solver_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/ranks"
	"github.com/geneig/geneig/internal/testproblem"
	"github.com/geneig/geneig/solver"
)

// share is a rank's part in a solve, which a test may change before it starts.
type share struct {
	rank, lo, hi int
	ctx          context.Context
	a, b         block.Operator
	settings     solver.Settings
}

// solveOnRanks gives the rows cuts[p] to cuts[p+1]-1 to rank p. It demands the
// same outcome on all, and returns that with all the rows of the vectors.
func (p pencil) solveOnRanks(t *testing.T, cuts []int, k int, settings solver.Settings, change func(*share)) (*solver.Result, error) {
	t.Helper()
	results, errs := make([]*solver.Result, len(cuts)-1), make([]error, len(cuts)-1)
	ranks.Simulate(len(results), func(c ranks.Comm) {
		s := &share{rank: c.Rank(), lo: cuts[c.Rank()], hi: cuts[c.Rank()+1], ctx: t.Context(), settings: settings}
		rowsOf := func(m mat.Matrix) block.Operator {
			if m == nil {
				return nil
			}
			return must(ranks.NewMatrix(c, ranks.CopyRows(must(csr.FromMatrix(m)), s.lo, s.hi)))
		}
		if s.a, s.b, s.settings.Threads = rowsOf(p.a), rowsOf(p.b), 1; change != nil {
			change(s)
		}
		result, err := solver.Solve(s.ctx, s.a, s.b, k, &s.settings)
		if results[s.rank], errs[s.rank] = result, err; result != nil {
			result.Vectors = block.ToDense(ranks.Collect(c, block.FromDense(result.Vectors)))
		}
	})
	for rank, err := range errs {
		if fmt.Sprint(err) != fmt.Sprint(errs[0]) || results[0] != nil && !slices.Equal(results[rank].Values, results[0].Values) {
			t.Fatalf("rank %d ends with %v, %v and rank 0 with %v, %v", rank, results[rank], err, results[0], errs[0])
		}
	}
	return results[0], errors.Join(errs...)
}

func evenCuts(n, count int) (cuts []int) {
	for p := range count + 1 {
		cuts = append(cuts, p*n/count)
	}
	return cuts
}

func (p pencil) expectOnRanks(t *testing.T, cuts []int, k int, settings solver.Settings, change func(*share)) *solver.Result {
	t.Helper()
	result, err := p.solveOnRanks(t, cuts, k, settings, change)
	if err != nil {
		t.Fatal(err)
	}
	if p.b == nil {
		p.b = csr.Diagonal(repeat(p.size(), 1))
	}
	p.check(t, result, p.wanted(settings.Which, k), 1e-7)
	return result
}

func TestRanksFindThePairs(t *testing.T) {
	t.Parallel()
	mesh, grid := generated(testproblem.FiniteElements(23, 17)), testproblem.Grid(9, 8, 7)
	pencils := map[string]pencil{
		"mesh": mesh, "shuffled": mesh.shuffled(), "pieces": generated(testproblem.FiniteElements(30)).parts(1, 2, 3, -5, 7).shuffled(),
		"no B": {grid.A, nil, grid.Spectrum}, "tiny": generated(testproblem.FiniteElements(3)),
	}
	for name, p := range pencils {
		n := p.size()
		for _, cuts := range [][]int{{0, n}, evenCuts(n, 2), evenCuts(n, 5), {0, 0, n / 3, n / 3, n}} {
			for _, which := range []solver.Which{solver.Largest, solver.Smallest, solver.Magnitude} {
				t.Run(fmt.Sprint(name, cuts, which), func(t *testing.T) {
					p.expectOnRanks(t, cuts, 3, solver.Settings{Which: which}, nil)
				})
			}
		}
	}
}

// matrixFree hides the entries of a shared matrix.
type matrixFree struct{ opaque }

func (m matrixFree) Ranks() solver.Ranks { return m.Operator.(*ranks.Matrix).Ranks() }

func TestRanksServeEveryMethod(t *testing.T) {
	t.Parallel()
	p := generated(testproblem.FiniteElements(15, 11))
	n := p.size()
	all := map[string]solver.Settings{
		"rggenelink":            {Method: solver.RgGenELinK{}},
		"rggenelink smallest":   {Method: solver.RgGenELinK{}, Which: solver.Smallest},
		"rggenelink polynomial": {Method: solver.RgGenELinK{}, Preconditioning: solver.Polynomial},
		"nesterov":              {Method: solver.RgGenELinK{Inner: solver.Nesterov{}}},
	}
	for kind := solver.Jacobi; kind <= solver.Cholesky; kind++ {
		all[kind.String()] = solver.Settings{Which: solver.Smallest, Preconditioning: kind}
		all[kind.String()+" largest"] = solver.Settings{Preconditioning: kind}
	}
	for name, settings := range all {
		t.Run(name, func(t *testing.T) { p.expectOnRanks(t, []int{0, n / 2, n / 2, n}, 3, settings, nil) })
	}
	t.Run("matrix-free", func(t *testing.T) {
		p.expectOnRanks(t, evenCuts(n, 3), 3, solver.Settings{}, func(s *share) { s.a = matrixFree{opaque{s.a}} })
		p.expectOnRanks(t, []int{0, 0, 9, n}, 3, solver.Settings{}, func(s *share) { s.b = matrixFree{opaque{s.b}} })
	})
}

// The rows of a shuffled mesh move between ranks, and the blocks must follow.
func TestRanksKeepTheCallersRowsAndSigns(t *testing.T) {
	t.Parallel()
	p := generated(testproblem.Tetrahedra(6, 5, 5, 1)).shuffled()
	cuts, alone := evenCuts(p.size(), 3), p.expect(t, 4, solver.Settings{Tolerance: 1e-11})
	columns := func(s *share, lo, hi int) mat.Matrix { return alone.Vectors.Slice(s.lo, s.hi, lo, hi) }
	next, err := p.solveOnRanks(t, cuts, 2, solver.Settings{Tolerance: 1e-11}, func(s *share) {
		s.settings.Constraints, s.settings.Start = columns(s, 0, 2), columns(s, 2, 3)
	})
	if err != nil || !mat.EqualApprox(next.Vectors, alone.Vectors.Slice(0, p.size(), 2, 4), 1e-6) {
		t.Fatalf("the third and fourth vectors differ from those of one process: %v", err)
	}
}

func TestRanksBlockThePolynomialForTheCache(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it needs a matrix that exceeds the cache")
	}
	grid := testproblem.Grid(40, 40, 110)
	p, settings := pencil{grid.A, nil, grid.Spectrum}, solver.Settings{Tolerance: 1e-4}
	result, err := p.solveOnRanks(t, []int{0, 80_000, p.size()}, 9, settings, nil)
	if err != nil || math.Abs(result.Values[0]/slices.Max(p.spectrum)-1) > 1e-5 || result.Stats.Iterations > 25 {
		t.Fatalf("got %v after %d iterations, with %v; want %v", result.Values[0], result.Stats.Iterations, err, slices.Max(p.spectrum))
	}
}

func TestRanksFailTogether(t *testing.T) {
	t.Parallel()
	p := generated(testproblem.FiniteElements(300))
	spoiled := func(m mat.Matrix, row, col int, value float64) mat.Matrix {
		return edited(m, func(i, j int, v float64) float64 {
			if i == row && j == col {
				return value
			}
			return v
		})
	}
	onLast := func(change func(*share)) func(*share) {
		return func(s *share) {
			if s.rank == 2 {
				change(s)
			}
		}
	}
	cancelAt := func(iteration int) func(*share) {
		return onLast(func(s *share) {
			var cancel func()
			if s.ctx, cancel = context.WithCancel(s.ctx); iteration < 0 {
				cancel()
			}
			s.settings.Progress = func(p solver.Progress) {
				if p.Iteration == iteration {
					cancel()
				}
			}
		})
	}
	indefinite := edited(p.b, func(i, j int, v float64) float64 {
		if i+j == 399 {
			return 9 * v
		}
		return v
	})
	for _, c := range []struct {
		p      pencil
		change func(*share)
		kind   error
		text   string
	}{
		{pencil{a: spoiled(p.a, 250, 251, math.NaN()), b: p.b}, nil, solver.ErrNotFinite, "row 251, column 252"},
		{pencil{a: spoiled(p.a, 200, 199, 7), b: p.b}, nil, solver.ErrNotSymmetric, "row 201, column 200 holds 7"},
		{pencil{a: p.a, b: spoiled(p.b, 250, 250, -1)}, nil, solver.ErrNotDefinite, "row 251"},
		{pencil{a: p.a, b: indefinite}, nil, solver.ErrNotDefinite, "xᵀBx"},
		{p, onLast(func(s *share) { s.settings.Tolerance = 1e-3 }), solver.ErrSetting, "ranks differ"},
		{p, onLast(func(s *share) { s.settings.Start = mat.NewDense(100, 1, nil) }), solver.ErrSize, "on another"},
		{p, onLast(func(s *share) { s.b = csr.Diagonal(repeat(100, 1)) }), solver.ErrSetting, "same ranks"},
		{p, func(s *share) { s.settings.Method = solver.Dense{} }, solver.ErrSetting, "across ranks"},
		{p, func(s *share) { s.settings.Prove = true }, solver.ErrSetting, "across ranks"},
		{p, cancelAt(-1), context.Canceled, "canceled"},
		{p, cancelAt(2), context.Canceled, "not converged"},
	} {
		_, err := c.p.solveOnRanks(t, evenCuts(300, 3), 2, solver.Settings{}, c.change)
		if err == nil {
			t.Fatalf("no error, want %q", c.text)
		}
		for rank, err := range err.(interface{ Unwrap() []error }).Unwrap() {
			if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.text) {
				t.Errorf("rank %d has %q, want %q and %q", rank, err, c.kind, c.text)
			}
		}
	}
}
