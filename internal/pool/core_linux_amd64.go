package pool

import (
	"runtime"
	"syscall"
	"unsafe"
)

// core returns the processor that runs the calling thread, or -1.
func core() int32 {
	const sysGetcpu = 309
	cpu := int32(-1)
	_, _, _ = syscall.RawSyscall(sysGetcpu, uintptr(unsafe.Pointer(&cpu)), 0, 0) // which leaves cpu alone if it fails
	return cpu
}

// leave moves the calling thread off a processor, if it is on that one and may run on another.
// Linux leaves two threads together if every other processor looks busy, as it does for a while
// after a call to OpenBLAS, whose idle threads yield in a loop. The thread keeps its affinity.
func leave(cpu int32) {
	const wordBits = 64
	var allowed [16]uint64
	if cpu < 0 || int(cpu) >= wordBits*len(allowed) || core() != cpu {
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	affinity := func(call uintptr, mask *[16]uint64) syscall.Errno {
		_, _, errno := syscall.RawSyscall(call, 0, unsafe.Sizeof(*mask), uintptr(unsafe.Pointer(mask)))
		return errno
	}
	if errno := affinity(syscall.SYS_SCHED_GETAFFINITY, &allowed); errno != 0 {
		return
	}
	others := allowed
	others[cpu/wordBits] &^= 1 << (cpu % wordBits)
	_ = affinity(syscall.SYS_SCHED_SETAFFINITY, &others) // refused if there are no others
	_ = affinity(syscall.SYS_SCHED_SETAFFINITY, &allowed)
}
