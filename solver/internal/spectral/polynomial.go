package spectral

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/chebyshev"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/ranks"
	"github.com/geneig/geneig/internal/space"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/pencil"
	"github.com/geneig/geneig/solver/internal/plan"
)

// Gains and limits are logarithms of factors of growth in one application.
const (
	// With exact poles, or else with good ones or with poor ones, the last wanted
	// pair is to gain this much, and the first may outgrow it by at most this much.
	exactGain, exactLimit = 7, 8
	looseGain, goodLimit  = 3, 7
	poorLimit             = 4.5
	// searchGain is for the start of a run, when σ stays past the end. Two steps with
	// testGain typically decide the certificate.
	searchGain, testGain = 4.5, 3.2
	leastGain            = 2
	// settledShare of the spectrum bounds the first residual once σ has all but stopped.
	settledShare = 0.15
	tiny         = 1e-300
	// unseenLimit is the most that the end of the spectrum gains before the block holds it.
	unseenLimit = 24
	// mostGrowth keeps the recurrence inside the range of float32.
	mostGrowth = 50
	// mostBudgets bounds the products of an iteration, relative to its other work.
	mostBudgets = 8
	// panelWidth is the number of columns that go through the polynomial together.
	panelWidth   = 32
	lanczosSteps = 8
)

// polynomial fits a Chebyshev preconditioner for M = sign·A − σB to the Ritz
// values of a run.
//
// Near the wanted end, a pair (λ, x) is nearly one of D⁻¹M, with the eigenvalue
// μ = mass·(λ − σ), where mass = xᵀBx / xᵀDx. A pole at μ therefore makes the
// polynomial act on that pair's residual as Chebyshev's filter would on x. This
// is exact if D is a multiple of B. Otherwise σ follows the slowest pairs, where it is exact too.
type polynomial struct {
	*chebyshev.Polynomial
	pencil      *pencil.Pencil
	sign, shift float64
	diagonal    []float64 // D
	exact       bool      // D is scale·B
	scale       float64
	// hollow says that B is diagonal and A has no diagonal, as for a graph. M then needs
	// only the entries of A, and only once.
	hollow bool
	// end is a Ritz value of the pencil from the Lanczos steps, or +Inf.
	end float64
	// For each Ritz pair: its mass and pole, and the degree that would finish it.
	masses, poles, needs []float64
	degree               int
	slowest              float64 // the growth of the last wanted pair

	// double says to work in float64, and cautious to trust only Gershgorin's
	// bound and to keep σ past the end.
	double, cautious bool
	// Once tight, D stays as it is and Upper is an estimate, below the bound.
	loaded, tight bool
	bound         float64
	// located says that the Ritz values are near their limits, and limited that
	// the degree is as high as it may be.
	located, limited bool
	// steps counts those of the run, and idle those without progress since the last change.
	steps, idle int
}

func newPolynomial(of *pencil.Pencil, sign float64) *polynomial {
	p := &polynomial{pencil: of, sign: sign, diagonal: make([]float64, of.Rows), end: math.Inf(1)}
	p.hollow = of.B.IsDiagonal && !of.AnyRow(of.A.Diagonal(), func(d float64) bool { return d != 0 }) // so B has no zeros
	if a := *of.A.Sparse; p.hollow {
		p.Polynomial = chebyshev.New(of.Ctx, spblas.Pair{Pattern: a.Pattern, A: a.Values, B: a.Values})
	} else {
		p.Polynomial = chebyshev.New(of.Ctx, of.Pair())
	}
	if halo := of.A.Border.Halo; halo != nil {
		p.Couple(halo, spblas.NewPair(of.Team, of.A.Border.Sparse, of.B.Border.Sparse))
	}
	return p
}

// Properties implements Preconditioner.
func (p *polynomial) Properties() Properties {
	const filterGain, searchSteps = 2.5, 3
	filters := p.steps <= searchSteps
	if p.located {
		filters = p.exact && float64(p.degree)*p.slowest >= filterGain
	}
	return Properties{Kind: plan.Polynomial, Degree: p.degree, Filters: filters && !p.limited}
}

// Update grows cautious if progress has stopped, and then follows the Ritz values.
func (p *polynomial) Update(s State) error {
	const patience = 6
	p.steps, p.idle = s.Trend.Steps, min(p.idle+1, s.Trend.Idle)
	if p.idle >= patience && !(p.double && p.cautious) {
		p.double, p.cautious, p.loaded, p.tight, p.idle = p.cautious, true, false, false, 0
	}
	model := p.pencil.Model(space.Budget{})
	p.fit(s, model.Step(s.X.Cols, s.Active)/model.Product(s.Active))
	return nil
}

// fit follows the Ritz values of s. budget is the number of products that cost
// as much as the rest of an iteration.
func (p *polynomial) fit(s State, budget float64) {
	// σ lies this far from the first unfinished pair towards the last wanted one, but
	// a share of the spread short of the interval.
	const towardsLast, shortOfEdge, towardsNext, similarMasses = 0.8, 0.05, 0.1, 1.5
	k, ritz := s.wanted(), !s.Mixed
	lowest, highest, residual := min(s.Values[0], s.Problem.Lowest), s.Values[len(s.Values)-1], slices.Max(s.Residuals[:k])
	// If the block lies inside a cluster, the rest of the spectrum may be far off.
	highest = max(highest, s.Values[k-1]+towardsNext*(s.Next-s.Values[k-1]))
	spread := max(highest-lowest, residual/2, s.Floor(0, k), tiny)
	shift, edge := lowest-min(s.Residuals[0], spread)/2, lowest+spread
	p.located = p.tight && residual < highest-lowest
	filtering := ritz && p.located && !p.cautious
	if filtering {
		first := s.Values[min(s.Rule.Converged(s.Pairs), k-1)]
		shift = min(first+towardsLast*(s.Values[k-1]-first), edge-shortOfEdge*spread)
	}
	most := mostBudgets * budget
	p.place(s.X, shift, edge, spread, p.loaded && s.Residuals[0]*mean(p.masses) < settledShare*p.Upper)
	p.clear(p.pole(k-1, s.Values[k-1]), spread, most)
	p.setPoles(s, filtering || p.exact)
	p.FourthKind = false

	degree := searchGain / p.growth(0)
	switch {
	case p.exact && ritz:
		degree = p.restrained(s.Pairs.Range(0, k), s.Problem.Lowest, max(exactGain/p.slowest, budget), exactLimit)
	case filtering && slices.Max(p.masses) < similarMasses*slices.Min(p.masses):
		degree = p.restrained(s.Pairs.Range(0, k), s.Problem.Lowest, max(looseGain/p.slowest, budget), goodLimit)
	case filtering:
		degree = p.restrained(s.Pairs.Range(0, k), s.Problem.Lowest, max(looseGain/p.slowest, budget), poorLimit)
	case p.exact:
		degree = searchGain / p.growth(p.poles[0])
	}
	if p.end < s.Values[0]-s.Residuals[0] { // the block has yet to reach that
		degree = min(degree, unseenLimit/p.growth(p.pole(0, p.end)))
	}
	p.degree, p.limited = wholeDegree(min(degree, most)), degree > most
}

// freeze returns the polynomial as one matrix for all columns, with its pole at shift,
// for the vectors beyond the first count pairs of found. That holds until the next Update.
//
// Its degree is odd, which keeps it positive even above an Upper that is too low. It is
// of the fourth kind, since random vectors lie mostly in the bulk of the spectrum.
func (p *polynomial) freeze(found basis.Pairs, count int, shift float64) fixed {
	model := p.pencil.Model(space.Budget{})
	width, edge := model.TestWidth(), found.Values[len(found.Values)-1]
	budget := model.TestStep(plan.Jacobi, 0, len(found.Values)) / model.Product(width)
	spread := max(edge-min(found.Values[0], shift), found.Floor(0, max(count, 1)), tiny)
	p.place(found.X, shift, max(edge, shift), spread, true)
	pole := mean(p.masses) * (shift - p.shift)
	// Guards that have not converged overstate the gap.
	p.Lower = min(p.Lower, pole+(p.Upper-pole)*math.Pow(testGain/(2*budget), 2))
	p.clear(pole, spread, 4*mostBudgets*budget)
	p.slowest = p.growth(pole)
	degree := p.restrained(found.Range(0, count), math.Inf(1), testGain/p.slowest, goodLimit)
	p.Degree, p.Poles, p.FourthKind = wholeDegree(degree)|1, dense.Repeat(pole, width), true
	return fixed{Properties{Kind: plan.Polynomial, Degree: p.Degree}, func(dst, residual block.Vectors) { p.ApplyOn(p.pencil.Team, dst, residual) }}
}

// place brings σ near shift, and starts the interval at the value edge.
func (p *polynomial) place(x block.Vectors, shift, edge, spread float64, settled bool) {
	const nearShare = 0.3 // of the way to the edge
	if !p.loaded || math.Abs(shift-p.shift) > nearShare*(edge-shift) && !(p.exact && p.tight) {
		p.load(shift, spread, settled)
	}
	p.weigh(x)
	p.Lower = mean(p.masses) * (edge - p.shift)
}

// clear keeps the interval above the last pole, and from being empty. Even at the
// most degrees, the polynomial damps nothing too near a pole.
func (p *polynomial) clear(last, spread, most float64) {
	const leastShare, mostShare = 0.01, 0.8
	p.Upper = max(p.Upper, last+leastShare*mean(p.masses)*spread)
	p.Lower = max(p.Lower, last+(p.Upper-last)*math.Pow(leastGain/(2*most), 2))
	p.Lower = min(p.Lower, last+mostShare*(p.Upper-last))
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func wholeDegree(degree float64) int {
	if !(degree > 2) {
		return 2
	}
	return int(math.Ceil(degree))
}

// weigh finds the masses of the B-normalized columns x.
func (p *polynomial) weigh(x block.Vectors) {
	if p.masses = slices.Repeat([]float64{1 / p.scale}, x.Cols); !p.exact {
		p.pencil.Team.Dots(p.masses, p.diagonal, x, x)
		for j, square := range p.masses {
			p.masses[j] = 1 / square
		}
	}
}

func (p *polynomial) pole(j int, value float64) float64 { return p.masses[j] * (value - p.shift) }

// growth returns the logarithm of the factor by which one degree favours the
// eigenvalue μ over those in the interval.
func (p *polynomial) growth(mu float64) float64 {
	return math.Acosh(max(1+2*(p.Lower-mu)/(p.Upper-p.Lower), 1))
}

// setPoles places the poles. One that is too far out costs more than one that falls
// short, so those that are not exact go only part of the way from σ. If the columns
// are mixtures, all lie at the first pair.
func (p *polynomial) setPoles(s State, trusted bool) {
	const roughShare, trustedShare, spare = 0.5, 0.7, 4 // factor beyond the tolerance
	p.poles, p.needs = make([]float64, len(s.Values)), make([]float64, len(s.Values))
	for j, value := range s.Values {
		p.poles[j], p.needs[j] = p.pole(j, value), math.Inf(1)
		switch {
		case s.Mixed:
			p.poles[j] = min(p.pole(0, s.Values[0]-s.Residuals[0]), 0)
		case !trusted:
			p.poles[j] *= roughShare
		case j >= s.wanted():
			p.needs[j] = 0
		default:
			if !p.exact {
				p.poles[j] *= trustedShare
			}
			p.needs[j] = max(math.Log(spare*s.Rule.Excess(s.Pairs, j)), 0) / (p.growth(p.poles[j]) + dense.Epsilon)
		}
	}
	p.slowest = p.growth(p.poles[s.wanted()-1])
}

// restrained lowers degree until none of the pairs, nor a constraint at lowest, outgrows
// the last wanted one by more than limit.
// With exact poles a pair is present in the residuals of others only
// by its own error, or by that of float32, and may grow as much more.
func (p *polynomial) restrained(s basis.Pairs, lowest, degree, limit float64) float64 {
	const rounding, constraintError = 1e-6, 1e-3
	restrain := func(j int, value, residual float64) {
		allowed := limit
		if p.exact {
			allowed -= math.Log(min(max(residual*p.masses[j]/(p.Lower-p.pole(j, value)), rounding), 1))
		}
		if growth := p.growth(p.pole(j, value-residual)); growth > p.slowest {
			degree = min(degree, allowed/(growth-p.slowest), mostGrowth/growth)
		}
	}
	for j := range s.Values {
		restrain(j, s.Values[j], s.Residuals[j])
	}
	if len(s.Values) > 0 && lowest < s.Values[0] {
		restrain(0, lowest, constraintError*(s.Values[0]-lowest))
	}
	return min(degree, mostGrowth/p.slowest)
}

// Apply preconditions the residuals of pairs first and up. A panel of faster
// pairs gets the lower degree that keeps it ahead of the slowest.
func (p *polynomial) Apply(dst, residual block.Vectors, first int) {
	for hi := dst.Cols; hi > 0; hi -= panelWidth {
		lo := max(hi-panelWidth, 0)
		p.Poles = p.poles[first+lo : first+hi]
		degree, need := float64(p.degree), slices.Max(p.needs[first+lo:first+hi])
		if need == 0 { // only guards, which serve the pairs before them
			need = slices.Max(p.needs)
		} else if growth := p.growth(slices.Max(p.Poles)); growth > p.slowest && p.located {
			degree *= math.Sqrt(p.slowest / growth)
		}
		p.applyPanel(dst.ColRange(lo, hi), residual.ColRange(lo, hi), wholeDegree(min(degree, need)))
	}
}

// applyPanel halves the degree for as long as a pair that is not yet in the block makes
// the recurrence overflow.
func (p *polynomial) applyPanel(dst, residual block.Vectors, degree int) {
	squares := make([]float64, dst.Cols)
	for p.Degree = degree; p.Degree > 0; p.Degree /= 2 {
		p.ApplyOn(p.pencil.Team, dst, residual)
		p.pencil.Team.Dots(squares, p.diagonal, dst, dst)
		if dense.Finite(floats.Sum(squares)) {
			return
		}
	}
}

// load forms M. settled says that σ will not move much further out.
func (p *polynomial) load(shift, spread float64, settled bool) {
	defer pencil.Time(&p.pencil.Work.Setup)()
	if !p.tight {
		p.chooseDiagonal(shift, spread)
	}
	upper, beta, offset := p.Upper, -shift, 0.0
	if p.hollow {
		beta, offset = 0, -shift/p.scale
	}
	p.Load(p.pencil.Team, p.sign, beta, offset, p.diagonal, p.double)
	bound := p.Upper
	switch {
	case p.cautious:
	case p.tight: // M only shrinks as σ rises
		p.Upper = min(bound, upper+max(bound-p.bound, 0))
	case settled || p.hollow:
		lowest := p.Tighten(p.pencil.Team, lanczosSteps)
		if p.exact {
			p.end = shift + lowest*p.scale
		}
		p.tight = true
	}
	p.shift, p.bound, p.loaded = shift, bound, true
}

// chooseDiagonal sets D to the diagonal of M for a σ further out, or to a
// multiple of B where that differs little.
func (p *polynomial) chooseDiagonal(shift, spread float64) {
	// σ moves by some spreads. In float32, D may span no more than singleRange.
	const spreads, similar, singleRange = 8, 2, 1e16
	of := p.pencil
	a, b := of.A.Diagonal(), of.B.Diagonal()
	least, largest, most, total := math.Inf(1), 0.0, 0.0, 0.0
	for i := range p.diagonal {
		d := max(p.sign*a[i]-shift*b[i], 0) + spreads*spread/of.Weights[i]
		p.diagonal[i] = d
		ratio := d * of.Weights[i]
		least, largest, most, total = min(least, d), max(largest, d), max(most, ratio), total+ratio
	}
	all := ranks.Gather(of.Ranks, least, largest, most, total)
	least, largest, most, total = slices.Min(all[0]), slices.Max(all[1]), slices.Max(all[2]), floats.Sum(all[3])
	p.exact = p.hollow || of.B.IsDiagonal && most < similar*total/float64(of.Size) && !of.AnyRow(b, func(d float64) bool { return d <= 0 })
	if p.exact {
		floats.ScaleTo(p.diagonal, most, b)
	}
	p.scale, p.double = most, p.double || largest > singleRange*least
}
