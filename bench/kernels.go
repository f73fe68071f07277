package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/block"
	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/memory"
	"github.com/geneig/geneig/internal/spblas"
	"github.com/geneig/geneig/internal/testproblem"
	"github.com/geneig/geneig/kernels"
)

var widths = []int{1, 4, 10, 16, 20, 64}

// goal is the speed-up over a rival that passes a kernel. So does goalShare of
// the binding limit.
type goal struct {
	rival  string
	factor float64
}

const goalShare = 0.7

var (
	sparseGoal = goal{"portable", 3}
	denseGoal  = goal{library, 1.5}
)

func kernelCases() (cases []benchmark) {
	for _, kernel := range []struct {
		name    string
		goal    goal
		prepare func(p place, width int) job
	}{
		{"Sparse", sparseGoal, func(p place, width int) job {
			return sparseProduct(testproblem.FiniteElements(box(p, 27*12+2*rowBytes(width, 8))...).A, width)
		}},
		{"Recurrence", goal{}, recurrence},
		{"Gram", denseGoal, gram},
		{"Update", denseGoal, update},
		{"Dots", goal{}, dots},
		{"Combine", goal{}, combine},
		{"Scale", goal{}, scale},
	} {
		for _, p := range places {
			for _, width := range widths {
				cases = append(cases, benchmark{
					name: fmt.Sprintf("%s/%s/%d", kernel.name, p, width), place: p, goal: kernel.goal, library: kernel.goal == denseGoal,
					prepare: func() (job, error) { return kernel.prepare(p, width), nil },
				})
			}
		}
	}
	return cases
}

// rowBytes returns the bytes that a row of a block occupies in the cache.
func rowBytes(width, size int) int {
	if width*size <= memory.CacheLine {
		return size << int(math.Ceil(math.Log2(float64(width))))
	}
	return (width*size + memory.CacheLine - 1) &^ (memory.CacheLine - 1)
}

// box returns the sides of a grid that fills a place, at so many bytes a point.
func box(p place, pointBytes int) []int {
	points := p.bytes() / pointBytes
	side := min(int(math.Cbrt(float64(points))), 32)
	return []int{points / (side * side), side, side}
}

func timing(work outcome, call func()) job {
	return func() (outcome, error) {
		call()
		return work, nil
	}
}

// sparseWork counts a product that reads some blocks and writes one.
func sparseWork(a *csr.Matrix, width, size, blocksRead int) outcome {
	blockBytes := float64(a.Size() * rowBytes(width, size))
	return outcome{
		Flops: float64(2*a.NNZ()*width*size) / 8,
		Read:  float64(a.NNZ()*(size+4)+8*a.Size()) + float64(blocksRead)*blockBytes, Written: blockBytes,
	}
}

func sparseProduct(a *csr.Matrix, width int) job {
	v := carve[float64](2, a.Size(), width)
	filled(v[0].Data)
	return timing(sparseWork(a, width, 8, 1), func() { a.ApplyOn(team, v[1], v[0]) })
}

// recurrence is a step of the polynomial preconditioner: a product in float32
// with seven entries a row and all three addends.
func recurrence(p place, width int) job {
	a := testproblem.Grid(box(p, 7*8+8+3*rowBytes(width, 4))...).A
	single := kernels.Sparse[float32]{Pattern: a.Entries().Pattern, Values: filled(memory.Make[float32](a.NNZ()))}
	v := carve[float32](3, a.Size(), width)
	add := kernels.Addends[float32]{U: v[2], UScale: slices.Repeat([]float32{0.3}, width), V: v[0], VScale: 1.5, W: v[1], WScale: -0.5}
	return timing(sparseWork(a, width, 4, 3), func() { spblas.Mul(team, v[1], -0.25, single, v[0], add) })
}

// tall returns blocks that fill a place, and the work of a kernel that reads and
// writes so many of them with flops for each element.
func tall(p place, width, read, written, flops int) ([]block.Vectors, outcome) {
	rows := p.bytes() / ((read + written) * rowBytes(width, 8))
	v, size := carve[float64](read+written, rows, width), rows*rowBytes(width, 8)
	for _, m := range v[:read] {
		filled(m.Data)
	}
	return v, outcome{Flops: float64(rows * width * flops), Read: float64(read * size), Written: float64(written * size)}
}

func gram(p place, width int) job {
	v, work := tall(p, width, 2, 0, 2*width)
	g := block.New[float64](width, width)
	return timing(work, func() { gramProduct(g, v[0], v[1]) })
}

func update(p place, width int) job {
	v, work := tall(p, width, 1, 1, 2*width)
	c := block.New[float64](width, width)
	filled(c.Data)
	return timing(work, func() { blockUpdate(v[1], v[0], c) })
}

func dots(p place, width int) job {
	v, work := tall(p, width, 2, 0, 2)
	sums := make([]float64, width)
	return timing(work, func() { team.Dots(sums, nil, v[0], v[1]) })
}

func combine(p place, width int) job {
	v, work := tall(p, width, 2, 1, 3)
	return timing(work, func() { team.Combine(v[2], nil, v[0], halves, v[1], halves) })
}

func scale(p place, width int) job {
	v, work := tall(p, width, 1, 1, 1)
	return timing(work, func() { blas.Scale(team, v[1], nil, v[0], halves) })
}
