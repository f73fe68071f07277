package space

import (
	"fmt"
	"slices"

	"github.com/geneig/geneig/internal/fault"
	"github.com/geneig/geneig/internal/memory"
	"github.com/geneig/geneig/internal/ranks"
)

// Budget is the memory of one rank that a piece of work may still use. It is a
// value: what a caller holds while it calls, it takes off the budget that it passes.
type Budget struct{ limit, held float64 }

// NewBudget returns a budget of that many bytes. Zero stands for no limit.
func NewBudget(bytes int64) Budget { return Budget{limit: float64(bytes)} }

// Less returns what is left while that many more bytes are held.
func (b Budget) Less(bytes float64) Budget { return Budget{b.limit, b.held + bytes} }

// Allows reports whether that many more bytes fit.
func (b Budget) Allows(bytes float64) bool { return b.limit == 0 || b.held+bytes <= b.limit }

// Require returns an ErrMemory with both figures, unless the bytes fit.
func (b Budget) Require(work string, bytes float64) error {
	if b.Allows(bytes) {
		return nil
	}
	return fmt.Errorf("%w: %s needs about %s, and the limit is %s", fault.ErrMemory, work, memory.Format(b.held+bytes), memory.Format(b.limit))
}

// Left returns what is left as a limit for NewBudget.
func (b Budget) Left() int64 {
	if b.limit == 0 {
		return 0
	}
	return int64(max(b.limit-b.held, 1))
}

// LeastBudget returns the budget of the rank with the least limit, so that all ranks
// plan alike. It is collective.
func (g Group) LeastBudget(bytes int64) Budget {
	limits := slices.DeleteFunc(ranks.Gather(g.Ranks, float64(bytes))[0], func(limit float64) bool { return limit == 0 })
	if len(limits) == 0 {
		return Budget{}
	}
	return Budget{limit: slices.Min(limits)}
}
