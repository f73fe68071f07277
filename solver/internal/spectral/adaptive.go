package spectral

import (
	"cmp"
	"math"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/ranks"
	"github.com/geneig/geneig/precond"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/pencil"
	"github.com/geneig/geneig/solver/internal/plan"
)

// Options holds what the caller has said about preconditioners.
type Options struct {
	Preconditioning plan.Preconditioning
	Callers         block.Operator
	NearNull        block.Vectors
	// LowEnd says that the smallest values are wanted, for which B⁻¹ is no help.
	LowEnd bool
	// ByLanczos says that the Lanczos method would use a factorization.
	ByLanczos bool
}

// Adaptive chooses the preconditioner for one end of the spectrum, and changes
// it when the run shows that another would finish sooner.
type Adaptive struct {
	pencil  *pencil.Pencil
	sign    float64
	options Options
	// semiDefinite says that sign·A may be, which makes zero a good σ.
	semiDefinite bool
	HighContrast bool

	current Preconditioner
	shift   float64 // σ of a factorization or of multigrid
	// history holds Trend.Remaining for the steps since the last change.
	history   []float64
	triedGrid bool
}

// singularShifts says how far below zero σ starts, relative to the diagonal of
// A. That keeps a singular A invertible in the precision of each method.
var singularShifts = map[plan.Preconditioning]float64{plan.Cholesky: 1e-11, plan.Multigrid: 1e-8}

// NewAdaptive makes the first choice, before there are Ritz values.
func NewAdaptive(q basis.Problem, options Options) (*Adaptive, error) {
	p := q.Pencil
	defer pencil.Time(&p.Work.Setup)()
	a := &Adaptive{pencil: p, sign: q.Sign, options: options}
	a.semiDefinite = !p.AnyRow(p.A.Diagonal(), func(d float64) bool { return q.Sign*d < 0 }) &&
		p.AnyRow(p.A.Diagonal(), func(d float64) bool { return d != 0 })
	return a, a.choose(q.K)
}

// NewPlain returns a preconditioner that knows only B, and never changes.
func NewPlain(q basis.Problem) *Adaptive {
	return &Adaptive{pencil: q.Pencil, sign: q.Sign, options: Options{Preconditioning: plan.Jacobi}, current: inverseOfB(q.Pencil)}
}

func (a *Adaptive) choose(k int) error {
	p := a.pencil
	if a.options.Callers != nil {
		a.current = newInverse(p, plan.Callers, a.options.Callers)
		return nil
	}
	a.current = a.jacobi()
	stiffest := a.stiffestPart()
	a.HighContrast = stiffest > stiffContrast*p.Unit
	if a.options.Preconditioning == plan.AnyPreconditioner && stiffest > 0 && p.Ranks == nil && p.Model().Factor().Entries <= plan.MostFactorEntries {
		a.options.Preconditioning = plan.Cholesky
	}
	first := a.options.Preconditioning
	if first == plan.Jacobi {
		return nil
	}
	if first == plan.AnyPreconditioner && a.semiDefinite && !a.dominant() {
		first = p.Model().ForSemiDefinite(k, a.options.ByLanczos)
	}
	if a.semiDefinite && (first == plan.Cholesky || first == plan.Multigrid) {
		ok, err := a.invert(first, -singularShifts[first]*p.Unit)
		if !ok && err == nil && stiffest > 0 { // its rounding error may exceed σ
			ok, err = a.invert(first, -1e-13*stiffest)
		}
		if ok || err != nil {
			return err
		}
	}
	if p.IsSparse() {
		a.current = newPolynomial(p, a.sign)
	} else if !a.options.LowEnd && p.InverseB != nil {
		a.current = inverseOfB(p)
	}
	return nil
}

const stiffContrast = 1e5

// stiffestPart returns the largest quotient of the diagonals in rows that are
// far stiffer than the rest but not pinned, or zero. Such a part may move as a
// whole, and only a factorization resolves that motion.
func (a *Adaptive) stiffestPart() (stiffest float64) {
	p := a.pencil
	if !p.IsSparse() {
		return 0
	}
	contrast := stiffContrast * p.TypicalFree(func(i int) float64 { return math.Abs(p.A.Diagonal()[i]) })
	for i, d := range p.A.Diagonal() {
		if a.sign*d > contrast && p.Pinning(a.sign, i) == 1 {
			stiffest = max(stiffest, a.sign*d*p.Weights[i])
		}
	}
	return p.Max(stiffest)
}

// dominant reports whether the diagonal of a sparse A clearly outweighs a typical
// row, as with a potential. The spectrum then need not start near zero.
func (a *Adaptive) dominant() bool {
	const clearly = 0.98
	p := a.pencil
	return p.IsSparse() && p.Typical(func(i int) float64 { return p.A.OffDiagonal[i] / math.Abs(p.A.Diagonal()[i]) }) < clearly
}

// jacobi takes its diagonal from A where that may be semi-definite, and else from B.
func (a *Adaptive) jacobi() fixed {
	const leastShare = 1e-3 // of a typical row, for the empty ones
	p := a.pencil
	if !a.semiDefinite {
		return newDiagonal(p, p.Weights)
	}
	inverses := make([]float64, p.Rows)
	for i, d := range p.A.Diagonal() {
		inverses[i] = 1 / (math.Abs(d) + leastShare*p.Unit/p.Weights[i])
	}
	return newDiagonal(p, inverses)
}

// invert switches to multigrid or a factorization of sign·A − σB, and reports
// whether that matrix let it.
func (a *Adaptive) invert(kind plan.Preconditioning, shift float64) (ok bool, err error) {
	p := a.pencil
	var inverse block.Operator
	switch kind {
	case plan.Cholesky:
		inverse, err = p.Factor(a.sign, -shift)
	case plan.Multigrid:
		a.triedGrid = true
		inverse, err = pencil.InverseOrNil(precond.NewMultigrid(p.Own, p.Local, p.Pair().Sum(p.Team, a.sign, -shift), precond.MultigridSettings{NearNull: a.options.NearNull}))
	default:
	}
	err = p.Agree(err)
	if ranks.Any(p.Ranks, inverse == nil) {
		return false, err
	}
	a.current, a.shift, a.history = newInverse(p, kind, inverse), shift, nil
	return true, err
}

// Properties are those of the present choice.
func (a *Adaptive) Properties() Properties { return a.current.Properties() }

// Apply implements Preconditioner, and counts the work.
func (a *Adaptive) Apply(dst, residual block.Vectors, first int) {
	defer pencil.Time(&a.pencil.Work.Precondition)()
	a.pencil.Work.Preconditionings += dst.Cols
	a.current.Apply(dst, residual, first)
}

// Forget starts the history afresh, for another run.
func (a *Adaptive) Forget() { a.history = nil }

// Update implements Preconditioner.
func (a *Adaptive) Update(s State) error {
	const searchSteps = 8
	if p, ok := a.current.(*polynomial); ok && !p.located && !p.limited && s.Trend.Steps < searchSteps {
		a.history = nil // the rate so far says nothing
	}
	a.history = append(a.history, s.Trend.Remaining)
	if err := a.reconsider(s); err != nil {
		return cmp.Or(a.pencil.Interrupted(), err)
	}
	return a.current.Update(s)
}

// reconsider switches to a stronger preconditioner if the caller named it, or if
// the steps left at the present rate would cost more.
func (a *Adaptive) reconsider(s State) error {
	const (
		window       = 2  // steps that give the rate
		namedSteps   = 4  // that place σ for a named preconditioner
		horizon      = 20 // times the steps so far, the most that are expected
		clearOfFloor = 1e3
	)
	named, now, count := a.options.Preconditioning, a.Properties(), len(a.history)
	pending := named != plan.AnyPreconditioner && now.Kind != named
	if named == plan.Callers || named == plan.Jacobi || named == plan.Polynomial || count <= window && !(pending && s.Trend.Steps >= namedSteps) || s.Problem.Scouting && now.Kind == plan.Cholesky {
		return nil
	}
	lowest := min(s.Values[0], s.Problem.Lowest)
	spread := max(s.Values[len(s.Values)-1]-lowest, clearOfFloor*s.Floor(0, s.Problem.K))
	if now.Kind == plan.Cholesky && lowest-a.shift < 2*spread {
		return nil // σ is as close as it need be
	}
	model := a.pencil.Model()
	gain := max(a.history[max(count-1-window, 0)]-s.Trend.Remaining, 0) / window
	left := min(s.Trend.Remaining/gain, horizon*float64(count)) * (model.Step(s.X.Cols, s.Active) + model.Apply(now.Kind, now.Degree, s.Active))
	next := plan.Cholesky
	switch {
	case pending:
		next, left = named, math.Inf(1)
	case named == plan.Multigrid:
		return nil
	case !a.triedGrid && !model.Distributed && now.Kind == plan.Polynomial && a.semiDefinite && lowest >= 0 && lowest < spread:
		next = model.ForSemiDefinite(s.Problem.K, false)
	}
	const nearest, furthest = 0.05, 8 // that σ lies below the lowest value, in spreads
	distance := max(min(s.Residuals[0], furthest*spread), nearest*spread)
	if !model.WorthSwitching(next, left, s.X.Cols, stepsWithInverse(s, distance+spread)) {
		return nil
	}
	return a.invertBelow(next, lowest, distance)
}

// invertBelow tries shifts ever further below lowest, until one is below the spectrum.
func (a *Adaptive) invertBelow(kind plan.Preconditioning, lowest, distance float64) error {
	const mostTries, retreat = 8, 4
	defer pencil.Time(&a.pencil.Work.Setup)()
	a.history = nil
	for range mostTries {
		if a.Properties().Kind == plan.Cholesky && lowest-distance <= a.shift {
			break
		}
		if ok, err := a.invert(kind, lowest-distance); ok || err != nil {
			return err
		}
		distance *= retreat
	}
	return nil
}

// stepsWithInverse predicts the steps left with an exact inverse, whose σ is that
// far below the last guard value.
func stepsWithInverse(s State, span float64) float64 {
	const leastGap, mostGap, leastExcess = 0.02, 0.9, 10
	k := s.Problem.K
	gap := min(max((s.Values[len(s.Values)-1]-s.Values[k-1])/span, leastGap), mostGap)
	return 1 + math.Log(max(s.Rule.Excess(s.Pairs, k-1), leastExcess))/math.Acosh((1+gap)/(1-gap))
}
