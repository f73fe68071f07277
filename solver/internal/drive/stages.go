package drive

import (
	"cmp"
	"fmt"

	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/internal/fault"
	"github.com/geneig/geneig/solver/internal/basis"
	"github.com/geneig/geneig/solver/internal/plan"
)

// inStages has LOBPCG find the pairs of q in stages, each B-orthogonal to those before.
// A stage ends when its window of pairs has converged, or when some of them hold up
// the others. One stage is the rule.
func (e end) inStages(q request) (*Solution, error) {
	var done *Solution
	for rest := q; ; {
		stage := rest
		if !q.rule.Whole {
			stage.K = rest.K / ((rest.K + plan.WindowPairs - 1) / plan.WindowPairs)
			stage.rule.K = stage.K
		}
		s, obstacle, err := e.runLOBPCG(stage)
		if s == nil {
			return keep(done, err), err
		}
		count := cmp.Or(obstacle.Lock, stage.K)
		last := err != nil || count == rest.K || stage.rule.Wanted(s.Pairs) < count
		found, _ := e.solution(s, plan.LOBPCG, true, nil)
		if last && done == nil {
			return keep(found, err), err
		}
		if !last {
			found.Pairs = s.Range(0, count)
			start := dense.Join(s.X.ColRange(count, s.X.Cols), rest.start.ColRange(min(s.X.Cols, rest.start.Cols), rest.start.Cols))
			rest.Problem, rest.rule, rest.start = rest.After(found.Pairs), rest.rule.After(count), start
		}
		earlier := found.Range(0, 0)
		if done != nil {
			earlier = done.Pairs
		}
		failure := basis.Decouple(q.Problem, earlier, found.Range(0, min(count, len(found.Values))))
		found.Pairs = basis.Merge(basis.Ascending, earlier, found.Pairs)
		done, err = found, cmp.Or(failure, err)
		switch {
		case err != nil || last && q.rule.Met(done.Pairs):
			return keep(done, err), err
		case last:
			q.K = min(q.K, len(done.Values)) // the others are not wanted
			q.rule.K, q.rule.Whole = q.K, true
			if err := q.Pencil.Budget.Require("a step on all the pairs at once", q.Pencil.Traits().LOBPCGBytes(len(done.Values))); err != nil {
				return done, fmt.Errorf("%w: %w", fault.ErrStalled, err)
			}
			found, err := e.conclude(q, basis.SubspaceOf(q.Problem, done.X.Clone(), done.Values), plan.LOBPCG)
			return keep(cmp.Or(found, done), err), err
		}
	}
}
