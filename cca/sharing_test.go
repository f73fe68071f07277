package cca

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/ranks"
	"github.com/geneig/geneig/solver"
)

// fitOnRanks gives the rows cuts[p] to cuts[p+1]-1 to rank p, and demands the same
// outcome on all. With stop, the last rank alone is cancelled in the first iteration.
func fitOnRanks(t *testing.T, x, y mat.Matrix, cuts []int, k int, settings Settings, stop bool) (*Model, error) {
	t.Helper()
	models, errs := make([]*Model, len(cuts)-1), make([]error, len(cuts)-1)
	ranks.Simulate(len(models), func(c ranks.Comm) {
		rank, s := c.Rank(), settings
		own := func(m mat.Matrix) mat.Matrix {
			if sparse, ok := m.(*csr.Matrix); ok {
				return ranks.CopyRows(sparse, cuts[rank], cuts[rank+1])
			}
			return block.ToDense(block.FromDense(m.(*mat.Dense)).RowRange(cuts[rank], cuts[rank+1]))
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if s.Ranks, s.Threads = c, 1; stop && rank == c.Size()-1 {
			s.Progress = func(solver.Progress) { cancel() }
		}
		models[rank], errs[rank] = Fit(ctx, own(x), own(y), k, &s)
	})
	for rank, err := range errs {
		if fmt.Sprint(err) != fmt.Sprint(errs[0]) || models[0] != nil && !slices.Equal(models[rank].Correlations, models[0].Correlations) {
			t.Fatalf("rank %d and rank 0 end differently: %v and %v", rank, err, errs[0])
		}
	}
	return models[0], errs[0]
}

func TestRanksMatchTheOracle(t *testing.T) {
	const n = 300
	x, y := factorViews(1, n, 12, 9, 1)
	far := withColumns(x, func(i int, row []float64) float64 { return 1e6 + row[0]*row[1] + float64(i)/n })
	dependent := withColumns(x, func(_ int, row []float64) float64 { return row[0] + row[1] })
	wordsX, wordsY := wordCounts(n, 70, 60, 5)
	ridge := Ridge{X: 0.01, Y: 0.01}
	for name, c := range map[string]struct {
		x, y mat.Matrix
		s    Settings
	}{
		"covariance": {far, y, Settings{Scale: true}},
		"dependent":  {dependent, y, Settings{Ridge: Ridge{X: 1e-9}}},
		"sparse":     {wordsX, wordsY, Settings{Ridge: ridge}},
		"iterative":  {far, y, Settings{Method: Iterative}},
		"corrected":  {wordsX, wordsY, Settings{Method: Iterative, Ridge: ridge}},
		"rgccalin":   {x, y, Settings{Method: RgCCALin}},
	} {
		for _, cuts := range [][]int{{0, 100, 200, n}, {0, 0, 1, n}} {
			t.Run(fmt.Sprint(name, cuts), func(t *testing.T) {
				m, err := fitOnRanks(t, c.x, c.y, cuts, 3, c.s, false)
				if err != nil {
					t.Fatal(err)
				}
				checkClose(t, "correlations", m.Correlations, oracle(c.x, c.y, c.s)[:3], 1e-8)
				checkWeights(t, m, c.x, c.y)
			})
		}
	}
}

func TestRanksFailTogether(t *testing.T) {
	x, y := factorViews(2, 300, 150, 120, 1)
	spoiled, cuts := mat.DenseCopyOf(x), []int{0, 100, 200, 300}
	spoiled.Set(251, 4, math.NaN())
	for _, method := range []Method{Covariance, Iterative} {
		_, err := fitOnRanks(t, spoiled, y, cuts, 2, Settings{Method: method}, false)
		if !errors.Is(err, ErrMissingValue) || !strings.Contains(err.Error(), "row 252, column 5") {
			t.Errorf("%s with a NaN: %v", method, err)
		}
	}
	if _, err := fitOnRanks(t, x, y, cuts, 2, Settings{Method: Iterative}, true); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	if _, err := fitOnRanks(t, x, y, cuts, 2, Settings{Method: SampleSpace}, false); !errors.Is(err, ErrSetting) {
		t.Errorf("sample space: %v", err)
	}
}
