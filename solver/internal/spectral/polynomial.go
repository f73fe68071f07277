package spectral

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/ranks"
	"github.com/geneig/geneig/precond"
	"github.com/geneig/geneig/solver/internal/pencil"
	"github.com/geneig/geneig/solver/internal/plan"
)

// Gains and limits are logarithms of factors of growth in one application.
const (
	// With exact poles, or else with good ones or with poor ones, the last wanted
	// pair is to gain this much, and the first may outgrow it by at most this much.
	exactGain, exactLimit = 5, 8
	looseGain, goodLimit  = 3, 7
	poorLimit             = 4.5
	// searchGain is for the start of a run, when σ stays past the end.
	searchGain = 3.5
	leastGain  = 2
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
	*precond.Chebyshev
	pencil      *pencil.Pencil
	sign, shift float64
	diagonal    []float64 // D
	exact       bool      // D is scale·B
	scale       float64
	// For each Ritz pair: its mass and pole, and the degree that would finish it.
	masses, poles, needs []float64
	// Across ranks, norms bounds those of D⁻¹·r: the residual norms times reach.
	norms   []float64
	reach   float64
	degree  int
	slowest float64 // the growth of the last wanted pair

	// double says to work in float64, and cautious to trust only Gershgorin's
	// bound and to keep σ past the end.
	double, cautious bool
	// Once tight, D stays as it is and Upper is an estimate, below the bound.
	loaded, tight bool
	bound         float64
	// located says that the Ritz values are near their limits, and limited that
	// the degree is as high as it may be.
	located, limited bool
	steps            int
}

func newPolynomial(of *pencil.Pencil, sign float64) *polynomial {
	p := &polynomial{Chebyshev: precond.NewChebyshev(of.Ctx, of.Pair()), pencil: of, sign: sign, diagonal: make([]float64, of.Rows)}
	if halo := of.A.Border.Halo; halo != nil {
		p.Couple(halo, csr.NewPair(of.Team, of.A.Border.Sparse, of.B.Border.Sparse))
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
	if s.Trend.Idle >= patience && !(p.double && p.cautious) {
		p.double, p.cautious, p.loaded, p.tight = p.cautious, true, false, false
		s.Trend.Idle = 0
	}
	p.steps = s.Trend.Steps
	model := p.pencil.Model()
	p.fit(s, model.Step(s.X.Cols, s.Active)/model.Product(s.Active), !s.Mixed)
	return nil
}

// fit follows the Ritz values of s. budget is the number of products that cost
// as much as the rest of an iteration. ritz says that the residuals to come are
// those of the Ritz vectors.
func (p *polynomial) fit(s State, budget float64, ritz bool) {
	k := s.Problem.K
	lowest, highest, residual := min(s.Values[0], s.Problem.Lowest), s.Values[len(s.Values)-1], slices.Max(s.Residuals[:k])
	// If the block lies inside a cluster, the rest of the spectrum may be far off.
	highest = max(highest, s.Values[k-1]+0.1*(s.Next-s.Values[k-1]))
	spread := max(highest-lowest, residual/2, s.Floor(0, k), 1e-300)
	shift, edge := lowest-min(s.Residuals[0], spread)/2, lowest+spread
	p.located = p.tight && residual < highest-lowest
	filtering := ritz && p.located && !p.cautious
	if filtering {
		first := s.Values[min(max(s.Rule.FirstUnfinished(s.Pairs), 0), k-1)]
		shift = min(first+0.8*(s.Values[k-1]-first), edge-0.05*spread)
	}
	if !p.loaded || math.Abs(shift-p.shift) > 0.3*(edge-shift) && !(p.exact && p.tight) {
		p.load(shift, spread, p.loaded && s.Residuals[0]*mean(p.masses) < 0.15*p.Upper)
	}
	p.weigh(s.X)
	p.Lower = mean(p.masses) * (edge - p.shift)
	// Even at the highest degree the polynomial damps nothing too near a pole.
	most, last := mostBudgets*budget, p.pole(k-1, s.Values[k-1])
	p.Upper = max(p.Upper, last+0.01*mean(p.masses)*spread)
	p.Lower = max(p.Lower, last+(p.Upper-last)*math.Pow(leastGain/(2*most), 2))
	p.Lower = min(p.Lower, last+0.8*(p.Upper-last))
	p.setPoles(s, ritz, filtering || p.exact)
	p.boundNorms(s, ritz)

	degree := searchGain / p.growth(0)
	switch {
	case p.exact && ritz:
		degree = p.restrained(s, max(exactGain/p.slowest, budget), exactLimit)
	case filtering && slices.Max(p.masses) < 1.5*slices.Min(p.masses):
		degree = p.restrained(s, max(looseGain/p.slowest, budget), goodLimit)
	case filtering:
		degree = p.restrained(s, max(looseGain/p.slowest, budget), poorLimit)
	case p.exact:
		degree = searchGain / p.growth(p.poles[0])
	}
	p.degree, p.limited = wholeDegree(min(degree, most)), degree > most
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

// setPoles places the poles: halfway unless they are trusted, and all at the
// first pair if the columns are mixtures.
func (p *polynomial) setPoles(s State, ritz, trusted bool) {
	p.poles, p.needs = make([]float64, len(s.Values)), make([]float64, len(s.Values))
	for j, value := range s.Values {
		p.poles[j], p.needs[j] = p.pole(j, value), math.Inf(1)
		switch {
		case !ritz:
			p.poles[j] = min(p.pole(0, s.Values[0]-s.Residuals[0]), 0)
		case !trusted:
			p.poles[j] /= 2
		case j >= s.Rule.Watched(s.Pairs):
			p.needs[j] = 0
		default:
			p.needs[j] = max(math.Log(4*s.Rule.Excess(s.Pairs, j)), 0) / (p.growth(p.poles[j]) + dense.Epsilon)
		}
	}
	p.slowest = p.growth(p.poles[s.Problem.K-1])
}

// boundNorms spares the polynomial its only sum, where that is one over ranks.
func (p *polynomial) boundNorms(s State, ritz bool) {
	if p.pencil.Ranks == nil {
		return
	}
	p.norms = slices.Clone(s.Residuals)
	if !ritz {
		p.norms = slices.Repeat([]float64{slices.Max(s.Residuals)}, len(s.Residuals))
	}
	floats.Scale(p.reach, p.norms)
}

// restrained lowers degree until no pair outgrows the last wanted one by more
// than limit. With exact poles a pair is present in the residuals of others only
// by its own error, or by that of float32, and may grow as much more.
func (p *polynomial) restrained(s State, degree, limit float64) float64 {
	const rounding = 1e-6
	restrain := func(j int, value, residual float64) {
		allowed := limit
		if p.exact {
			allowed -= math.Log(min(max(residual*p.masses[j]/(p.Lower-p.pole(j, value)), rounding), 1))
		}
		if growth := p.growth(p.pole(j, value-residual)); growth > p.slowest {
			degree = min(degree, allowed/(growth-p.slowest), mostGrowth/growth)
		}
	}
	for j := range s.Problem.K {
		restrain(j, s.Values[j], s.Residuals[j])
	}
	if s.Problem.Lowest < s.Values[0] {
		restrain(0, s.Problem.Lowest, 1e-3*(s.Values[0]-s.Problem.Lowest))
	}
	return min(degree, mostGrowth/p.slowest)
}

// Apply preconditions the residuals of pairs first and up. A panel of faster
// pairs gets the lower degree that keeps it ahead of the slowest.
func (p *polynomial) Apply(dst, residual block.Vectors, first int) {
	for hi := dst.Cols; hi > 0; hi -= panelWidth {
		lo := max(hi-panelWidth, 0)
		if p.Poles = p.poles[first+lo : first+hi]; p.norms != nil {
			p.Norms = p.norms[first+lo : first+hi]
		}
		degree, need := float64(p.degree), slices.Max(p.needs[first+lo:first+hi])
		if need == 0 { // only guards, which serve the pairs before them
			need = slices.Max(p.needs)
		} else if growth := p.growth(slices.Max(p.Poles)); growth > p.slowest && p.located {
			degree *= math.Sqrt(p.slowest / growth)
		}
		p.Degree = wholeDegree(min(degree, need))
		p.ApplyOn(p.pencil.Team, dst.ColRange(lo, hi), residual.ColRange(lo, hi))
	}
}

// load forms M. settled says that σ will not move much further out.
func (p *polynomial) load(shift, spread float64, settled bool) {
	defer pencil.Time(&p.pencil.Work.Setup)()
	if !p.tight {
		p.chooseDiagonal(shift, spread)
	}
	upper := p.Upper
	p.Load(p.pencil.Team, p.sign, -shift, p.diagonal, p.double)
	bound := p.Upper
	switch {
	case p.cautious:
	case p.tight: // M only shrinks as σ rises
		p.Upper = min(bound, upper+max(bound-p.bound, 0))
	case settled:
		p.Tighten(p.pencil.Team, lanczosSteps)
		p.tight = true
	}
	p.shift, p.bound, p.loaded = shift, bound, true
}

// chooseDiagonal sets D to the diagonal of M for a σ further out, or to a
// multiple of B where that differs little.
func (p *polynomial) chooseDiagonal(shift, spread float64) {
	a, b := p.pencil.A.Diagonal(), p.pencil.B.Diagonal()
	least, largest, most, total := math.Inf(1), 0.0, 0.0, 0.0
	for i := range p.diagonal {
		d := max(p.sign*a[i]-shift*b[i], 0) + 8*spread/p.pencil.Weights[i]
		p.diagonal[i] = d
		ratio := d * p.pencil.Weights[i]
		least, largest, most, total = min(least, d), max(largest, d), max(most, ratio), total+ratio
	}
	all := ranks.Gather(p.pencil.Ranks, least, largest, most, total)
	least, largest, most, total = slices.Min(all[0]), slices.Max(all[1]), slices.Max(all[2]), floats.Sum(all[3])
	if p.exact = p.pencil.B.IsDiagonal && most < 2*total/float64(p.pencil.Size) && !p.pencil.AnyRow(b, func(d float64) bool { return d <= 0 }); p.exact {
		for i, mass := range b {
			p.diagonal[i] = most * mass
		}
	}
	if p.pencil.Ranks != nil {
		var square float64
		for i, d := range p.diagonal {
			square = max(square, 1/(p.pencil.Weights[i]*d*d))
		}
		p.reach = math.Sqrt(ranks.Max(p.pencil.Ranks, square))
	}
	p.scale, p.double = most, p.double || largest > 1e16*least
}
