package precond_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/internal/testproblem"
	"github.com/geneig/geneig/kernels"
	"github.com/geneig/geneig/precond"
)

// remapped returns the n × n sum of the terms that edit emits for a's entries.
func remapped(a *csr.Matrix, n int, edit func(i, j int, v float64, emit func(i, j int, v float64))) *csr.Matrix {
	var rows, cols []int32
	var values []float64
	a.DoNonZero(func(i, j int, v float64) {
		edit(i, j, v, func(i, j int, v float64) {
			rows, cols, values = append(rows, int32(i)), append(cols, int32(j)), append(values, v)
		})
	})
	m, err := csr.FromTriplets(n, n, rows, cols, values)
	if err != nil {
		panic(err)
	}
	return m
}

func revalued(a *csr.Matrix, value func(i, j int, v float64) float64) *csr.Matrix {
	return remapped(a, a.Size(), func(i, j int, v float64, emit func(int, int, float64)) {
		if v = value(i, j, v); v != 0 {
			emit(i, j, v)
		}
	})
}

func withDiagonal(a *csr.Matrix, value func(i int, v float64) float64) *csr.Matrix {
	return revalued(a, func(i, j int, v float64) float64 {
		if i == j {
			return value(i, v)
		}
		return v
	})
}

// laplacianCopies returns uncoupled copies of the Laplacian of a's graph, and
// after them three isolated vertices.
func laplacianCopies(a *csr.Matrix, copies int) *csr.Matrix {
	n := a.Size()
	return remapped(a, copies*n+3, func(i, j int, _ float64, emit func(int, int, float64)) {
		for c := 0; c < copies && i != j; c++ {
			emit(c*n+i, c*n+j, -1)
			emit(c*n+i, c*n+i, 1)
		}
	})
}

func noiseBlock(rows, cols int) block.Vectors {
	x, random := block.New[float64](rows, cols), rand.New(rand.NewPCG(3, 4))
	for i := range x.Data {
		x.Data[i] = random.NormFloat64()
	}
	return x
}

func mustMultigrid(tb testing.TB, team *blas.Team, a *csr.Matrix, settings precond.MultigridSettings) *precond.Multigrid {
	tb.Helper()
	m, err := precond.NewMultigrid(tb.Context(), team, a.Entries(), settings)
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

// multigridSteps counts the steps of conjugate gradients that take the residual
// of a consistent system, scaled to a unit diagonal, down by 1e-8.
func multigridSteps(a *csr.Matrix, m block.Operator) int {
	const most = 200
	n := a.Size()
	p, q, r, z := block.New[float64](n, 1), block.New[float64](n, 1), block.New[float64](n, 1), noiseBlock(n, 1)
	scale := a.Diagonal()
	for i, d := range scale {
		scale[i] = 1 / math.Sqrt(max(d, 1e-100))
	}
	floats.Mul(z.Data, scale)
	a.Apply(r, z)
	norm := func() float64 { return floats.Norm(floats.MulTo(q.Data, r.Data, scale), 2) }
	goal, previous := 1e-8*norm(), 1.0
	for step := range most {
		if norm() <= goal {
			return step
		}
		m.Apply(z, r)
		rz := floats.Dot(r.Data, z.Data)
		floats.AddScaledTo(p.Data, z.Data, rz/previous, p.Data)
		a.Apply(q, p)
		floats.AddScaled(r.Data, -rz/floats.Dot(p.Data, q.Data), q.Data)
		previous = rz
	}
	return most
}

type multigridCase struct {
	name            string
	a               *csr.Matrix
	unknowns, steps int
}

func multigridCases() []multigridCase {
	tets, free := testproblem.Tetrahedra(14, 13, 12, 1).A, testproblem.Elasticity(14, 7, 6, false, 1).A
	beam := testproblem.Elasticity(30, 5, 5, true, 1).A
	penalties := func(i int, v float64) float64 {
		if i < 3*7*6 {
			return 1e36
		}
		return v
	}
	return []multigridCase{
		{"one unknown", testproblem.Grid(1).A, 1, 1},
		{"tiny", testproblem.Grid(5, 7).A, 1, 2},
		{"diagonal", csr.Diagonal(floats.LogSpan(make([]float64, 600), 1e-19, 1e36)), 1, 2},
		{"mass", testproblem.Tetrahedra(9, 9, 9, 1).B, 1, 8},
		{"line", testproblem.Grid(40000).A, 1, 12},
		{"square", testproblem.Grid(60, 60).A, 1, 10},
		{"tetrahedra", tets, 1, 10},
		{"small units", revalued(tets, func(_, _ int, v float64) float64 { return 1e-19 * v }), 1, 10},
		{"stretched", testproblem.FiniteElements(12, 300).A, 1, 18},
		{"hubs", laplacianCopies(testproblem.Graph(5000, 8, 1).A, 1), 1, 14},
		{"islands", laplacianCopies(testproblem.Grid(3, 3).A, 300), 1, 12},
		{"two parts", laplacianCopies(testproblem.Grid(30, 30).A, 2), 1, 12},
		{"beam", beam, 3, 20},
		{"dropped zeros", revalued(beam, func(i, j int, v float64) float64 {
			if math.Abs(v) < 1e3 && i != j {
				return 0
			}
			return v
		}), 3, 20},
		{"free body", free, 3, 15},
		{"barely held", withDiagonal(free, func(_ int, v float64) float64 { return v * (1 + 1e-10) }), 3, 36},
		{"penalties", withDiagonal(free, penalties), 3, 18},
	}
}

func TestMultigridConverges(t *testing.T) {
	for _, c := range multigridCases() {
		m := mustMultigrid(t, nil, c.a, precond.MultigridSettings{})
		steps := multigridSteps(c.a, m)
		t.Logf("%s: %d steps", c.name, steps)
		if steps > c.steps || m.Unknowns() != c.unknowns || m.Size() != c.a.Size() {
			t.Errorf("%s: %d steps with %d unknowns a node, want at most %d with %d", c.name, steps, m.Unknowns(), c.steps, c.unknowns)
		}
		if work := m.Work() / float64(c.a.NNZ()); work < 2 || work > 20 {
			t.Errorf("%s: a cycle costs %.1f products", c.name, work)
		}
	}
}

func TestMultigridIsSymmetricPositiveDefinite(t *testing.T) {
	for _, a := range []*csr.Matrix{
		testproblem.Tetrahedra(7, 7, 6, 1).A, testproblem.Elasticity(6, 4, 4, false, 1).A,
		laplacianCopies(testproblem.Graph(150, 4, 1).A, 2),
	} {
		n := a.Size()
		identity, inverse := block.New[float64](n, n), block.New[float64](n, n)
		for i := range n {
			identity.Set(i, i, 1)
		}
		mustMultigrid(t, nil, a, precond.MultigridSettings{}).Apply(inverse, identity)
		dense := mat.DenseCopyOf(block.ToDense(inverse))
		var skew mat.Dense
		skew.Sub(dense, dense.T())
		if asymmetry := skew.Norm(2) / dense.Norm(2); !(asymmetry < 1e-4) {
			t.Errorf("%d rows: asymmetry %g", n, asymmetry)
		}
		if !new(mat.Cholesky).Factorize(mat.NewSymDense(n, dense.RawMatrix().Data)) {
			t.Errorf("%d rows: not definite", n)
		}
	}
}

func TestMultigridHasTheSameBitsOnAnyTeam(t *testing.T) {
	for _, a := range []*csr.Matrix{testproblem.Tetrahedra(20, 20, 20, 1).A, testproblem.Elasticity(16, 8, 8, true, 1).A} {
		x := noiseBlock(a.Size(), 19)
		serial, parallel := x.Clone(), x.Clone()
		mustMultigrid(t, nil, a, precond.MultigridSettings{}).ApplyOn(nil, serial, x)
		team := blas.NewTeam(0)
		mustMultigrid(t, team, a, precond.MultigridSettings{}).ApplyOn(team, parallel, x)
		if !slices.Equal(serial.Data, parallel.Data) {
			t.Errorf("%d rows: the results differ", a.Size())
		}
	}
}

func TestMultigridTakesColumnsOfAnySize(t *testing.T) {
	a := testproblem.Grid(30, 30).A
	n, sizes := a.Size(), slices.Repeat([]float64{1, 0, 1e-250, 1e250, 1e-40, -1e40, 3}, 5)
	m, x := mustMultigrid(t, nil, a, precond.MultigridSettings{}), block.New[float64](n, len(sizes)+3).ColRange(1, len(sizes)+1)
	one, want := noiseBlock(n, 1), block.New[float64](n, 1)
	kernels.Mul(x, 1, one, block.Of(1, len(sizes), sizes), false)
	m.Apply(want, one)
	m.Apply(x, x)
	for j, size := range sizes {
		for i, v := range want.Data {
			if !(math.Abs(x.At(i, j)-size*v) <= 1e-4*math.Abs(size)) {
				t.Fatalf("column of size %g: row %d is %g, want %g", size, i, x.At(i, j), size*v)
			}
		}
	}
}

func TestMultigridTakesColumnIndicesInAnyOrder(t *testing.T) {
	for _, a := range []*csr.Matrix{testproblem.Grid(40, 40).A, testproblem.Elasticity(12, 6, 6, true, 1).A} {
		rowPtr, colIdx, values := a.Raw()
		colIdx, values = slices.Clone(colIdx), slices.Clone(values)
		for i := range a.Size() {
			cols, row := colIdx[rowPtr[i]:], values[rowPtr[i]:]
			rand.New(rand.NewPCG(uint64(i), 0)).Shuffle(rowPtr[i+1]-rowPtr[i], func(k, l int) {
				cols[k], cols[l], row[k], row[l] = cols[l], cols[k], row[l], row[k]
			})
		}
		m, err := precond.NewMultigrid(t.Context(), nil, spblas.Assemble(a.Size(), rowPtr, colIdx, values), precond.MultigridSettings{})
		if err != nil {
			t.Fatal(err)
		}
		if steps := multigridSteps(a, m); steps > 16 {
			t.Errorf("%d rows: %d steps", a.Size(), steps)
		}
	}
}

// Changing the sign of every other unknown hides the smooth vectors.
func TestMultigridUsesTheCallersVectors(t *testing.T) {
	const side = 61
	a := revalued(testproblem.Grid(side, side).A, func(_, _ int, v float64) float64 { return math.Abs(v) })
	modes := block.New[float64](a.Size(), 4)
	for i := range a.Size() {
		wave := func(k, at int) float64 { return math.Sin(math.Pi * float64(k*(at+1)) / (side + 1)) }
		for j := range modes.Cols {
			modes.Set(i, j, float64(1-i%2*2)*wave(1+j/2, i/side)*wave(1+j%2, i%side))
		}
	}
	without := multigridSteps(a, mustMultigrid(t, nil, a, precond.MultigridSettings{}))
	for _, settings := range []precond.MultigridSettings{{NearNull: modes.ColRange(0, 1)}, {NearNull: modes}, {Hints: modes}} {
		if steps := multigridSteps(a, mustMultigrid(t, nil, a, settings)); steps > without/3 {
			t.Errorf("%d steps with %d near-null vectors and %d hints, and %d without", steps, settings.NearNull.Cols, settings.Hints.Cols, without)
		}
	}
}

func TestMultigridSurvivesUselessHints(t *testing.T) {
	for _, a := range []*csr.Matrix{testproblem.Grid(900).A, testproblem.Grid(12, 12, 12).A, testproblem.Elasticity(12, 6, 6, true, 1).A} {
		for _, hints := range []block.Vectors{block.New[float64](a.Size(), 2), noiseBlock(a.Size(), 40)} {
			if steps := multigridSteps(a, mustMultigrid(t, nil, a, precond.MultigridSettings{Hints: hints})); steps > 18 {
				t.Errorf("%d rows, %d hints: %d steps", a.Size(), hints.Cols, steps)
			}
		}
	}
}

func TestMultigridRefusals(t *testing.T) {
	grid := testproblem.Grid(40, 40)
	diagonal := func(value float64) *csr.Matrix {
		return withDiagonal(grid.A, func(int, float64) float64 { return value })
	}
	beside := func(value float64) *csr.Matrix {
		return revalued(grid.A, func(i, j int, v float64) float64 {
			if i+j == 1 {
				return value
			}
			return v
		})
	}
	oblong, _ := csr.FromTriplets(2, 3, nil, nil, nil)
	infinite := block.Of(1600, 1, slices.Repeat([]float64{math.Inf(1)}, 1600))
	for name, c := range map[string]struct {
		a        *csr.Matrix
		settings precond.MultigridSettings
		want     error
	}{
		"negative diagonal":       {a: diagonal(-4), want: precond.ErrNotDefinite},
		"zero diagonal":           {a: diagonal(0), want: precond.ErrNotDefinite},
		"large coupling":          {a: beside(5), want: precond.ErrNotDefinite},
		"one negative eigenvalue": {a: diagonal(4 - 2*grid.Spectrum[0]), want: precond.ErrNotDefinite},
		"many":                    {a: diagonal(2), want: precond.ErrNotDefinite},
		"NaN":                     {a: beside(math.NaN()), want: precond.ErrMultigridInput},
		"Inf":                     {a: diagonal(math.Inf(1)), want: precond.ErrMultigridInput},
		"not square":              {a: oblong, want: precond.ErrMultigridInput},
		"short hints":             {grid.A, precond.MultigridSettings{Hints: noiseBlock(9, 2)}, precond.ErrMultigridInput},
		"infinite vector":         {grid.A, precond.MultigridSettings{NearNull: infinite}, precond.ErrMultigridInput},
		"too many vectors":        {grid.A, precond.MultigridSettings{NearNull: noiseBlock(1600, 33)}, precond.ErrMultigridInput},
	} {
		if _, err := precond.NewMultigrid(t.Context(), nil, c.a.Entries(), c.settings); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := precond.NewMultigrid(ctx, nil, grid.A.Entries(), precond.MultigridSettings{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
}

func TestMultigridOfNothing(t *testing.T) {
	if m := mustMultigrid(t, nil, csr.Diagonal(nil), precond.MultigridSettings{}); m.Size() != 0 || m.Work() != 0 {
		t.Errorf("size %d and work %g", m.Size(), m.Work())
	}
}

func ExampleNewMultigrid() {
	stiffness := testproblem.Elasticity(20, 6, 6, true, 1).A
	m, err := precond.NewMultigrid(context.Background(), nil, stiffness.Entries(), precond.MultigridSettings{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(m.Size(), "unknowns,", m.Unknowns(), "a node")
	// Output: 2160 unknowns, 3 a node
}
