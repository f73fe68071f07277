package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/geneig/geneig/internal/openblas"
	"github.com/geneig/geneig/solver"
)

// errStopped marks work that a signal or the timeout ended before it had any result.
var errStopped = errors.New("stopped before there was a result")

// stopGrace is how long a stopped solve may take to produce its first pairs.
const stopGrace = 300 * time.Millisecond

// jobFlags are shared by the commands that iterate.
type jobFlags struct {
	Tol           float64 `group:"Stopping" default:"1e-8" help:"Largest relative residual of a converged pair."`
	MaxIterations int     `group:"Stopping" placeholder:"N" help:"Stop after N iterations (default 20000)."`
	Timeout       seconds `group:"Stopping" placeholder:"TIME" help:"Stop after this long, as in 90, 1.5s or 10m, and write the results so far."`

	Threads int      `group:"Method" placeholder:"N" help:"Use at most N threads (default: all cores, shared among the ranks of a machine)."`
	Memory  byteSize `group:"Method" placeholder:"SIZE" help:"Memory that the solve may use beyond its input, as in 8GB or 512MiB, on each rank (default: what is available, shared among the ranks of a machine)."`
	Seed    uint64   `group:"Method" placeholder:"N" help:"Seed of the random start."`

	JSON  bool   `group:"Output" help:"Print one JSON object in place of the table."`
	Plot  string `group:"Output" placeholder:"FILE" help:"Draw the results in a .png, .svg or .pdf file."`
	Stats bool   `group:"Output" help:"Print counts and the time of each phase on standard error."`
	Trace bool   `group:"Output" help:"Print a line for each iteration on standard error."`
}

// Validate is called by the parser.
func (f *jobFlags) Validate() error {
	switch {
	case !(f.Tol > 0 && f.Tol < 1):
		return fmt.Errorf("--tol must lie between 0 and 1, and is %g", f.Tol)
	case f.MaxIterations < 0:
		return errors.New("--max-iterations cannot be negative")
	case f.Threads < 0:
		return errors.New("--threads cannot be negative")
	}
	return nil
}

// seconds is a duration whose unit may be left out.
type seconds time.Duration

// UnmarshalText is called by the parser.
func (s *seconds) UnmarshalText(text []byte) error {
	withUnit := string(text)
	if count, err := strconv.ParseFloat(withUnit, 64); err == nil {
		withUnit = strconv.FormatFloat(count, 'f', -1, 64) + "s"
	}
	d, err := time.ParseDuration(withUnit)
	if err != nil || d <= 0 {
		return fmt.Errorf("%q is not a positive time such as 90, 1.5s or 10m", text)
	}
	*s = seconds(d)
	return nil
}

// timing is the "seconds" member of the JSON output.
type timing struct {
	Read  float64 `json:"read"`
	Solve float64 `json:"solve"`
}

// job is one run of an iterating command: its deadline, threads, clocks and progress.
type job struct {
	*console
	flags   *jobFlags
	ctx     context.Context
	began   time.Time
	seconds timing
	memory  int64 // the limit of the solve, once the input is read
	tracker tracker
}

// start applies the flags. The caller must call end.
func (f *jobFlags) start(c *console) (j *job, end func()) {
	j = &job{console: c, flags: f, ctx: c.ctx, began: time.Now(), tracker: tracker{tolerance: f.Tol}}
	cancel := func() {}
	if limit := time.Duration(f.Timeout); limit > 0 {
		j.ctx, cancel = context.WithTimeoutCause(c.ctx, limit, fmt.Errorf("the timeout of %v passed", limit))
	}
	available, formerLimit := runtime.GOMAXPROCS(0), heapLimit()
	if threads := cmp.Or(f.Threads, c.threads); threads > 0 && threads < available {
		runtime.GOMAXPROCS(threads) // this limits the readers too
	}
	openblas.SetThreads(runtime.GOMAXPROCS(0))
	return j, func() {
		cancel()
		runtime.GOMAXPROCS(available)
		debug.SetMemoryLimit(formerLimit)
	}
}

// progress is the solver's callback.
func (j *job) progress(p solver.Progress) {
	now := time.Since(j.began)
	j.tracker.record(p, now)
	switch {
	case j.flags.Trace:
		j.status.clear()
		fmt.Fprintln(j.stderr, j.tracker.describe(p))
	case j.status.due():
		j.status.show(j.tracker.describe(p) + j.tracker.timeLeft())
	}
}

// timed runs solve and sets the job's clocks. It first collects the readers'
// garbage, whose pages the solver then reuses. If the job is stopped during
// set-up, which has steps that cannot be cut short, timed does not wait for it,
// unless other ranks do.
func timed[T any](j *job, solve func(context.Context) (*T, error)) (*T, error) {
	j.status.show("setting up")
	defer j.status.clear()
	runtime.GC()
	j.limitHeap()
	j.seconds.Read = time.Since(j.began).Seconds()
	type outcome struct {
		result *T
		err    error
		took   time.Duration
	}
	began, done := time.Now(), make(chan outcome, 1)
	go func() {
		result, err := solve(j.ctx)
		done <- outcome{result, err, time.Since(began)}
	}()
	var last outcome
	select {
	case last = <-done:
	case <-j.ctx.Done():
		select {
		case last = <-done:
		case <-time.After(stopGrace):
			if last = (outcome{err: context.Cause(j.ctx), took: time.Since(began)}); j.tracker.begun.Load() || j.ranks != nil {
				last = <-done
			}
		}
	}
	j.seconds.Solve = last.took.Seconds()
	if last.result == nil {
		return nil, j.stoppedOnAny(j.ctx, last.err)
	}
	return last.result, last.err
}

func stopped(ctx context.Context) error {
	return fmt.Errorf("%w: %w", errStopped, context.Cause(ctx))
}

// interruptible returns what work returns, or errStopped as soon as ctx ends.
// It then abandons work, which therefore must not write anything.
func interruptible[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, stopped(ctx)
	}
}
