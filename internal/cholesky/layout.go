package cholesky

import (
	"context"
	"slices"
)

// layout is the part of an analysis that grows with the factor, and so waits
// for the first factorization.
type layout struct {
	tails     []int32  // the columns of each panel beyond its square, increasing
	sources   []source // by target panel
	sourcesAt []int
	slots     []int32 // tails, with columns outside a subtree sent to its spare rows
	spareRows int
}

// source is a panel whose tail, from index lo to hi-1, lies in a target's rows.
type source struct{ panel, lo, hi int32 }

func (l *layout) tail(p *panel) []int32 { return l.tails[p.tailAt : p.tailAt+int(p.tailLen)] }

// layOut completes the layout, unless ctx ends; the next call then starts again.
func (a *Analysis) layOut(ctx context.Context) error {
	a.layingOut.Lock()
	defer a.layingOut.Unlock()
	if a.laidOut {
		return ctx.Err()
	}
	if err := a.listTails(ctx); err != nil {
		return err
	}
	a.assignSlots()
	a.laidOut = true
	return ctx.Err()
}

// listTails appends each vertex, in order, to the panels on the paths from its
// own supernode and its earlier neighbours' up to its own panel.
func (a *Analysis) listTails(ctx context.Context) error {
	type progress struct {
		end            int // of the tail so far
		vertex, parent int32
		source         int // one past the panel's latest entry in sources
	}
	state, total := make([]progress, len(a.panels)), 0
	for k, p := range a.panels {
		state[k], total = progress{p.tailAt, -1, p.parent, 0}, total+int(p.tailLen)
	}
	a.tails, a.sourcesAt = make([]int32, total), make([]int, len(a.panels)+1)
	a.sources = make([]source, 0, 3*len(a.panels))
	var row, target int32
	for _, v := range a.order {
		if p := &a.panels[target]; row == p.first+p.width {
			target++
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		weight := a.g.Weight[v]
		visit := func(k int32) {
			for ; k < target && state[k].vertex != v; k = state[k].parent {
				s := &state[k]
				if s.source <= a.sourcesAt[target] {
					at := int32(s.end - a.panels[k].tailAt)
					a.sources = append(a.sources, source{k, at, at})
					s.source = len(a.sources)
				}
				for i := range weight {
					a.tails[s.end+int(i)] = row + i
				}
				s.vertex, s.end = v, s.end+int(weight)
				a.sources[s.source-1].hi += weight
			}
		}
		visit(a.leaderOf[v])
		for _, u := range a.g.Neighbours(v) {
			visit(a.leaderOf[u])
		}
		row, a.sourcesAt[target+1] = row+weight, len(a.sources)
	}
	return nil
}

func (a *Analysis) assignSlots() {
	n := len(a.original)
	a.slots = slices.Clone(a.tails)
	slot := make([]int32, n)
	for i := range a.subtrees {
		s := &a.subtrees[i]
		s.spareAt = n + a.spareRows
		last := a.panels[s.hi-1]
		slots := a.slots[a.panels[s.lo].tailAt : last.tailAt+int(last.tailLen)]
		for at, row := range slots {
			if int(row) >= s.end {
				if int(slot[row]) < s.spareAt {
					slot[row] = int32(s.spareAt + len(s.outer))
					s.outer = append(s.outer, row)
				}
				slots[at] = slot[row]
			}
		}
		a.spareRows += len(s.outer)
	}
}
