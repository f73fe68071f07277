package chebyshev

import (
	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/internal/ranks"
	"github.com/geneig/geneig/internal/spblas"
)

// This file orders the steps of the recurrence for the cache. The rows of a
// banded matrix fall into levels, each coupled only to its neighbours. Several
// steps can then travel down the rows together, each one level behind the last,
// and read memory only once. The order does not change the result.

const (
	nearBytes = 640 << 10 // of the cache of one core
	farBytes  = 20 << 20  // of the shared cache
	mostDepth = 12        // steps that travel together
)

// stepFunc makes one step of the recurrence on rows lo to hi-1.
type stepFunc func(t *blas.Team, step, lo, hi int)

// sweep makes count steps on every row.
func (c *Polynomial) sweep(t *blas.Team, count, rowBytes int, step stepFunc) {
	depth, segments := c.tiling(t.Threads(), 3*c.rows*rowBytes+8*c.entries)
	for first := 0; first < count && c.ctx.Err() == nil; first += depth {
		w := wave{c.levels, first, min(depth, count-first), step}
		switch {
		case depth == 1:
			step(t, first, 0, c.Size())
		case segments == 1:
			w.trapezoid(t, 0, len(c.levels)-1)
		default:
			boundary := func(i int) int { return i * (len(c.levels) - 1) / segments }
			t.Run(segments, func(i, _ int) { w.trapezoid(nil, boundary(i), boundary(i+1)) })
			t.Run(segments-1, func(i, _ int) { w.triangle(boundary(i + 1)) })
		}
	}
}

// tiling returns how many steps travel together, for operands of that size, and
// in how many segments of the rows.
//
// Across ranks there is one segment, whose first level holds the border, so each
// step makes one exchange, at its start. All ranks take as many steps together,
// or each would wait for the others.
func (c *Polynomial) tiling(threads, bytes int) (depth, segments int) {
	if bytes <= 4*nearBytes*threads && c.halo == nil || bytes <= farBytes && c.halo != nil {
		return 1, 1
	}
	if c.levels == nil {
		c.findLevels()
	}
	levelBytes := bytes / max(c.levelCount, 1)
	if c.halo != nil {
		return max(farBytes/2/levelBytes, 1), 1
	}
	if depth = nearBytes/levelBytes - 1; depth < 3 && bytes > farBytes {
		depth = farBytes / (levelBytes * min(threads, 2))
	}
	depth = max(min(depth, mostDepth, c.levelCount/(2*threads)), 1)
	return depth, threads * max(min(c.levelCount/(8*depth*threads), 4), 1)
}

func (c *Polynomial) findLevels() {
	leastRows, _ := c.border.Dims()
	if c.halo != nil {
		leastRows = max(leastRows, 2048) // a team shares each level
	}
	c.levels = spblas.Levels(c.pair.Pattern, max(leastRows, 192))
	if c.levelCount = len(c.levels) - 1; c.halo != nil {
		c.levelCount = -ranks.Max(c.halo.Comm, -c.levelCount)
	}
}

// wave is depth steps, from step first on.
type wave struct {
	levels       []int
	first, depth int
	step         stepFunc
}

// trapezoid makes the steps on levels lo to hi-1 that need no other levels: each
// step stops one level further from an end that has a neighbour.
func (w wave) trapezoid(t *blas.Team, lo, hi int) {
	for front := lo; front < hi+w.depth-1; front++ {
		for behind := range w.depth {
			level, from, to := front-behind, lo, hi
			if lo > 0 {
				from += behind
			}
			if hi < len(w.levels)-1 {
				to -= behind
			}
			if from <= level && level < to {
				w.step(t, w.first+behind, w.levels[level], w.levels[level+1])
			}
		}
	}
}

// triangle makes the steps that the trapezoids left out around a boundary.
func (w wave) triangle(boundary int) {
	for behind := 1; behind < w.depth; behind++ {
		w.step(nil, w.first+behind, w.levels[boundary-behind], w.levels[boundary+behind])
	}
}
