package blas

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/geneig/geneig/block"
)

// countdown is a context that ends once it has been asked a number of times.
type countdown struct {
	context.Context
	asked atomic.Int64
	limit int64
}

func (c *countdown) Err() error {
	if c.asked.Add(1) > c.limit {
		return context.Canceled
	}
	return nil
}

func TestUntilStopsAtAnyPointAndOtherwiseKeepsTheBits(t *testing.T) {
	const n, stops = 300, 12
	a, b := positiveDefinite(n), random(n, n)
	r := a.Clone()
	Cholesky(nil, r)
	// Each routine works on a copy of a. Those that report nothing give reports = false.
	for name, c := range map[string]struct {
		run     func(*Team, block.Vectors) bool
		reports bool
	}{
		"Mul":         {func(t *Team, x block.Vectors) bool { Mul(t, x, 1, a, b, TransA); return true }, false},
		"SolveLower":  {func(t *Team, x block.Vectors) bool { SolveLower(t, r, x); return true }, false},
		"SolveUpper":  {func(t *Team, x block.Vectors) bool { SolveUpper(t, r, x); return true }, false},
		"Cholesky":    {Cholesky[float64], true},
		"Eigen":       {func(t *Team, x block.Vectors) bool { return Eigen(t, make([]float64, n), x) }, true},
		"EigenLowest": {func(t *Team, x block.Vectors) bool { return EigenLowest(t, make([]float64, n), x, 5) }, true},
	} {
		for _, team := range []*Team{nil, NewTeam(0)} {
			want, got, never := a.Clone(), a.Clone(), &countdown{Context: t.Context(), limit: math.MaxInt64}
			if !c.run(team, want) || !c.run(team.Until(never), got) || !slices.Equal(got.Data, want.Data) {
				t.Errorf("%s: a view that never stops fails, or changes the bits", name)
			}
			for stop := range int64(stops) {
				got.CopyFrom(a)
				ctx := &countdown{Context: t.Context(), limit: never.asked.Load() * stop / stops}
				if ok := c.run(team.Until(ctx), got); ok && c.reports {
					t.Errorf("%s succeeded though stopped at check %d", name, ctx.limit)
				}
				if stop == 0 && !slices.Equal(got.Data, a.Clone().Data) {
					t.Errorf("%s worked on a view that had stopped", name)
				}
				if after := ctx.asked.Load() - ctx.limit; after > n/2 {
					t.Errorf("%s went on for %d checks after check %d", name, after, ctx.limit)
				}
			}
		}
	}
}

func TestAStoppedViewStillDoesItsOwnWork(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	team, hooked := NewTeam(0), 0
	team.GlobalSum = func([]float64) { hooked++ }
	view := team.Until(ctx)
	x := random(mostChunks*leastChunkRows, 70) // so that the partial sums are added in panels
	work := func(team *Team) []float64 {
		y, dots := x.Clone(), make([]float64, x.Cols)
		team.Dots(dots, nil, x, x)
		team.Combine(y, nil, x, dots, y, nil)
		team.Dots(dots, nil, x, y)
		return dots
	}
	if !slices.Equal(work(view), work(team)) || hooked != 4 || view.Threads() != team.Threads() {
		t.Errorf("the view differs from its team; the hook ran %d times", hooked)
	}
	if !Cholesky(team, positiveDefinite(20)) || !Cholesky(view.Until(t.Context()), positiveDefinite(20)) {
		t.Error("the context outlived its view")
	}
}

func TestAStoppedViewSkipsWideBlocks(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	view, x, g := NewTeam(0).Until(ctx), random(2000, 600), block.New[float64](600, 600)
	y := x.Clone()
	view.Gram(g, x, x)
	view.Update(y, 1, x, block.Identity(600), true)
	if g.At(599, 599) != 0 || y.At(1999, 599) != x.At(1999, 599) {
		t.Error("the view did all the work")
	}
}

func TestABorrowedTeamSurvivesAPanic(t *testing.T) {
	const rows = 20 * leastChunkRows
	x := block.Of(rows, 1, slices.Repeat([]float64{1}, rows))
	Borrow(func(team *Team) {
		sums := make([]float64, 1)
		defer func() {
			value := recover()
			if team.Dots(sums, nil, x, x); value != "operator" || sums[0] != rows {
				t.Errorf("recovered %v, and then summed %g", value, sums[0])
			}
		}()
		team.Sum(sums, rows, 1, func(_ []float64, p Tile) {
			if p.Hi == rows {
				panic("operator")
			}
		})
	})
}
