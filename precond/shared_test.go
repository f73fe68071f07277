package precond_test

import (
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/testproblem"
	"github.com/geneig/geneig/precond"
)

// inverses returns both operators for a plane mesh, whose factor is in sparse
// rows, and for a solid, whose factor is in panels.
func inverses(t *testing.T) map[string]blas.TeamOperator {
	t.Helper()
	all := map[string]blas.TeamOperator{}
	for name, p := range map[string]testproblem.Pencil{"plane": testproblem.Grid(70, 70), "solid": testproblem.Elasticity(10, 10, 10, true, 1)} {
		analysis, err := precond.Analyze(t.Context(), nil, p.A.Entries().Pattern)
		if err != nil {
			t.Fatal(err)
		}
		factor, err := analysis.Cholesky(t.Context(), nil, p.A.Entries().Values)
		if err != nil {
			t.Fatal(err)
		}
		all["factor of a "+name], all["cycle on a "+name] = factor, mustMultigrid(t, nil, p.A, precond.MultigridSettings{})
	}
	return all
}

func TestGoroutinesShareAnInverse(t *testing.T) {
	for name, op := range inverses(t) {
		var callers sync.WaitGroup
		start := make(chan struct{})
		for _, cols := range []int{1, 3, 8, 35} {
			x, want := noiseBlock(op.Size(), cols), block.New[float64](op.Size(), cols)
			op.ApplyOn(nil, want, x)
			callers.Go(func() {
				<-start
				for range 5 {
					got := block.New[float64](op.Size(), cols)
					if op.Apply(got, x); !slices.Equal(got.Data, want.Data) {
						t.Errorf("%s: %d columns differ from those of a lone caller", name, cols)
					}
				}
			})
		}
		close(start)
		callers.Wait()
	}
}

func TestAnInverseKeepsItsWorkspace(t *testing.T) {
	for name, op := range inverses(t) {
		x, dst := noiseBlock(op.Size(), 16), block.New[float64](op.Size(), 16)
		op.ApplyOn(nil, dst, x)
		runtime.GC()
		runtime.GC() // which would empty a sync.Pool
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		op.ApplyOn(nil, dst, x)
		runtime.ReadMemStats(&after)
		if bytes := after.TotalAlloc - before.TotalAlloc; bytes > uint64(8*op.Size()) {
			t.Errorf("%s: a second application allocated %d bytes, more than a column", name, bytes)
		}
	}
}
