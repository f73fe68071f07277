package pool

import (
	"sync/atomic"
	"testing"
	"time"
)

// runOnce checks that each index runs once, and that no two tasks share a worker.
func runOnce(t *testing.T, p *Pool, count int) {
	t.Helper()
	visits, inUse := make([]int, count), make([]atomic.Bool, len(p.workers))
	p.Run(count, func(index, worker int) {
		if inUse[worker].Swap(true) {
			t.Errorf("worker %d ran two tasks at once", worker)
		}
		visits[index]++
		inUse[worker].Store(false)
	})
	for index, times := range visits {
		if times != 1 {
			t.Fatalf("%d workers ran index %d of %d %d times", len(p.workers), index, count, times)
		}
	}
}

func TestEveryIndexRunsOnce(t *testing.T) {
	for _, size := range []int{1, 2, 3, 8} {
		p := New(size)
		for loop := range 500 {
			runOnce(t, p, loop*7%41)
		}
	}
}

func TestOthersTakeOverTheShareOfAHeldWorker(t *testing.T) {
	const count = 20
	var finished atomic.Int32
	release := make(chan struct{})
	New(2).Run(count, func(index, _ int) {
		if index == 0 {
			select {
			case <-release:
			case <-time.After(time.Minute):
				t.Errorf("%d of the other %d tasks ran", finished.Load(), count-1)
			}
		} else if finished.Add(1) == count-1 {
			close(release)
		}
	})
}

func TestWorkersRetireAndReturn(t *testing.T) {
	p := New(2)
	for range 3 {
		runOnce(t, p, 10)
		awaitRetirement(t, p)
	}
}

func awaitRetirement(t *testing.T, p *Pool) {
	t.Helper()
	for w := range p.workers {
		for deadline := time.Now().Add(time.Minute); p.workers[w].alive.Load(); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("an idle worker never retired")
			}
		}
	}
}
