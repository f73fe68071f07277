package solver_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/testproblem"
	"github.com/geneig/geneig/solver"
)

// scrambled returns a sparse pencil with these eigenvalues, and a B of that condition.
func scrambled(values []float64, condition float64, seed uint64) pencil {
	n, rng := len(values), rand.New(rand.NewPCG(seed, 0))
	p := pencil{a: csr.Diagonal(values), b: identity(n), spectrum: values}
	for layer := range 2 {
		partner, cosines, sines := make([]int, n), make([]float64, n), make([]float64, n)
		for pair := range slices.Chunk(rng.Perm(n), 2) {
			i, j := pair[0], pair[1]
			sine, cosine := math.Sincos(7 * rng.Float64())
			scale := math.Pow(condition, float64(1-layer)*rng.Float64()/2)
			partner[i], cosines[i], sines[i] = j, scale*cosine, scale*sine
			partner[j], cosines[j], sines[j] = i, cosine, -sine
		}
		turn := func(i, j int, v float64, emit func(int, int, float64)) {
			emit(i, j, cosines[i]*cosines[j]*v)
			emit(partner[i], j, sines[i]*cosines[j]*v)
			emit(i, partner[j], cosines[i]*sines[j]*v)
			emit(partner[i], partner[j], sines[i]*sines[j]*v)
		}
		p.a, p.b = mapped(p.a, n, turn), mapped(p.b, n, turn)
	}
	return p
}

func TestLegitimatePencilsDoNotStall(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	part, bulk := generated(testproblem.FiniteElements(7, 6)), ramp(600, -1, 1)
	for _, c := range []struct {
		name  string
		p     pencil
		k     int
		which solver.Which
	}{
		{"near-identical parts", part.parts(ramp(40, 1, 1+1e-6)...), 5, solver.Largest},
		{"near-identical parts, low end", part.parts(ramp(40, 1, 1+1e-5)...), 45, solver.Smallest},
		{"an outlier at 50", scrambled(slices.Concat(bulk, []float64{50, 0.9999}), 1e4, 1), 3, solver.Largest},
		{"outliers at 1e3 and 1e5", scrambled(slices.Concat(bulk, []float64{1e3, 1e5}), 1e2, 2), 8, solver.Largest},
		{"an outlier over a plateau", scrambled(slices.Concat(ramp(400, -1, 0.99), repeat(200, 0.995), []float64{0.996, 800}), 1e3, 3), 12, solver.Magnitude},
		{"a cluster just above a plateau", scrambled(slices.Concat(ramp(400, -1, 0.9), repeat(198, 0.95), []float64{0.9505, 0.951}), 1, 4), 5, solver.Largest},
		{"rank two in magnitude", byGonum(csr.Diagonal(sequence(300, func(i int) float64 { return spike(9, 0.1)(i) - spike(200, 0.02)(i) })), testproblem.Grid(300).A), 3, solver.Magnitude},
	} {
		for form, operator := range forms {
			t.Run(c.name+"/"+form, func(t *testing.T) {
				limit := map[bool]int{true: 150, false: 3000}[form == "entries"]
				result, err := solver.Solve(t.Context(), operator(c.p.a), operator(c.p.b), c.k, &solver.Settings{Which: c.which, MaxIterations: limit})
				if err != nil {
					t.Fatal(err)
				}
				c.p.check(t, result, c.p.wanted(c.which, c.k), 1e-7)
			})
		}
	}
}

// The pairs after an outlier meet the tolerance in their own right, reaction and all.
func TestOutliersLeaveTrueResiduals(t *testing.T) {
	t.Parallel()
	mesh := generated(testproblem.FiniteElements(25, 23))
	for _, outlier := range []float64{1e5, 1e8, 1e12} {
		p := pencil{a: plus(mesh.a, spike(300, outlier)), b: mesh.b}
		result := must(p.solve(t, 6, solver.Settings{}))
		p.checkResiduals(t, result, solver.DefaultTolerance, 0)
	}
}

func TestAStallNamesACauseAndANextStep(t *testing.T) {
	t.Parallel()
	mesh := testproblem.FiniteElements(20, 19)
	single := after(0, mesh.A, func(v float64) float64 { return float64(float32(v)) })
	for _, c := range []struct {
		a        block.Operator
		settings solver.Settings
		words    string
	}{
		{mesh.A, solver.Settings{Tolerance: 1e-30}, "rounding error"},
		{single, solver.Settings{Tolerance: 1e-12}, "too inexact"},
		{single, solver.Settings{Tolerance: 1e-12, Method: solver.RgGenELinK{}}, "to auto"},
	} {
		_, err := solver.Solve(t.Context(), c.a, mesh.B, 4, &c.settings)
		if !errors.Is(err, solver.ErrStalled) || !strings.Contains(err.Error(), c.words) || !strings.Contains(err.Error(), ", so ") {
			t.Errorf("got %v, want a stall with %q and advice", err, c.words)
		}
	}
}

func TestMagnitudeBesideAnOutlier(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 5))
		values := append(sequence(399, func(int) float64 { return 2*rng.Float64() - 1 }), -1e8)
		p := scrambled(values, 1, seed)
		result, err := p.solve(t, 8, solver.Settings{Which: solver.Magnitude})
		if err != nil {
			t.Fatal(seed, err)
		}
		if want := p.wanted(solver.Magnitude, 8); !floats.EqualApprox(result.Values, want, 1e-6) {
			t.Errorf("seed %d: got %v, want %v", seed, result.Values, want)
		}
	}
}

// replaceable is an operator that can change during a solve.
type replaceable struct{ block.Operator }

// Beside an outlier, rounding error can make the first values of an end overstate the true
// ones. Here the operator does that. The other end must not take them on trust.
func TestMagnitudeDoesNotTrustRoughValues(t *testing.T) {
	t.Parallel()
	with := func(lowest ...float64) block.Operator {
		return csr.Diagonal(slices.Concat(ramp(400, -0.01, 0.01), []float64{2, 0.95, 0.94}, lowest))
	}
	a := &replaceable{with(-1.5, -1.4)}
	settings := &solver.Settings{Which: solver.Magnitude, Progress: func(solver.Progress) { a.Operator = with(-0.9, -0.8) }}
	if got, want := must(solver.Solve(t.Context(), a, nil, 3, settings)).Values, []float64{2, 0.95, 0.94}; !floats.EqualApprox(got, want, 1e-8) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Each of these fails without the mechanism that it is named for.
func TestRemediesForStalls(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	well := func(depth, difference float64) pencil {
		return withRepeatedFunction(plus(testproblem.Grid(200).A, spike(100, depth)), 100, difference)
	}
	outlier := func(seed uint64) pencil {
		rng := rand.New(rand.NewPCG(seed, 0))
		bulk := sequence(499, func(int) float64 { return 2*rng.Float64() - 1 })
		return scrambled(append(bulk, 1e12), 1, rng.Uint64())
	}
	load := func(seed uint64) pencil {
		rng := rand.New(rand.NewPCG(seed, 0))
		return byGonum(csr.Diagonal(sequence(300, func(int) float64 { return rng.NormFloat64() * float64(rng.IntN(20)/19) })), testproblem.Grid(300).A)
	}
	for _, c := range []struct {
		name     string
		p        pencil
		k        int
		settings solver.Settings
	}{
		{"a wider block", generated(testproblem.FiniteElements(7, 6)).parts(ramp(24, 1, 1+2.2e-07)...), 1, solver.Settings{Preconditioning: solver.Jacobi}},
		{"a cautious polynomial", well(-50, 0x1p-13), 5, solver.Settings{Which: solver.Smallest, Preconditioning: solver.Polynomial}},
		{"the floor of long vectors", well(-50, 0x1p-14), 1, solver.Settings{Which: solver.Magnitude}},
		{"a lower degree after overflow", outlier(1), 8, solver.Settings{Which: solver.Magnitude}},
		{"another turn for each end", load(3), 30, solver.Settings{Which: solver.Magnitude, Method: solver.LOBPCG{}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.settings.MaxIterations = 600
			result, err := c.p.solve(t, c.k, c.settings)
			if want := c.p.wanted(c.settings.Which, c.k); err != nil || !floats.EqualApprox(result.Values, want, 1e-5) {
				t.Errorf("got %v and %v, want %v", result.Values, err, want)
			}
		})
	}
}

// The stages of an end stop early once the other end outranks what is left. Over twelve
// orders of magnitude a run may stall, but not go wrong.
func TestManyGradedMagnitudes(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	for seed := range uint64(5) {
		rng := rand.New(rand.NewPCG(seed, 0))
		p := scrambled(sequence(200, func(int) float64 { return rng.NormFloat64() * math.Pow(10, 12*rng.Float64()-4) }), 1, seed)
		result, err := p.solve(t, 170, solver.Settings{Which: solver.Magnitude, Method: solver.LOBPCG{}, Tolerance: 1e-4})
		if !errors.Is(err, solver.ErrStalled) && (err != nil || !floats.EqualApprox(result.Values, p.wanted(solver.Magnitude, 170), 1e-4)) {
			t.Errorf("seed %d: got the error %v, or wrong values", seed, err)
		}
	}
}

func TestRgGenELinKRefusesMasslessRows(t *testing.T) {
	t.Parallel()
	mesh := generated(testproblem.FiniteElements(9, 8))
	_, err := pencil{a: mesh.a, b: massless(mesh.b)}.solve(t, 2, solver.Settings{Which: solver.Smallest, Method: solver.RgGenELinK{}})
	if !errors.Is(err, solver.ErrNotDefinite) {
		t.Errorf("got %v", err)
	}
}
