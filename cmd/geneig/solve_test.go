package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/geneig/geneig/blas"
	"github.com/geneig/geneig/csr"
	"github.com/geneig/geneig/internal/testproblem"
	"github.com/geneig/geneig/matio"
	"github.com/geneig/geneig/solver"
)

// pencilFiles moves to a new folder that holds A.mtx and B.npz.
func pencilFiles(t *testing.T) testproblem.Pencil {
	t.Chdir(t.TempDir())
	p := testproblem.FiniteElements(11, 14)
	must(t, errors.Join(matio.Write("A.mtx", p.A), matio.Write("B.npz", p.B)))
	return p
}

func solved(t *testing.T, status int, arguments string) solveReport {
	t.Helper()
	return decode[solveReport](t, geneig(t, status, "solve --json "+arguments).stdout)
}

func checkValues(t *testing.T, got, want []float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, 1e-8) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// writerFunc lets a test act on what the command prints.
type writerFunc func(text string) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(string(p)) }

func TestSolveMatchesClosedForm(t *testing.T) {
	p := pencilFiles(t)
	low, high := p.Spectrum[:3], slices.Clone(p.Spectrum[len(p.Spectrum)-3:])
	slices.Reverse(high)
	must(t, matio.Write("ones.csv", mat.NewVecDense(len(p.Spectrum), slices.Repeat([]float64{1}, len(p.Spectrum)))))
	const lobpcg = "--which smallest --method lobpcg --preconditioner "
	for _, c := range []struct {
		flags, ran string
		want       []float64
	}{
		{"", "", high},
		{"--which magnitude --threads 1 --seed 7", "", high},
		{"--method rggenelink --inner-iterations 6", "rggenelink", high},
		{"--which smallest --method dense", "dense", low},
		{lobpcg + "jacobi", "lobpcg jacobi", low},
		{lobpcg + "cholesky --prove", "lobpcg cholesky", low},
		{lobpcg + "multigrid --near-null ones.csv", "lobpcg multigrid", low},
	} {
		r := solved(t, exitOK, "-k 3 A.mtx --vectors X.npy B.npz "+c.flags)
		checkValues(t, r.Values, c.want)
		if !r.Converged || r.Proven != strings.Contains(c.flags, "--prove") || !strings.HasPrefix(r.Method+" "+r.Preconditioner, c.ran) {
			t.Errorf("%s: %+v", c.flags, r)
		}
		var projected mat.Dense
		x := readDense(t, "X.npy")
		projected.Product(x.T(), mat.DenseCopyOf(p.A), x)
		if !mat.EqualApprox(&projected, mat.NewDiagDense(3, c.want), 1e-7) {
			t.Errorf("%s: X'AX is %v", c.flags, projected)
		}
	}
}

func TestJSONContract(t *testing.T) {
	pencilFiles(t)
	got := geneig(t, exitOK, "solve A.mtx B.npz -k 2 --json --method lobpcg")
	r := decode[map[string]any](t, got.stdout)
	clocks := r["seconds"].(map[string]any)
	if got.stderr != "" || r["converged"] != true || r["method"] != "lobpcg" || r["evidence"] == nil || r["backend"] != blas.Backend || r["iterations"].(float64) < 1 ||
		len(r["values"].([]any)) != 2 || len(r["residuals"].([]any)) != 2 || clocks["read"] == nil || clocks["solve"] == nil {
		t.Errorf("got %+v", got)
	}
	var text strings.Builder
	must(t, printJSON(&text, numbers{math.NaN(), 0.1, math.Inf(-1)}))
	if text.String() != "[null,0.1,null]\n" {
		t.Errorf("values that are not finite print as %s", &text)
	}
}

func TestTheEvidenceIsReported(t *testing.T) {
	pencilFiles(t)
	for flags, want := range map[string]string{"--method dense": "dense", "--method lobpcg --prove": "inertia"} {
		if got := decode[map[string]any](t, geneig(t, exitOK, "solve A.mtx B.npz -k 2 --json "+flags).stdout)["evidence"]; got != want {
			t.Errorf("%s: the evidence is %v, want %s", flags, got, want)
		}
	}
	mustContain(t, geneig(t, exitOK, "solve A.mtx B.npz -k 2 --prove").stdout, "inertia")
	if got := geneig(t, exitNotConverged, "solve A.mtx B.npz -k 2 --json --method lobpcg --max-iterations 1").stdout; strings.Contains(got, "evidence") {
		t.Errorf("an unfinished solve has evidence: %s", got)
	}
}

func TestTableWithFrequenciesAndCluster(t *testing.T) {
	t.Chdir(t.TempDir())
	const oneHertz = 4 * math.Pi * math.Pi
	must(t, matio.Write("A.mtx", csr.Diagonal([]float64{9 * oneHertz, -oneHertz, 9 * oneHertz, 1000})))
	got := geneig(t, exitOK, "solve A.mtx -k 2 --which smallest --hz --stats")
	mustContain(t, got.stdout, "frequency (Hz)", "-39.4784176044", "-1.00000000", "3.00000000", "Converged", "k = 2 splits a cluster")
	mustContain(t, got.stderr, "set-up", "total", "by A")
	r := solved(t, exitOK, "A.mtx -k 3 --which smallest --hz")
	if checkValues(t, r.Frequencies, []float64{-1, 3, 3}); r.SplitsCluster {
		t.Error("the whole cluster is said to be split")
	}
}

func TestConstraintsGiveTheNextPairs(t *testing.T) {
	p := pencilFiles(t)
	geneig(t, exitOK, "solve A.mtx B.npz -k 3 --which smallest --vectors X.mtx")
	checkValues(t, solved(t, exitOK, "A.mtx B.npz -k 3 --which smallest --constraints X.mtx").Values, p.Spectrum[3:6])
}

func TestInterruptWritesPairsToResumeFrom(t *testing.T) {
	p := pencilFiles(t)
	const problem = "A.mtx B.npz -k 2 --which smallest --method lobpcg --preconditioner jacobi"
	fresh := solved(t, exitOK, problem)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	nearTheEnd := writerFunc(func(text string) error {
		if strings.HasPrefix(text, fmt.Sprintf("iteration %d:", fresh.Iterations*5/6)) {
			interrupt()
		}
		return nil
	})
	got := geneigOn(t, &console{ctx: ctx, stderr: nearTheEnd}, exitNotConverged, "solve --trace --vectors X.npy --plot p.svg "+problem)
	mustContain(t, got.stdout, "not converged", "NOT converged")
	mustContain(t, readText(t, "p.svg"), "Convergence", "Spectrum", "not converged")
	resumed := solved(t, exitOK, problem+" --start X.npy")
	if checkValues(t, resumed.Values, p.Spectrum[:2]); resumed.Iterations >= fresh.Iterations {
		t.Errorf("resuming took %d iterations, and a fresh start %d", resumed.Iterations, fresh.Iterations)
	}
}

func TestLimitsStillPrintJSON(t *testing.T) {
	pencilFiles(t)
	r := solved(t, exitNotConverged, "A.mtx B.npz -k 2 --method rggenelink --max-iterations 2")
	if mustContain(t, r.Reason, "iteration limit"); r.Converged || len(r.Values) != 2 {
		t.Errorf("got %+v", r)
	}
	r = solved(t, exitNotConverged, "A.mtx B.npz -k 2 --timeout 1e-9 --vectors X.npy")
	if _, err := os.Stat("X.npy"); err == nil || r.Converged || r.Values == nil || len(r.Values) > 0 {
		t.Errorf("with no pairs yet, got %+v and X.npy: %v", r, err)
	}
	mustContain(t, r.Reason, "timeout of 1ns")
}

func TestStopDoesNotWaitForSetUp(t *testing.T) {
	j, end := (&jobFlags{Timeout: seconds(time.Nanosecond)}).start(&console{ctx: t.Context()})
	defer end()
	_, err := timed(j, func(context.Context) (*int, error) {
		<-t.Context().Done()
		return nil, nil
	})
	if !errors.Is(err, errStopped) {
		t.Errorf("got %v", err)
	}
}

func TestSolveRefusals(t *testing.T) {
	pencilFiles(t)
	writeText(t, "cut.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n")
	writeText(t, "lopsided.csv", "1,2\n3,4\n")
	must(t, os.Link("A.mtx", "alias.mtx"))
	before := readText(t, "A.mtx")
	for _, c := range []struct {
		status           int
		arguments, cause string
	}{
		{exitBadUsage, "A.mtx", "--pairs"},
		{exitBadUsage, "A.mtx -k 0", "at least 1"},
		{exitBadUsage, "A.mtx -k 1 --which middle", "smallest"},
		{exitBadUsage, "A.mtx -k 1 --tol NaN", "--tol"},
		{exitBadUsage, "A.mtx -k 1 --threads=-1", "--threads"},
		{exitBadUsage, "A.mtx -k 1 --timeout soon", "positive time"},
		{exitBadUsage, "A.mtx -k 1 --inner-iterations 3", "rggenelink"},
		{exitBadUsage, "A.mtx -k 1 --prove --constraints A.mtx", "--prove"},
		{exitBadUsage, "A.mtx -k 1 --vectors alias.mtx", "would replace A.mtx"},
		{exitBadUsage, "A.mtx B.npz:data -k 1 --vectors B.npz", "would replace B.npz"},
		{exitBadInput, "cut.mtx absent.mtx -k 1", "absent.mtx"},
		{exitBadInput, "cut.mtx -k 1 --vectors nowhere/X.npy", "nowhere/X.npy"},
		{exitBadInput, "cut.mtx -k 1 --plot p.bmp", ".png"},
		{exitBadInput, "cut.mtx -k 1", "cut.mtx"},
		{exitBadInput, "lopsided.csv -k 1", "not symmetric"},
		{exitBadInput, "A.mtx lopsided.csv -k 1", "sizes do not match"},
		{exitBadInput, "A.mtx -k 1000", "k is 1000"},
		{exitBadInput, "A.mtx -k 20 --memory 10kB", "and the limit is 10 kB"},
	} {
		got := geneig(t, c.status, "solve --json "+c.arguments)
		if mustContain(t, got.stderr, c.cause); got.stdout != "" {
			t.Errorf("%s printed %s", c.arguments, got.stdout)
		}
	}
	if readText(t, "A.mtx") != before {
		t.Error("an input changed")
	}
}

func TestFailedPrintKeepsTheFiles(t *testing.T) {
	pencilFiles(t)
	full := writerFunc(func(string) error { return syscall.ENOSPC })
	got := geneigOn(t, &console{ctx: t.Context(), stdout: full}, exitBadInput, "solve A.mtx -k 2 --vectors X.npy")
	mustContain(t, got.stderr, syscall.ENOSPC.Error())
	if _, columns := readDense(t, "X.npy").Dims(); columns != 2 {
		t.Errorf("X.npy has %d columns", columns)
	}
}

func TestStatusLineFitsAndIsErased(t *testing.T) {
	pencilFiles(t)
	var screen strings.Builder
	status := &statusLine{out: &screen, width: func() int { return 12 }}
	geneigOn(t, &console{ctx: t.Context(), status: status}, exitOK, "solve A.mtx -k 2")
	if !strings.HasPrefix(screen.String(), "\rreading A.m\r") || !strings.HasSuffix(screen.String(), "\r           \r") {
		t.Errorf("the terminal got %q", &screen)
	}
	file, err := os.Open("A.mtx")
	must(t, err)
	if statusOn(file) != nil {
		t.Error("a file is taken for a terminal")
	}
	must(t, file.Close())
}

func TestTimeLeft(t *testing.T) {
	for _, c := range []struct {
		residuals []float64
		want      string
	}{
		{[]float64{1, 1e-1, 1e-2, 1e-3}, ", about 5m0s left"},
		{[]float64{1, 1e-1}, ""},
		{[]float64{1, 1, 1, 1}, ""},
		{[]float64{1, 1, 1, math.NaN()}, ""},
	} {
		history := tracker{tolerance: 1e-8}
		for i, residual := range c.residuals {
			history.record(solver.Progress{Residual: residual}, time.Duration(i)*time.Minute)
		}
		if got := history.timeLeft(); got != c.want {
			t.Errorf("%v a minute apart: got %q, want %q", c.residuals, got, c.want)
		}
	}
}
