package precond

import (
	"context"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/internal/multigrid"
	"github.com/geneig/geneig/kernels"
)

// ErrMultigridInput reports a matrix that is not square, vectors that do not
// fit it, or NaN or Inf in either.
var ErrMultigridInput = multigrid.ErrInvalid

// MultigridSettings holds optional knowledge of the low end of the spectrum.
type MultigridSettings struct {
	// NearNull holds up to 32 vectors that every level must reproduce, such as
	// the rigid-body modes. Without them the set-up takes the translations of
	// the nodes, and looks for the rotations by itself.
	NearNull block.Vectors
	// Hints holds rough eigenvectors of the smallest eigenvalues. They take the
	// place of the search for rotations.
	Hints block.Vectors
}

// Multigrid is one cycle of smoothed-aggregation multigrid: a symmetric
// positive definite approximation of the inverse of a sparse matrix.
type Multigrid struct {
	size   int
	solver *multigrid.Solver
}

// NewMultigrid sets up a cycle for the symmetric positive semi-definite matrix
// m, which holds both triangles. It keeps m's pattern but not its values. If m
// shows itself indefinite the error wraps ErrNotDefinite; a matrix with only
// slightly negative eigenvalues may pass.
func NewMultigrid(ctx context.Context, t *blas.Team, m kernels.Sparse[float64], settings MultigridSettings) (*Multigrid, error) {
	solver, err := multigrid.New(ctx, t, m, settings.NearNull, settings.Hints)
	if err != nil {
		return nil, err
	}
	size, _ := m.Dims()
	return &Multigrid{size, solver}, nil
}

// Size returns the number of rows.
func (m *Multigrid) Size() int { return m.size }

// Apply sets dst to one cycle on each column of x, on GOMAXPROCS threads.
// dst may be x.
func (m *Multigrid) Apply(dst, x block.Vectors) {
	blas.Borrow(func(t *blas.Team) { m.ApplyOn(t, dst, x) })
}

// ApplyOn is Apply on the threads of t.
func (m *Multigrid) ApplyOn(t *blas.Team, dst, x block.Vectors) { m.solver.ApplyOn(t, dst, x) }

// Work returns the multiply-adds of one cycle for one column.
func (m *Multigrid) Work() float64 { return m.solver.Work }

// Unknowns returns the number of unknowns a node that the set-up detected.
func (m *Multigrid) Unknowns() int { return m.solver.Unknowns }
