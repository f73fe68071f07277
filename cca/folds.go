package cca

import (
	"math/rand/v2"
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/internal/space"
)

// folding deals the rows into folds.
type folding struct {
	count  int
	foldOf []int // modulo count
}

func newFolding(rows, count int, seed uint64) folding {
	return folding{count, rand.New(rand.NewPCG(seed, 3)).Perm(rows)}
}

// rows returns those in a fold, or those outside it.
func (f folding) rows(fold int, inside bool) []int {
	return indicesWhere(len(f.foldOf), func(i int) bool { return (f.foldOf[i]%f.count == fold) == inside })
}

// batchRows is how many rows of a fold are copied at a time.
const batchRows = 2 * chunkRows

// batches returns the source of some rows.
func (data views) batches(rows []int) source {
	return func(visit func(views) error) error {
		for chunk := range slices.Chunk(rows, batchRows) {
			if err := visit(data.take(chunk)); err != nil {
				return err
			}
		}
		return nil
	}
}

// moments returns those of each fold.
func (f folding) moments(g space.Group, t *blas.Team, data views) (parts []*moments, err error) {
	parts = make([]*moments, f.count)
	for fold := 0; fold < f.count && err == nil; fold++ {
		parts[fold], err = accumulate(g, t, data.batches(f.rows(fold, true)))
	}
	return parts, err
}

// momentsWithout returns the moments of the training rows, those outside a fold.
// It adds up the other folds' parts, if there are any. Subtracting one from the
// total would leave noise in columns that vary only there.
func momentsWithout(g space.Group, t *blas.Team, data views, training source, parts []*moments, fold int) (*moments, error) {
	if parts == nil {
		return accumulate(g, t, training)
	}
	sum, err := newMoments(data)
	if err != nil {
		return nil, err
	}
	for other, part := range parts {
		if other != fold {
			sum.rows += part.rows
			addTo(sum.sums.Data, part.sums.Data)
		}
	}
	return sum, nil
}
