package cca

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/dense"
)

// Model holds canonical pairs, the most correlated first.
type Model struct {
	X, Y View
	// Correlations are the covariances of the pairs of scores. With a ridge they
	// lie below the plain correlations, which Score gives.
	Correlations []float64
	// Residuals holds ‖Aw − ρBw‖ / (ρ₁·‖Bw‖) for the pencil of the covariances, in
	// the norm weighted by 1/diag(B).
	Residuals []float64
	Converged bool
	Samples   int
	// Scaled reports that the ridge was added to columns of unit variance.
	Scaled bool
	// Method is the one that ran.
	Method Method
	Stats  Stats
}

// Stats counts the work of a fit.
type Stats struct {
	// Iterations is zero for the direct methods.
	Iterations int
	// Passes counts sweeps over the rows of both views.
	Passes float64
}

// View is one view's half of a model. Its matrices have a row for each column of
// the data and a column for each component.
type View struct {
	Names           []string // nil if the columns have none
	Mean, Deviation []float64
	Ridge           float64
	// Rank is the number of independent columns, or zero if the method does not
	// find it. Under a ridge, only constant columns count as dependent.
	Rank int
	// Weights give the scores as (data − Mean)·Weights. In each component, the
	// weight of X that is largest when multiplied by its Deviation is positive.
	Weights *mat.Dense
	// Loadings and CrossLoadings are the correlations of the columns with the
	// scores of this view and of the other. They are zero for a constant column.
	Loadings, CrossLoadings *mat.Dense
}

func (m *Model) views() [2]*View { return [2]*View{&m.X, &m.Y} }

// export returns diag(w)·m·diag(a) without padding.
func export(t *blas.Team, w []float64, m block.Vectors, a []float64) *mat.Dense {
	plain := mat.NewDense(m.Rows, m.Cols, nil)
	blas.Scale(t, block.FromDense(plain), w, m, a)
	return plain
}

// offCentreDeviations is the size of a mean from which it is subtracted before the
// product, which would otherwise lose digits.
const offCentreDeviations = 4

// Transform returns the scores of new rows of this view.
func (v *View) Transform(data mat.Matrix) (*mat.Dense, error) {
	return v.transform("the data", data)
}

func (v *View) transform(name string, data mat.Matrix) (*mat.Dense, error) {
	z, err := newView(name, data, nil)
	if err != nil {
		return nil, err
	}
	if z.cols != len(v.Mean) || z.rows == 0 || v.Weights == nil {
		return nil, fmt.Errorf("%w: %s is %d × %d, and the model needs rows of %d columns", ErrSize, name, z.rows, z.cols, len(v.Mean))
	}
	z.names = v.Names
	shift, offset := make([]float64, z.cols), make([]float64, z.cols)
	for j, mean := range v.Mean {
		offset[j] = mean
		if math.Abs(mean) > offCentreDeviations*v.Deviation[j] {
			shift[j], offset[j] = mean, 0
		}
	}
	z.setShift(shift)
	var scores *mat.Dense
	blas.Borrow(func(t *blas.Team) { scores = export(t, nil, z.scores(t, block.FromDense(v.Weights), offset), nil) })
	if !dense.Finite(mat.Sum(scores)) {
		return nil, z.findFault(0)
	}
	return scores, nil
}

// Score returns the correlation of each pair of scores on some rows, usually ones
// that the fit has not seen. It is zero where the scores are constant.
func (m *Model) Score(x, y mat.Matrix) (correlations []float64, err error) {
	u, err := m.X.transform(viewNames[0], x)
	if err != nil {
		return nil, err
	}
	v, err := m.Y.transform(viewNames[1], y)
	if err != nil {
		return nil, err
	}
	a, b := block.FromDense(u), block.FromDense(v)
	if err := (views{{rows: a.Rows}, {rows: b.Rows}}).checkRows(); err != nil {
		return nil, err
	}
	if err := checkCount(0, a.Rows, a.Cols, b.Cols); err != nil {
		return nil, err
	}
	blas.Borrow(func(t *blas.Team) { correlations = correlate(t, a, b) })
	return correlations, nil
}

// correlate returns the correlations of matching columns, which it centres.
func correlate(t *blas.Team, a, b block.Vectors) []float64 {
	ones := columnOf(dense.Repeat(1, a.Rows))
	for _, m := range []block.Vectors{a, b} {
		t.Update(m, -1, ones, m.RowRange(0, 1).Clone(), true) // makes a constant column exactly zero
		sums := block.New[float64](1, m.Cols)
		t.Gram(sums, ones, m)
		t.Update(m, -1/float64(m.Rows), ones, sums, true)
	}
	correlations, aa, bb := dots(t, nil, a, b), dots(t, nil, a, a), dots(t, nil, b, b)
	for i := range correlations {
		correlations[i] *= inverse(math.Sqrt(aa[i]) * math.Sqrt(bb[i]))
	}
	return correlations
}
