package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Group is a sync.WaitGroup whose Wait passes on a panic of its goroutines, so
// that the library's caller can recover from it.
type Group struct {
	running sync.WaitGroup
	first   atomic.Pointer[failure]
}

// Go calls task on a new goroutine.
func (g *Group) Go(task func()) {
	g.running.Go(func() {
		returned := false
		defer func() {
			if !returned {
				g.first.CompareAndSwap(nil, &failure{recover()})
			}
		}()
		task()
		returned = true
	})
}

// Wait waits for all the tasks. It then repeats the panic or runtime.Goexit of
// the first one that did not return.
func (g *Group) Wait() {
	g.running.Wait()
	g.first.Swap(nil).repeat()
}

// failure is how a task ended without returning: the value of its panic, or nil
// for runtime.Goexit.
type failure struct{ value any }

// repeat ends the calling goroutine in the same way, unless f is nil.
func (f *failure) repeat() {
	switch {
	case f == nil:
	case f.value == nil:
		runtime.Goexit()
	default:
		panic(f.value)
	}
}
