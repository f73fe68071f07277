package basis

import (
	"math"

	"github.com/geneig/geneig/block"
)

// Decouple returns later as pairs of q, and corrects the vectors of earlier in place.
//
// The later ones were found B-orthogonal to the earlier. So their residuals leave out
// a reaction g = xᵢᵀ·A·xⱼ, which comes from the error of xᵢ and dwarfs them if λᵢ does.
// One sweep of Jacobi's rotations, through the angles g/(λⱼ − λᵢ), removes it. Unlike a
// Rayleigh-Ritz step, that loses no digits to the largest value.
func Decouple(q Problem, earlier, later Pairs) (Pairs, error) {
	const smallAngle = 1e-5 // whose square is too small to spoil XᵀBX = I
	p, count := q.Pencil, len(later.Values)
	s := NewSubspace(q, count, later.X)
	defer p.Recycle(s.Residual)
	copy(s.Values, later.Values)
	s.AllowRounding()
	if _, err := s.Remeasure(count); err != nil || len(earlier.Values) == 0 {
		return s.Pairs, err
	}
	angles := block.New[float64](len(earlier.Values), count)
	p.Team.Gram(angles, earlier.X, s.Residual)
	for i, value := range earlier.Values {
		for j, g := range angles.Row(i) {
			angle := q.Sign * g / (s.Values[j] - q.Sign*earlier.Sign*value)
			if !(math.Abs(angle) < smallAngle) { // in a cluster, where g is harmless
				angle = 0
			}
			angles.Set(i, j, angle)
		}
	}
	p.Team.Update(s.X, 1, earlier.X, angles, true)
	p.Team.Update(earlier.X, -1, later.X, block.Transpose(angles), true)
	_, err := s.Remeasure(count)
	return s.Pairs, err
}
