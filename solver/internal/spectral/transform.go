package spectral

import (
	"math"
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/pencil"
	"github.com/geneig/geneig/solver/internal/plan"
)

// Transform is an operator S whose largest eigenvalues ν belong to the wanted
// pairs of the pencil.
type Transform interface {
	// Metric gives the inner product in which S is symmetric.
	Metric() *pencil.Operand
	// Apply sets w to S·v, or to a random start if v is empty.
	Apply(w, v block.Vectors)
	// Original takes a Ritz value ν, whose vector y has the residual e. It returns λ,
	// the residual in the pencil of y + share·e relative to ‖e‖, and that share.
	Original(nu float64) (value, scale, share float64)
	// Restore turns eigenvectors of S into those of the pencil.
	Restore(x block.Vectors)
}

// Transform returns the one that the present choice affords, or nil.
func (a *Adaptive) Transform(q basis.Problem) Transform {
	p, kind := a.pencil, a.Properties().Kind
	switch {
	case p.IsSparse() && kind == plan.Cholesky && a.pencil.Budget.Allows(p.Traits().LanczosBytes(q.K)+a.Properties().Bytes):
		return shiftInvert{p, a, a.shift, p.Vectors(plan.LanczosWidth)}
	case !p.IsSparse() && (kind == plan.Jacobi || kind == plan.CholeskyOfB) && q.Fixed.Count() == 0:
		return newStandardForm(q)
	}
	return nil
}

// shiftInvert is S = (sign·A − σB)⁻¹·B, with ν = 1/(λ − σ).
type shiftInvert struct {
	pencil  *pencil.Pencil
	inverse Preconditioner
	shift   float64
	rhs     block.Vectors
}

func (s shiftInvert) Metric() *pencil.Operand { return s.pencil.B }

func (s shiftInvert) Apply(w, v block.Vectors) {
	p := s.pencil
	if v.Empty() {
		p.Randomize(s.rhs, p.Masses())
	} else {
		done := pencil.Time(&p.Work.Products)
		p.B.ApplyOn(p.Team, s.rhs, v)
		done()
	}
	s.inverse.Apply(w, s.rhs, 0)
}

// Original takes S·y/ν for the vector. That one more product is free, and without it
// the residual in the pencil would be rough, and so far larger.
func (s shiftInvert) Original(nu float64) (value, scale, share float64) {
	return s.shift + 1/nu, 1 / (nu * nu), 1 / nu
}

func (shiftInvert) Restore(block.Vectors) {}

// standardForm is S = −sign·R⁻ᵀ·A·R⁻¹ for B = RᵀR, with ν = −λ.
type standardForm struct {
	pencil   *pencil.Pencil
	sign     float64
	identity *pencil.Operand
	// R is factor, or else the diagonal matrix whose inverse is scales.
	factor, work block.Vectors
	scales       []float64
	// formed is R⁻ᵀ·A·R⁻¹, once the solves have cost as much as forming it.
	formed  block.Vectors
	steps   int
	mayForm bool
}

// newStandardForm returns nil unless B is diagonal or has been factored in float64.
func newStandardForm(q basis.Problem) Transform {
	p, traits := q.Pencil, q.Pencil.Traits()
	identity, _ := pencil.NewOperand("", nil, p.Rows) // which cannot fail
	s := &standardForm{pencil: p, sign: q.Sign, identity: identity, work: p.Vectors(plan.LanczosWidth)}
	s.mayForm = p.Budget.Allows(traits.LanczosBytes(q.K) + traits.DenseFactorBytes())
	if inverse, ok := p.InverseB.(*dense.Inverse[float64]); ok {
		s.factor = inverse.R
		return s
	}
	if !p.B.IsDiagonal || slices.Min(p.B.Diagonal()) <= 0 {
		return nil
	}
	for _, d := range p.B.Diagonal() {
		s.scales = append(s.scales, 1/math.Sqrt(d))
	}
	return s
}

func (s *standardForm) Metric() *pencil.Operand { return s.identity }

func (s *standardForm) Apply(w, v block.Vectors) {
	const rowsPerStep = 150 // at which the solves have cost as much as forming S
	p := s.pencil
	if v.Empty() {
		p.Randomize(w, nil)
		return
	}
	defer pencil.Time(&p.Work.Products)()
	s.steps++
	if s.scales == nil && s.steps == 2+p.Rows/rowsPerStep && s.mayForm {
		s.form()
	}
	if !s.formed.Empty() {
		p.A.Count(v.Cols)
		blas.Mul(p.Team, w, -s.sign, s.formed, v, 0)
		return
	}
	s.work.CopyFrom(v)
	s.Restore(s.work)
	p.A.ApplyOn(p.Team, w, s.work)
	blas.Scale(p.Team, w, s.scales, w, dense.Repeat(-s.sign, w.Cols))
	if s.scales == nil {
		blas.SolveLower(p.Team, s.factor, w)
	}
}

func (s *standardForm) form() {
	p := s.pencil
	s.formed = p.DenseSum(1, 0)
	blas.SolveLower(p.Stoppable(p.Size), s.factor, s.formed)
	dense.TransposeInPlace(p.Team, s.formed)
	blas.SolveLower(p.Stoppable(p.Size), s.factor, s.formed)
}

func (*standardForm) Original(nu float64) (value, scale, share float64) { return -nu, 1, 0 }

func (s *standardForm) Restore(x block.Vectors) {
	if s.scales != nil {
		blas.Scale(s.pencil.Team, x, s.scales, x, nil)
	} else {
		blas.SolveUpper(s.pencil.Team, s.factor, x)
	}
}
