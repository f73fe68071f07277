package precond_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/testproblem"
	"github.com/geneig/geneig/precond"
)

// cancelThroughout ends work's context at checks all through its course.
func cancelThroughout(t *testing.T, name string, stops int64, work func(context.Context) error) {
	t.Helper()
	never := testproblem.ExpireAfter(t.Context(), math.MaxInt64)
	if err := work(never); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	checks := math.MaxInt64 - never.Left()
	for limit := int64(0); limit < checks; limit += checks/stops + 1 {
		if err := work(testproblem.ExpireAfter(t.Context(), limit)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s, ended at check %d of %d: got %v", name, limit, checks, err)
		}
	}
}

func TestSetUpsStopCleanlyAtAnyPoint(t *testing.T) {
	team := blas.NewTeam(0)
	for _, p := range []testproblem.Pencil{testproblem.Grid(12, 12, 12), testproblem.Elasticity(8, 5, 5, true, 1)} {
		a := p.A.Entries()
		cancelThroughout(t, "multigrid", 100, func(ctx context.Context) error {
			_, err := precond.NewMultigrid(ctx, team, a, precond.MultigridSettings{})
			return err
		})
		cancelThroughout(t, "inertia", 20, func(ctx context.Context) error {
			analysis, err := precond.Analyze(t.Context(), team, a.Pattern)
			if err != nil {
				t.Fatal(err)
			}
			_, stopped := analysis.Inertia(ctx, nil, a.Values)
			if negative, err := analysis.Inertia(t.Context(), team, a.Values); negative != 0 || err != nil {
				t.Errorf("after a stop the analysis counts %d, %v", negative, err)
			}
			return stopped
		})
	}
	pattern := testproblem.FiniteElements(16, 16, 16).A.Entries().Pattern // which takes a multilevel cut
	cancelThroughout(t, "analysis", 40, func(ctx context.Context) error {
		_, err := precond.Analyze(ctx, nil, pattern)
		return err
	})
}

func TestSetUpsObeyOnlyTheirOwnContext(t *testing.T) {
	a := testproblem.Elasticity(8, 6, 6, true, 1).A
	solutions := func(team *blas.Team) []float64 {
		analysis, err := precond.Analyze(t.Context(), team, a.Entries().Pattern)
		if err != nil {
			t.Fatal(err)
		}
		factor, err := analysis.Cholesky(t.Context(), team, a.Entries().Values)
		if err != nil {
			t.Fatal(err)
		}
		x, exact, rough := noiseBlock(a.Size(), 2), block.New[float64](a.Size(), 2), block.New[float64](a.Size(), 2)
		factor.ApplyOn(team, exact, x)
		mustMultigrid(t, team, a, precond.MultigridSettings{}).ApplyOn(team, rough, x)
		return slices.Concat(exact.Data, rough.Data)
	}
	if team := blas.NewTeam(0); !slices.Equal(solutions(team.Until(testproblem.ExpireAfter(t.Context(), 0))), solutions(team)) {
		t.Error("a team that has stopped changes the operators")
	}
}
