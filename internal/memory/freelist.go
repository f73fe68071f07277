package memory

import "sync"

// FreeList keeps workspaces between calls, as many as were ever in use at once.
// Unlike a sync.Pool it holds them through collections, and does not outlive its
// owner. The zero value is ready, and safe for concurrent use.
type FreeList[T any] struct {
	lock sync.Mutex
	idle []*T
}

// Take returns the workspace that was put last, or else a zero one.
func (l *FreeList[T]) Take() *T {
	l.lock.Lock()
	defer l.lock.Unlock()
	last := len(l.idle) - 1
	if last < 0 {
		return new(T)
	}
	w := l.idle[last]
	l.idle = l.idle[:last]
	return w
}

// Put hands a workspace back.
func (l *FreeList[T]) Put(w *T) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.idle = append(l.idle, w)
}
