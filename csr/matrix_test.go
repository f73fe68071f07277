package csr_test

import (
	"errors"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/kernels"
)

// random returns a matrix from shuffled and repeated triplets, and the same
// summed densely. Its values are small integers, so all sums are exact.
func random(t *testing.T, rng *rand.Rand, rows, cols, count int) (*csr.Matrix, *mat.Dense) {
	t.Helper()
	want := mat.NewDense(rows, cols, nil)
	var is, js []int32
	var values []float64
	for range count {
		i, j, v := rng.IntN(rows), rng.IntN(cols), float64(rng.IntN(9)-4)
		if rng.IntN(4) == 0 {
			i = rows / 2 // one long row
		}
		is, js, values = append(is, int32(i)), append(js, int32(j)), append(values, v)
		want.Set(i, j, want.At(i, j)+v)
	}
	m, err := csr.FromTriplets(rows, cols, is, js, values)
	if err != nil {
		t.Fatal(err)
	}
	return m, want
}

func expand(a kernels.Sparse[float64]) *mat.Dense {
	rows, cols := a.Dims()
	dense := mat.NewDense(rows, cols, nil)
	for i := range rows {
		js, values := a.Row(i)
		for k, j := range js {
			dense.Set(i, int(j), dense.At(i, int(j))+values[k])
		}
	}
	return dense
}

func equal(t *testing.T, what string, got, want mat.Matrix) {
	t.Helper()
	if !mat.Equal(got, want) {
		t.Fatalf("%s is\n%v\nwant\n%v", what, mat.Formatted(got, mat.Excerpt(4)), mat.Formatted(want, mat.Excerpt(4)))
	}
}

func TestEveryViewAgreesWithTheDenseMatrix(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		rows, cols := 1+rng.IntN(12), 1+rng.IntN(12)
		m, want := random(t, rng, rows, cols, rng.IntN(150))
		equal(t, "At", m, want)
		equal(t, "Entries", expand(m.Entries()), want)
		equal(t, "T", m.T(), want.T())
		equal(t, "Transpose", m.Transpose(), want.T())
		equal(t, "the transpose of the last row", expand(spblas.Transpose(m.Entries().RowRange(rows-1, rows))), want.RowView(rows-1))
		equal(t, "Diagonal", csr.Diagonal(m.Diagonal()), want.DiagView())

		visited := mat.NewDense(rows, cols, nil)
		m.DoNonZero(func(i, j int, v float64) {
			if visited.Set(i, j, v); v == 0 {
				t.Errorf("DoNonZero visited the zero at (%d, %d)", i, j)
			}
		})
		equal(t, "DoNonZero", visited, want)

		rowPtr, colIdx, values := m.Raw()
		if _, err := csr.New(rows, cols, rowPtr, colIdx, values); err != nil || m.NNZ() != rowPtr[rows] {
			t.Fatalf("%d entries, row pointers %v: %v", m.NNZ(), rowPtr, err)
		}
	}
}

func TestFromMatrixTakesGonumsTypes(t *testing.T) {
	for _, want := range []mat.Matrix{
		mat.NewDense(2, 3, []float64{1, 0, 2, 0, 0, 3}),
		mat.NewDiagDense(4, []float64{1, 0, 2, 3}),
		mat.NewSymDense(2, []float64{1, 2, 2, 0}),
		mat.NewSymBandDense(2, 1, []float64{0, 2, 3, 0}),
		csr.Diagonal([]float64{1, 2, 3}),
	} {
		m, err := csr.FromMatrix(want)
		if err != nil || m.NNZ() != 3 {
			t.Fatalf("%T: %v, %v", want, m, err)
		}
		equal(t, "FromMatrix", m, want)
	}
}

func TestInvalidStructuresAreRefused(t *testing.T) {
	errorOf := func(_ *csr.Matrix, err error) error { return err }
	two := []float64{1, 2}
	for name, err := range map[string]error{
		"negative rows":       errorOf(csr.New(-1, 2, nil, nil, nil)),
		"negative columns":    errorOf(csr.New(0, -2, []int{0}, nil, nil)),
		"few row pointers":    errorOf(csr.New(2, 2, []int{0, 2}, []int32{0, 1}, two)),
		"falling pointers":    errorOf(csr.New(2, 2, []int{0, 3, 2}, []int32{0, 1}, two)),
		"few values":          errorOf(csr.New(1, 2, []int{0, 2}, []int32{0, 1}, two[:1])),
		"column out of range": errorOf(csr.New(1, 2, []int{0, 2}, []int32{0, 2}, two)),
		"unsorted columns":    errorOf(csr.New(1, 2, []int{0, 2}, []int32{1, 0}, two)),
		"repeated column":     errorOf(csr.New(1, 2, []int{0, 2}, []int32{1, 1}, two)),
		"negative size":       errorOf(csr.FromTriplets(2, -1, nil, nil, nil)),
		"uneven triplets":     errorOf(csr.FromTriplets(2, 2, []int32{0}, []int32{0, 1}, two)),
		"negative row":        errorOf(csr.FromTriplets(2, 2, []int32{0, -1}, []int32{0, 1}, two)),
		"triplet outside":     errorOf(csr.FromTriplets(2, 2, []int32{0, 1}, []int32{0, 2}, two)),
	} {
		if !errors.Is(err, csr.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
