package pool

import (
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
)

var errTask = errors.New("the task's own value")

// endings maps what recover should give to a way of not returning.
var endings = map[any]func(){errTask: func() { panic(errTask) }, nil: runtime.Goexit}

func expectEnding(t *testing.T, want any, call func()) {
	t.Helper()
	ended := make(chan any)
	go func() {
		defer func() { ended <- recover() }()
		call()
		t.Error("the call returned")
	}()
	if got := <-ended; got != want {
		t.Errorf("recovered %v, want %v", got, want)
	}
}

func TestAFailureReachesTheCallerAfterTheOtherTasks(t *testing.T) {
	const size, lingering = 3, 200
	p := New(size)
	for want, end := range endings {
		for failing := range size + 1 { // the last stands for all workers
			var started, running atomic.Int32
			expectEnding(t, want, func() {
				p.Run(size, func(_, worker int) {
					running.Add(1)
					defer running.Add(-1)
					for started.Add(1); started.Load() < size; { // so that each worker has one task
						runtime.Gosched()
					}
					if worker == failing || failing == size {
						end()
					}
					for range lingering {
						runtime.Gosched()
					}
				})
			})
			if running.Load() != 0 {
				t.Error("a task outlived Run")
			}
			runOnce(t, p, 40)
			awaitRetirement(t, p) // or a worker may retire as the next loop starts, and miss its task
		}
	}
}

func TestAFailureLeavesNoTaskForTheNextLoop(t *testing.T) {
	const count = 50
	p := New(4)
	for want, end := range endings {
		for failing := range count {
			expectEnding(t, want, func() {
				p.Run(count, func(index, _ int) {
					if index == failing {
						end()
					}
				})
			})
			runOnce(t, p, failing)
		}
	}
}

func TestGroupPassesOnAFailure(t *testing.T) {
	var g Group
	for want, end := range endings {
		finished := false
		g.Go(end)
		g.Go(func() { finished = true })
		if expectEnding(t, want, g.Wait); !finished {
			t.Error("a task outlived Wait")
		}
		g.Go(func() {})
		g.Wait()
	}
}
