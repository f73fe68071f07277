//go:build mpi

package mpi

/*
#cgo linux pkg-config: mpi-c
#cgo !linux pkg-config: ompi-c
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

// The handles and constants of MPI may be macros, which cgo cannot see through.

static int initialize(void) {
	int provided;
	return MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
}

static int world(void) { return MPI_Comm_c2f(MPI_COMM_WORLD); }

// mayCall is 1 if this thread may call MPI.
static int mayCall(void) {
	int level, isMain;
	MPI_Query_thread(&level);
	MPI_Is_thread_main(&isMain);
	return level >= MPI_THREAD_SERIALIZED || (level == MPI_THREAD_FUNNELED && isMain);
}

// duplicate returns -1 for the null communicator and for one between two groups.
static int duplicate(int handle) {
	MPI_Comm from = MPI_Comm_f2c(handle), comm;
	int between;
	if (!from || from == MPI_COMM_NULL || MPI_Comm_test_inter(from, &between) || between || MPI_Comm_dup(from, &comm)) return -1;
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
	return MPI_Comm_c2f(comm);
}

static void release(int handle) {
	MPI_Comm comm = MPI_Comm_f2c(handle);
	MPI_Comm_free(&comm);
}

static void locate(int handle, int *rank, int *size, int *neighbours, int *cores) {
	MPI_Comm comm = MPI_Comm_f2c(handle), node;
	MPI_Comm_rank(comm, rank);
	MPI_Comm_size(comm, size);
	MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	MPI_Comm_size(node, neighbours);
	MPI_Comm_free(&node);
	*cores = sysconf(_SC_NPROCESSORS_ONLN) / *neighbours;
}

static void sum(int handle, double *values, int count) {
	MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_Comm_f2c(handle));
}

static void post(int handle, int sending, void *data, int count, int peer, MPI_Request *request) {
	if (sending) MPI_Isend(data, count, MPI_BYTE, peer, 0, MPI_Comm_f2c(handle), request);
	else MPI_Irecv(data, count, MPI_BYTE, peer, 0, MPI_Comm_f2c(handle), request);
}

static void waitAll(int count, MPI_Request *requests) { MPI_Waitall(count, requests, MPI_STATUSES_IGNORE); }
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"
)

// The kinds of failure, for errors.Is.
var (
	ErrState        = errors.New("MPI is not running")
	ErrThreading    = errors.New("MPI's threading level is too low")
	ErrCommunicator = errors.New("not a usable communicator")
)

// longest bounds the values in one call, whose count is an int of C.
const longest = 1 << 27

// Comm is a private copy of a communicator, so that its messages never meet
// the host program's. It is a solver.Ranks, and serves one goroutine at a time.
type Comm struct {
	handle                        C.int
	rank, size, neighbours, cores C.int
	ownsMPI                       bool
	// requests lies in C's memory, since MPI may keep pointers to it.
	requests []C.MPI_Request
	traffic  Traffic
}

// Traffic counts what one rank has sent.
type Traffic struct {
	Sums, SumBytes         int
	Exchanges              int // with any number of other ranks
	Messages, MessageBytes int
}

// World returns all the ranks of the job. It starts MPI unless the host
// program has, and Close then ends it.
func World() (*Comm, error) {
	var started C.int
	if C.MPI_Initialized(&started); started == 0 && C.initialize() != C.MPI_SUCCESS {
		return nil, fmt.Errorf("%w: it failed to start", ErrState)
	}
	if err := checkState(); err != nil {
		return nil, err
	}
	c, err := FromHandle(int(C.world()))
	if err == nil {
		c.ownsMPI = started == 0
	}
	return c, err
}

// FromHandle returns the ranks of a host program's communicator. The handle is
// Fortran's, which MPI_Comm_c2f gives in C and py2f in mpi4py.
//
// MPI must run with MPI_THREAD_SERIALIZED or more, and the host must then not
// call it during a solve. MPI_THREAD_FUNNELED is enough if every use of the
// Comm is on MPI's main thread: in a call from C, or after runtime.LockOSThread.
func FromHandle(handle int) (*Comm, error) {
	if err := checkState(); err != nil {
		return nil, err
	}
	c := &Comm{handle: C.duplicate(C.int(handle))}
	if c.handle == -1 {
		return nil, fmt.Errorf("%w: handle %d", ErrCommunicator, handle)
	}
	var rank, size, neighbours, cores C.int
	C.locate(c.handle, &rank, &size, &neighbours, &cores)
	c.rank, c.size, c.neighbours, c.cores = rank, size, neighbours, cores
	return c, nil
}

func checkState() error {
	var started, ended C.int
	C.MPI_Initialized(&started)
	C.MPI_Finalized(&ended)
	switch {
	case started == 0 || ended != 0:
		return ErrState
	case C.mayCall() == 0:
		return fmt.Errorf("%w: ask MPI_Init_thread for MPI_THREAD_SERIALIZED, or for MPI_THREAD_FUNNELED and stay on its thread", ErrThreading)
	}
	return nil
}

// Close frees the communicator, and ends MPI if World started it for c.
// Further calls do nothing.
func (c *Comm) Close() {
	if c.size == 0 {
		return
	}
	C.release(c.handle)
	C.free(unsafe.Pointer(unsafe.SliceData(c.requests)))
	if c.size, c.requests = 0, nil; c.ownsMPI {
		C.MPI_Finalize()
	}
}

// Rank returns the index of this rank, from 0.
func (c *Comm) Rank() int { return int(c.rank) }

// Size returns the number of ranks.
func (c *Comm) Size() int { return int(c.size) }

// MachineRanks returns the number of ranks that share this one's memory, itself included.
func (c *Comm) MachineRanks() int { return int(c.neighbours) }

// Threads returns this rank's fair share of its machine's cores, which is a
// good value for Settings.Threads.
func (c *Comm) Threads() int { return max(min(int(c.cores), runtime.GOMAXPROCS(0)), 1) }

// Traffic returns what this rank has sent so far.
func (c *Comm) Traffic() Traffic { return c.traffic }

// Sum replaces values by their sums over the ranks.
func (c *Comm) Sum(values []float64) {
	for piece := range slices.Chunk(values, longest) {
		C.sum(c.handle, (*C.double)(&piece[0]), C.int(len(piece)))
		c.traffic.Sums++
		c.traffic.SumBytes += 8 * len(piece)
	}
}

// Exchange sends send[p] to rank p and fills receive[p] from it, and calls
// meanwhile while the messages travel. Their lengths must match, and empty
// ones are not sent.
func (c *Comm) Exchange(send, receive [][]byte, meanwhile func()) {
	c.reserve(send, receive)
	var pinned runtime.Pinner // MPI holds the buffers between calls
	defer pinned.Unpin()
	count := 0
	for sending, messages := range [...][][]byte{receive, send} {
		for peer, message := range messages {
			for piece := range slices.Chunk(message, longest) {
				pinned.Pin(&piece[0])
				C.post(c.handle, C.int(sending), unsafe.Pointer(&piece[0]), C.int(len(piece)), C.int(peer), &c.requests[count])
				if count++; sending == 1 && peer != c.Rank() {
					c.traffic.Messages++
					c.traffic.MessageBytes += len(piece)
				}
			}
		}
	}
	c.traffic.Exchanges++
	meanwhile()
	C.waitAll(C.int(count), unsafe.SliceData(c.requests))
}

// reserve makes room for the requests of an exchange.
func (c *Comm) reserve(send, receive [][]byte) {
	count := 0
	for p := range send {
		count += 2 + len(send[p])/longest + len(receive[p])/longest
	}
	if count > len(c.requests) {
		C.free(unsafe.Pointer(unsafe.SliceData(c.requests)))
		c.requests = unsafe.Slice((*C.MPI_Request)(C.malloc(C.size_t(count)*C.sizeof_MPI_Request)), count)
	}
}
