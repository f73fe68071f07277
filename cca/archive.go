package cca

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/internal/dense"
	"github.com/geneig/geneig/matio"
)

// formatVersion changes only if an array changes its meaning. Load reads every
// version so far, and ignores arrays that it does not know.
const formatVersion = 1

var viewPrefixes = [2]string{"x_", "y_"}

// Save writes the model as a NumPy .npz archive, atomically.
func (m *Model) Save(path string) error {
	if m.X.Weights == nil || m.Y.Weights == nil {
		return fmt.Errorf("%w: it has no weights", ErrModel)
	}
	scalar := func(v float64) matio.Array { return matio.Array{Values: []float64{v}} }
	vector := func(v []float64) matio.Array { return matio.Array{Shape: []int{len(v)}, Values: v} }
	flag := map[bool]float64{true: 1}
	arrays := map[string]matio.Array{
		"format_version": scalar(formatVersion), "correlations": vector(m.Correlations), "residuals": vector(m.Residuals),
		"converged": scalar(flag[m.Converged]), "samples": scalar(float64(m.Samples)), "scaled": scalar(flag[m.Scaled]),
		"method": {Text: []string{string(m.Method)}}, "iterations": scalar(float64(m.Stats.Iterations)), "passes": scalar(m.Stats.Passes),
	}
	for which, v := range m.views() {
		prefix := viewPrefixes[which]
		arrays[prefix+"mean"], arrays[prefix+"deviation"] = vector(v.Mean), vector(v.Deviation)
		arrays[prefix+"ridge"], arrays[prefix+"rank"] = scalar(v.Ridge), scalar(float64(v.Rank))
		for name, matrix := range v.matrices() {
			rows, cols := (*matrix).Dims()
			arrays[prefix+name] = matio.Array{Shape: []int{rows, cols}, Values: mat.DenseCopyOf(*matrix).RawMatrix().Data}
		}
		if v.Names != nil {
			arrays[prefix+"names"] = matio.Array{Shape: []int{len(v.Names)}, Text: v.Names}
		}
	}
	return matio.WriteArchive(path, arrays)
}

func (v *View) matrices() map[string]**mat.Dense {
	return map[string]**mat.Dense{"weights": &v.Weights, "loadings": &v.Loadings, "cross_loadings": &v.CrossLoadings}
}

// Load reads a model that Save wrote.
func Load(path string) (*Model, error) {
	arrays, err := matio.ReadArchive(path)
	if err != nil {
		return nil, err
	}
	a := &archive{arrays: arrays}
	if version := a.count("format_version"); a.err == nil && version != formatVersion {
		return nil, fmt.Errorf("%s is %w: it has format version %d, and this program reads version %d", path, ErrModel, version, formatVersion)
	}
	k := max(len(arrays["correlations"].Values), 1)
	m := &Model{
		Correlations: a.numbers("correlations", k), Residuals: a.numbers("residuals", k),
		Converged: a.count("converged") != 0, Samples: a.count("samples"), Scaled: a.count("scaled") != 0,
		Method: Method(a.text("method")[0]), Stats: Stats{a.count("iterations"), a.numbers("passes")[0]},
	}
	for which, v := range m.views() {
		a.readView(v, viewPrefixes[which], k)
	}
	if a.err != nil {
		return nil, fmt.Errorf("%s is %w: %w", path, ErrModel, a.err)
	}
	return m, nil
}

// archive reads arrays and keeps the first error. After one it returns placeholders.
type archive struct {
	arrays map[string]matio.Array
	err    error
}

func (a *archive) readView(v *View, prefix string, k int) {
	cols := max(len(a.arrays[prefix+"mean"].Values), 1)
	v.Mean, v.Deviation = a.numbers(prefix+"mean", cols), a.numbers(prefix+"deviation", cols)
	v.Ridge, v.Rank = a.numbers(prefix + "ridge")[0], a.count(prefix+"rank")
	for name, matrix := range v.matrices() {
		if values := a.numbers(prefix+name, cols, k); a.err == nil {
			*matrix = mat.NewDense(cols, k, values)
		}
	}
	if _, named := a.arrays[prefix+"names"]; named {
		v.Names = a.text(prefix+"names", cols)
	}
}

func (a *archive) numbers(name string, shape ...int) []float64 {
	array := a.arrays[name]
	if array.Values == nil || !slices.Equal(array.Shape, shape) || slices.ContainsFunc(array.Values, func(v float64) bool { return !dense.Finite(v) }) {
		a.err = cmp.Or(a.err, fmt.Errorf("it needs an array %q of finite numbers, of shape %v", name, shape))
		return []float64{0}
	}
	return array.Values
}

func (a *archive) count(name string) int {
	v := a.numbers(name)[0]
	if v < 0 || v > 1<<53 || v != math.Floor(v) {
		a.err = cmp.Or(a.err, fmt.Errorf("%q is %g, not a count", name, v))
	}
	return int(v)
}

func (a *archive) text(name string, shape ...int) []string {
	array := a.arrays[name]
	if array.Text == nil || !slices.Equal(array.Shape, shape) {
		a.err = cmp.Or(a.err, fmt.Errorf("it needs an array %q of text, of shape %v", name, shape))
		return []string{""}
	}
	return array.Text
}
