package chebyshev

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/internal/testproblem"
)

// On an eigenvector of the matrix the polynomial is a number, known in closed
// form. The grids are swept whole, in one segment and in several, for both kinds.
func TestChebyshevOnEigenvectors(t *testing.T) {
	for _, length := range []int{9, 700} {
		const width, cols, degree = 40, 20, 17
		grid := testproblem.Grid(width, length)
		if grid.A.At(0, width) == 0 {
			grid = testproblem.Grid(length, width)
		}
		n := width * length
		x, got, values, poles := block.New[float64](n, cols), block.New[float64](n, cols), make([]float64, cols), make([]float64, cols)
		for j := range cols {
			across, along := math.Pi*float64(1+2*j)/(width+1), math.Pi*float64(1+j*length/cols)/float64(length+1)
			values[j], poles[j] = (4-2*math.Cos(across)-2*math.Cos(along))/4, -0.001*float64(j)
			for i := range n {
				x.Set(i, j, 1e40*math.Sin(across*float64(1+i%width))*math.Sin(along*float64(1+i/width)))
			}
		}
		for double, tolerance := range map[bool]float64{false: 1e-3, true: 1e-11} {
			for variant := range 4 {
				team, fourthKind, offset := blas.NewTeam(variant%2), variant >= 2, 0.01*float64(variant/2)
				c := New(t.Context(), spblas.NewPair(team, grid.A.Entries(), grid.B.Entries()))
				c.Load(team, 1, 0, offset, slices.Repeat([]float64{4}, n), double)
				c.Lower, c.Degree, c.Poles, c.FourthKind = 0.02, degree, poles, fourthKind
				c.ApplyOn(team, got, x)
				chebyshev := func(v float64) float64 {
					v = (c.Upper + c.Lower - 2*v) / (c.Upper - c.Lower)
					angle := cmplx.Acos(complex(v, 0))
					if fourthKind {
						return real(cmplx.Sin((degree+0.5)*angle) / cmplx.Sin(angle/2))
					}
					return real(cmplx.Cos(degree * angle))
				}
				for j, value := range values {
					value += offset
					want := (1 - chebyshev(value)/chebyshev(poles[j])) / (value - poles[j]) / 4
					for i := range n {
						if !(math.Abs(got.At(i, j)-want*x.At(i, j)) <= tolerance*1e40*want) {
							t.Fatalf("length %d, float64 %v: element (%d, %d) is %g, want %g", length, double, i, j, got.At(i, j), want*x.At(i, j))
						}
					}
				}
			}
		}
	}
}
