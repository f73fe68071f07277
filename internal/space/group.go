package space

import (
	"cmp"
	"context"
	"fmt"

	"github.com/geneig/geneig/internal/fault"
	"github.com/geneig/geneig/internal/ranks"
)

// Group is the processes that work on one call. They all take the same steps, so
// every choice must rest on what all of them know.
type Group struct {
	// Ranks is nil in a single process, which the functions of package ranks accept.
	Ranks ranks.Comm
	// Ctx ends on all ranks during the same sum, soon after Own, the caller's, has
	// ended on one. Only work without communication may look at Own.
	Ctx, Own context.Context

	sum   func(values []float64)
	kinds []error
}

// NewGroup joins the ranks of comm, which may be nil. An agreed error keeps those
// of the kinds that it wraps.
func NewGroup(ctx context.Context, comm ranks.Comm, kinds ...error) Group {
	shared, sum := ranks.Watch(ctx, comm)
	return Group{Ranks: comm, Ctx: shared, Own: ctx, sum: sum, kinds: kinds}
}

// Leads reports whether this is the only rank or the first.
func (g Group) Leads() bool { return g.Ranks == nil || g.Ranks.Rank() == 0 }

// Sum replaces values by their sums over the ranks, and brings Ctx up to date.
func (g Group) Sum(values []float64) {
	if g.sum != nil {
		g.sum(values)
	}
}

// Agree returns on all ranks the first one's error, and brings Ctx up to date.
func (g Group) Agree(err error) error {
	g.Sum(nil)
	return ranks.Agree(g.Ranks, err, g.kinds...)
}

// Attempt runs steps in turn, until one fails on some rank or the context ends.
func (g Group) Attempt(steps ...func() error) error {
	for _, step := range steps {
		if err := g.Agree(cmp.Or(context.Cause(g.Own), step())); err != nil {
			return err
		}
	}
	return nil
}

// Interruption is the ErrNotConverged of a context that has ended.
type Interruption struct{ Cause error }

func (i Interruption) Error() string { return fmt.Sprintf("%v: %v", fault.ErrNotConverged, i.Cause) }

// Unwrap returns ErrNotConverged and the cause.
func (i Interruption) Unwrap() []error { return []error{fault.ErrNotConverged, i.Cause} }

// Interrupted returns an Interruption if Ctx has ended, and otherwise nil.
func (g Group) Interrupted() error {
	if g.Ctx.Err() != nil {
		return Interruption{context.Cause(g.Ctx)}
	}
	return nil
}
