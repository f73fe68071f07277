package testproblem

import (
	"context"
	"sync/atomic"
)

// Expiring is a context that ends once Err has been called a given number of times,
// so that a test can stop a computation at a chosen point.
type Expiring struct {
	context.Context
	cancel func()
	left   atomic.Int64
}

// ExpireAfter returns a context that allows that many calls, and ends with parent at the latest.
func ExpireAfter(parent context.Context, calls int64) *Expiring {
	e := &Expiring{}
	e.Context, e.cancel = context.WithCancel(parent)
	e.left.Store(calls)
	return e
}

// Err counts the call.
func (e *Expiring) Err() error {
	if e.left.Add(-1) < 0 {
		e.cancel()
	}
	return e.Context.Err()
}

// Left returns the number of calls that are still allowed.
func (e *Expiring) Left() int64 { return e.left.Load() }
