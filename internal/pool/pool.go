// Package pool runs short parallel loops with little latency.
package pool

import (
	"sync/atomic"
)

// An iteration starts a loop every few microseconds, which is less than it
// takes to wake a thread. So an idle worker polls, yielding to other
// goroutines now and then, and retires only after a long silence.
const (
	pollsPerYield  = 1 << 12
	pollsToRetire  = 1 << 20
	cacheLineBytes = 64
)

// Pool is a set of workers that serves one goroutine. It needs no closing.
type Pool struct {
	workers []worker
	task    func(index, worker int)
	loops   atomic.Uint64
	_       [cacheLineBytes]byte
	pending atomic.Int64
	failure atomic.Pointer[failure] // the first on a worker other than the caller
}

type worker struct {
	share atomic.Uint64 // unclaimed indices: the first in the low half, the end in the high half
	alive atomic.Bool
	_     [2*cacheLineBytes - 12]byte
}

// New returns a pool of size workers, the calling goroutine included.
func New(size int) *Pool {
	return &Pool{workers: make([]worker, size)}
}

// Run calls task for each index below count and waits for all of them. Worker
// w starts on the w-th share of the indices, so that successive loops find
// their data in the same cache, and then helps with the other shares.
// A task must not call Run.
//
// If a task panics or calls runtime.Goexit, the indices not yet begun are
// dropped. Run waits for the running tasks, and then ends in the same way.
func (p *Pool) Run(count int, task func(index, worker int)) {
	size := min(len(p.workers), count)
	if size <= 1 {
		for i := range count {
			task(i, 0)
		}
		return
	}
	p.task = task
	p.pending.Store(int64(count))
	for w := range size {
		p.workers[w].share.Store(uint64(w*count/size) | uint64((w+1)*count/size)<<32)
	}
	p.loops.Add(1)
	for w := 1; w < size; w++ {
		if alive := &p.workers[w].alive; !alive.Load() {
			alive.Store(true)
			go p.serve(w, core())
		}
	}
	p.drain(0)
	p.wait().repeat()
}

// wait ends a loop, and returns its failure or nil.
func (p *Pool) wait() *failure {
	for polls := 1; p.pending.Load() > 0; polls++ {
		if polls%pollsPerYield == 0 {
			yield()
		}
	}
	p.task = nil
	if p.failure.Load() == nil { // cheaper than the swap
		return nil
	}
	return p.failure.Swap(nil)
}

// serve may retire just as a loop starts; the others then take its share.
func (p *Pool) serve(w int, callersCore int32) {
	defer p.workers[w].alive.Store(false) // also after runtime.Goexit
	leave(callersCore)
	var seen uint64
	for polls := 1; polls < pollsToRetire; polls++ {
		if loops := p.loops.Load(); loops != seen {
			seen, polls = loops, 0
			p.drain(w)
		} else if polls%pollsPerYield == 0 {
			yield()
		}
	}
}

func (p *Pool) drain(w int) {
	claimed, returned := int64(0), false
	defer func() {
		switch {
		case returned:
		case w == 0: // the caller's own panic goes on, with its stack
			p.abandon(claimed)
			p.wait()
		default:
			p.failure.CompareAndSwap(nil, &failure{recover()})
			p.abandon(claimed)
		}
	}()
	for offset := range p.workers {
		owner := &p.workers[(w+offset)%len(p.workers)]
		for i := owner.claim(offset == 0); i >= 0; i = owner.claim(offset == 0) {
			claimed++
			p.task(i, w)
		}
	}
	returned = true
	if claimed > 0 {
		p.pending.Add(-claimed)
	}
}

// abandon counts a worker's claimed indices, and all unclaimed ones, as done.
func (p *Pool) abandon(claimed int64) {
	for w := range p.workers {
		share := p.workers[w].share.Swap(0)
		claimed += int64(uint32(share>>32) - uint32(share))
	}
	p.pending.Add(-claimed)
}

// claim takes the first or the last unclaimed index, or returns -1.
func (w *worker) claim(first bool) int {
	for {
		share := w.share.Load()
		lo, hi := uint32(share), uint32(share>>32)
		switch {
		case lo >= hi:
			return -1
		case first && w.share.CompareAndSwap(share, share+1):
			return int(lo)
		case !first && w.share.CompareAndSwap(share, share-1<<32):
			return int(hi - 1)
		}
	}
}
