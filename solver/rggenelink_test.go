package solver_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/internal/testproblem"
	"github.com/geneig/geneig/solver"
)

func TestRgGenELinKInEveryGapCategory(t *testing.T) {
	t.Parallel()
	rest := ramp(30, 0.5, 0.1)
	categories := map[string][]float64{ // for k = 4, as in section 6 of the paper
		"a: a gap at k":             slices.Concat(ramp(4, 1, 0.8), rest),
		"b: repeated from the top":  slices.Concat(repeat(6, 1), rest),
		"c: repeated to the bottom": slices.Concat([]float64{1, 0.8}, repeat(30, 0.4)),
		"d: repeated inside":        slices.Concat([]float64{1, 0.9}, repeat(4, 0.7), rest),
		"e: all equal":              repeat(30, 0.7),
	}
	variants := map[string]solver.RgGenELinK{
		"default":           {},
		"fixed m":           {InnerIters: 10, Steps: solver.BarzilaiBorwein{First: 0.1}},
		"constant steps":    {Steps: solver.ConstantStep(1)},
		"mixed, Nesterov":   {Steps: solver.MixedStep{Scale: 30, Offset: 20, Switch: 20}, Inner: solver.Nesterov{}, InnerIters: 8},
		"Nesterov's bounds": {Inner: solver.Nesterov{Lowest: 0.1, Highest: 4}},
	}
	for category, spectrum := range categories {
		p := withSpectrum(spectrum, 8, 1)
		for name, method := range variants {
			t.Run(category+"/"+name, func(t *testing.T) { p.expect(t, 4, solver.Settings{Method: method}) })
		}
	}
}

func TestRgGenELinKOnAMesh(t *testing.T) {
	t.Parallel()
	p := generated(testproblem.FiniteElements(17, 13))
	plain := p.expect(t, 5, solver.Settings{Method: solver.RgGenELinK{}})
	preconditioned := p.expect(t, 5, solver.Settings{Method: solver.RgGenELinK{}, Preconditioning: solver.Polynomial})
	if preconditioned.Stats.Iterations >= plain.Stats.Iterations {
		t.Errorf("%d iterations with the polynomial, %d without", preconditioned.Stats.Iterations, plain.Stats.Iterations)
	}
	for _, scale := range []float64{1e-15, 1e15} {
		p.scaled(scale, 1/scale).expect(t, 5, solver.Settings{Method: solver.RgGenELinK{}})
	}
	p.expect(t, 5, solver.Settings{Method: solver.RgGenELinK{}, Which: solver.Smallest, Preconditioning: solver.Cholesky})
}

func TestPCGSolves(t *testing.T) {
	t.Parallel()
	b := testproblem.FiniteElements(9, 8).B
	want := gaussian(rand.New(rand.NewPCG(1, 1)), 72, 3)
	want.SetCol(1, make([]float64, 72))
	for _, pcg := range []solver.PCG{{}, {Preconditioner: testproblem.FiniteElements(9, 8).A}} {
		if got, err := pcg.Solve(t.Context(), b, times(b, want)); err != nil || !mat.EqualApprox(got, want, 1e-7) {
			t.Errorf("wrong solution (error %v)", err)
		}
	}
	negative := edited(b, func(_, _ int, v float64) float64 { return -v })
	if _, err := (solver.PCG{}).Solve(t.Context(), negative, want); !errors.Is(err, solver.ErrNotDefinite) {
		t.Errorf("got %v for a negative definite matrix", err)
	}
}

func TestOrthonormalize(t *testing.T) {
	t.Parallel()
	b := testproblem.FiniteElements(9, 8).B
	for _, independence := range []float64{1, 1e-5, 1e-11, 0} {
		x := gaussian(rand.New(rand.NewPCG(1, 1)), 72, 4)
		for i := range 72 {
			x.Set(i, 2, x.At(i, 0)+independence*x.At(i, 2))
		}
		q, err := solver.Orthonormalize(b, x)
		if independence == 0 {
			if !errors.Is(err, solver.ErrDependent) {
				t.Errorf("got %v for equal columns", err)
			}
			continue
		}
		r := product(q.T(), times(b, x))
		if !mat.EqualApprox(product(q.T(), times(b, q)), mat.NewDiagDense(4, repeat(4, 1)), 1e-12) || !mat.EqualApprox(product(q, r), x, 1e-10) {
			t.Errorf("independence %g: not an orthonormal basis of x", independence)
		}
		for i := range 4 {
			if r.At(i, i) <= 0 || i > 0 && !(r.At(i, 0)*r.At(i, 0) < 1e-20) {
				t.Errorf("independence %g: R is not upper triangular with a positive diagonal", independence)
			}
		}
	}
}
