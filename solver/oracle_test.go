package solver_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/testproblem"
	"github.com/geneig/geneig/solver"
)

// pencil is a problem with its finite eigenvalues, which never come from package solver.
type pencil struct {
	a, b     mat.Matrix
	spectrum []float64
}

func generated(p testproblem.Pencil) pencil {
	if p.Spectrum == nil {
		return byGonum(p.A, p.B)
	}
	return pencil{p.A, p.B, p.Spectrum}
}

// byGonum finds the spectrum as that of L⁻¹AL⁻ᵀ, with B = LLᵀ.
func byGonum(a, b mat.Matrix) pencil {
	symmetric := func(m mat.Matrix) *mat.SymDense {
		dense := mat.DenseCopyOf(m).RawMatrix()
		return mat.NewSymDense(dense.Rows, dense.Data)
	}
	var cholesky mat.Cholesky
	var l, inverse mat.TriDense
	var eigen mat.EigenSym
	if !cholesky.Factorize(symmetric(b)) {
		panic("the test's B is not definite")
	}
	cholesky.LTo(&l)
	_ = inverse.InverseTri(&l) // a condition warning only
	eigen.Factorize(symmetric(product(&inverse, mat.DenseCopyOf(a), inverse.T())), false)
	return pencil{a, b, eigen.Values(nil)}
}

// byInversion is accurate for a stiff A, and allows a singular B.
func byInversion(a, b mat.Matrix) pencil {
	var spectrum []float64
	for _, v := range byGonum(b, a).spectrum {
		if v > 1e-13 {
			spectrum = append(spectrum, 1/v)
		}
	}
	return pencil{a, b, spectrum}
}

func product(factors ...mat.Matrix) *mat.Dense {
	var p mat.Dense
	p.Product(factors...)
	return &p
}

func gaussian(rng *rand.Rand, rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, m)
	return m
}

// withSpectrum builds a dense pencil from its eigenvalues and the condition of B.
func withSpectrum(spectrum []float64, condition float64, seed uint64) pencil {
	n, rng := len(spectrum), rand.New(rand.NewPCG(seed, 1))
	orthogonal := func() *mat.Dense {
		var qr mat.QR
		var q mat.Dense
		qr.Factorize(gaussian(rng, n, n))
		qr.QTo(&q)
		return &q
	}
	roots := sequence(n, func(i int) float64 { return math.Pow(condition, -0.5*float64(i)/float64(max(n-1, 1))) })
	z := product(orthogonal(), mat.NewDiagDense(n, roots), orthogonal())
	symmetrized := func(m *mat.Dense) *mat.Dense {
		var s mat.Dense
		s.Add(m, m.T())
		s.Scale(0.5, &s)
		return &s
	}
	return pencil{symmetrized(product(z, mat.NewDiagDense(n, spectrum), z.T())), symmetrized(product(z, z.T())), spectrum}
}

func sequence(n int, value func(i int) float64) []float64 {
	s := make([]float64, n)
	for i := range s {
		s[i] = value(i)
	}
	return s
}

// ramp returns n values from first to last.
func ramp(n int, first, last float64) []float64 { return floats.Span(make([]float64, n), first, last) }

func repeat(n int, v float64) []float64 { return slices.Repeat([]float64{v}, n) }

// mapped returns the sparse matrix whose entries change emits for those of m.
func mapped(m mat.Matrix, n int, change func(i, j int, v float64, emit func(i, j int, v float64))) *csr.Matrix {
	var is, js []int32
	var values []float64
	must(csr.FromMatrix(m)).DoNonZero(func(i, j int, v float64) {
		change(i, j, v, func(i, j int, v float64) {
			is, js, values = append(is, int32(i)), append(js, int32(j)), append(values, v)
		})
	})
	return must(csr.FromTriplets(n, n, is, js, values))
}

func edited(m mat.Matrix, change func(i, j int, v float64) float64) *csr.Matrix {
	n, _ := m.Dims()
	return mapped(m, n, func(i, j int, v float64, emit func(int, int, float64)) { emit(i, j, change(i, j, v)) })
}

func (p pencil) size() int {
	n, _ := p.a.Dims()
	return n
}

func (p pencil) scaled(ofA, ofB float64) pencil {
	times := func(m mat.Matrix, factor float64) mat.Matrix {
		if dense, ok := m.(*mat.Dense); ok {
			var c mat.Dense
			c.Scale(factor, dense)
			return &c
		}
		return edited(m, func(_, _ int, v float64) float64 { return factor * v })
	}
	return pencil{times(p.a, ofA), times(p.b, ofB), floats.ScaleTo(make([]float64, len(p.spectrum)), ofA/ofB, p.spectrum)}
}

// parts returns uncoupled copies of p, with A times each factor.
func (p pencil) parts(factors ...float64) pencil {
	n := p.size()
	stack := func(m mat.Matrix, factors []float64) mat.Matrix {
		return mapped(m, n*len(factors), func(i, j int, v float64, emit func(int, int, float64)) {
			for c, factor := range factors {
				emit(c*n+i, c*n+j, factor*v)
			}
		})
	}
	whole := pencil{a: stack(p.a, factors), b: stack(p.b, repeat(len(factors), 1))}
	for _, factor := range factors {
		whole.spectrum = append(whole.spectrum, p.scaled(factor, 1).spectrum...)
	}
	return whole
}

func (p pencil) shuffled() pencil {
	order := rand.New(rand.NewPCG(1, 2)).Perm(p.size())
	move := func(i, j int, v float64, emit func(int, int, float64)) { emit(order[i], order[j], v) }
	return pencil{mapped(p.a, p.size(), move), mapped(p.b, p.size(), move), p.spectrum}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// opaque hides everything but the product, as a caller's operator would.
type opaque struct{ block.Operator }

// withDiagonal is an opaque operator that offers its diagonal.
type withDiagonal struct {
	opaque
	m mat.Matrix
}

func (d withDiagonal) Diagonal() []float64 {
	return sequence(d.Size(), func(i int) float64 { return d.m.At(i, i) })
}

var forms = map[string]func(mat.Matrix) block.Operator{
	"entries":     solver.FromMatrix,
	"diagonal":    func(m mat.Matrix) block.Operator { return withDiagonal{opaque{solver.FromMatrix(m)}, m} },
	"matrix-free": func(m mat.Matrix) block.Operator { return opaque{solver.FromMatrix(m)} },
}

func (p pencil) solve(t testing.TB, k int, settings solver.Settings) (*solver.Result, error) {
	return solver.Solve(t.Context(), solver.FromMatrix(p.a), solver.FromMatrix(p.b), k, &settings)
}

// rank is lower for a value that is more wanted.
func rank(which solver.Which, v float64) float64 {
	return map[solver.Which]float64{solver.Smallest: v, solver.Largest: -v, solver.Magnitude: -math.Abs(v)}[which]
}

func (p pencil) wanted(which solver.Which, k int) []float64 {
	return slices.SortedFunc(slices.Values(p.spectrum), func(a, b float64) int { return cmp.Compare(rank(which, a), rank(which, b)) })[:k]
}

// least returns the size that errors in values near zero are relative to.
func (p pencil) least(want []float64) float64 {
	sizes := sequence(len(p.spectrum), func(i int) float64 { return math.Abs(p.spectrum[i]) })
	slices.Sort(sizes)
	return max(1e-3*floats.Norm(want, math.Inf(1)), 1e-7*sizes[len(sizes)/2], 1e-300)
}

func times(m mat.Matrix, x *mat.Dense) *mat.Dense {
	rows, cols := x.Dims()
	out := mat.NewDense(rows, cols, nil)
	if sparse, ok := m.(*csr.Matrix); ok {
		sparse.DoNonZero(func(i, j int, v float64) { floats.AddScaled(out.RawRowView(i), v, x.RawRowView(j)) })
	} else {
		out.Mul(m, x)
	}
	return out
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// check demands that the result holds the wanted values, with XᵀAX = Λ, XᵀBX = I
// and small residuals. Each is relative to the value, or to a thousandth of the largest.
func (p pencil) check(t failer, result *solver.Result, want []float64, tolerance float64) {
	t.Helper()
	if len(result.Values) != len(want) {
		t.Fatalf("got %d values, want %d", len(result.Values), len(want))
	}
	least := p.least(want)
	x := result.Vectors
	xax, xbx := product(x.T(), times(p.a, x)), product(x.T(), times(p.b, x))
	for i, v := range want {
		if !(math.Abs(result.Values[i]-v) <= tolerance*max(math.Abs(v), least)) {
			t.Fatalf("%s: value %d is %.12g, want %.12g", result.Method, i, result.Values[i], v)
		}
		xax.Set(i, i, xax.At(i, i)-v)
		xbx.Set(i, i, xbx.At(i, i)-1)
		for j, w := range want[:i+1] {
			scale := math.Sqrt(max(math.Abs(v), least)) * math.Sqrt(max(math.Abs(w), least))
			if !(math.Abs(xax.At(i, j)) <= tolerance*scale && math.Abs(xbx.At(i, j)) <= tolerance) {
				t.Fatalf("%s: at (%d, %d) XᵀAX is off by %.1e and XᵀBX by %.1e", result.Method, i, j, xax.At(i, j)/scale, xbx.At(i, j))
			}
		}
	}
	p.checkResiduals(t, result, tolerance, least)
}

// residuals returns ‖Ax − λBx‖/‖Bx‖ for each pair, and the most of that which
// rounding error explains. Norms are weighted by 1/diag(B); rows without mass
// count as typical ones.
func (p pencil) residuals(result *solver.Result) (norms, rounding []float64) {
	const unitsOfRounding = 256 * 0x1p-52
	x, masses := result.Vectors, sequence(p.size(), func(i int) float64 { return p.b.At(i, i) })
	typical := floats.Sum(masses) / float64(len(masses))
	var magnitudes mat.Dense
	magnitudes.Apply(func(_, _ int, v float64) float64 { return math.Abs(v) }, x)
	absolute := func(m mat.Matrix) *mat.Dense {
		return times(edited(m, func(_, _ int, v float64) float64 { return math.Abs(v) }), &magnitudes)
	}
	ax, bx, absA, absB := times(p.a, x), times(p.b, x), absolute(p.a), absolute(p.b)
	for j, value := range result.Values {
		norm := func(element func(i int) float64) float64 {
			return floats.Norm(sequence(p.size(), func(i int) float64 { return element(i) / math.Sqrt(cmp.Or(masses[i], typical)) }), 2)
		}
		size := norm(func(i int) float64 { return bx.At(i, j) })
		norms = append(norms, norm(func(i int) float64 { return ax.At(i, j) - value*bx.At(i, j) })/size)
		rounding = append(rounding, unitsOfRounding*norm(func(i int) float64 { return absA.At(i, j) + math.Abs(value)*absB.At(i, j) })/size)
	}
	return norms, rounding
}

// checkResiduals holds each residual to the tolerance, relative to its value or to least.
func (p pencil) checkResiduals(t failer, result *solver.Result, tolerance, least float64) {
	t.Helper()
	norms, rounding := p.residuals(result)
	for j, norm := range norms {
		if bound := tolerance*max(math.Abs(result.Values[j]), least) + rounding[j]; !(norm <= bound) {
			t.Fatalf("%s: pair %d has the residual %.1e, above %.1e", result.Method, j, norm, bound)
		}
	}
}

// checkUnfinished demands of pairs that came with an error that they are honest:
// no value lies beyond the true one by more than its error allows, under a B of that
// condition, and none reports a far smaller residual than it has.
func (p pencil) checkUnfinished(t failer, result *solver.Result, which solver.Which, condition float64) {
	t.Helper()
	slack := math.Abs(p.wanted(solver.Magnitude, 1)[0]) * max(1e-10, 1e-14*condition)
	norms, rounding := p.residuals(result)
	for j, want := range p.wanted(which, len(result.Values)) {
		if got := result.Values[j]; !(rank(which, got) >= rank(which, want)-slack-math.Sqrt(condition)*result.Errors[j]) {
			t.Fatalf("%s: value %d is %.12g, beyond the true %.12g", result.Method, j, got, want)
		}
		if !(norms[j] <= 10*result.Errors[j]+rounding[j]+slack) {
			t.Fatalf("%s: pair %d has the residual %.1e, but reports %.1e", result.Method, j, norms[j], result.Errors[j])
		}
	}
}

// expect solves and checks.
func (p pencil) expect(t *testing.T, k int, settings solver.Settings) *solver.Result {
	t.Helper()
	result, err := p.solve(t, k, settings)
	if err != nil {
		t.Fatal(err)
	}
	if result.Evidence == "" || settings.Prove && result.Evidence != solver.ByInertia {
		t.Fatalf("the evidence is %q", result.Evidence)
	}
	want := p.wanted(settings.Which, k)
	p.check(t, result, want, 1e-7)
	p.checkResiduals(t, result, cmp.Or(settings.Tolerance, solver.DefaultTolerance), p.least(want))
	return result
}
