package memory

import (
	"io/fs"
	"math"
	"os"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
)

const unlimited = math.MaxInt64

// Address space that a limit must leave to others than the heap.
const (
	// The heap grows in arenas of 64 MiB, which it maps with as much again to align them.
	processHeadroom = 128 << 20
	// With cgo a thread maps a stack, an arena of malloc and a buffer of OpenBLAS.
	threadHeadroom = (8 + 64 + 128) << 20
)

// Available returns the bytes that this process can still allocate: the least
// that the machine, its control groups and its resource limits leave it, with the
// heap that the runtime holds idle. Garbage counts as used until it is collected.
// The result is 0 where it is unknown, as on systems other than Linux, and
// otherwise at least 1.
func Available() int64 {
	h := readHeap()
	return availableHere(idle{resident: h.free, mapped: h.free + h.released})
}

// AvailableInOnePiece is Available for a single large array. The idle heap may
// be too fragmented to hold it, and then saves no address space.
func AvailableInOnePiece() int64 { return availableHere(idle{resident: readHeap().free}) }

func availableHere(reusable idle) int64 {
	if runtime.GOOS != "linux" {
		return 0
	}
	return available(os.DirFS("/"), reusable, runtime.GOMAXPROCS(0))
}

// idle is the physical memory and the address space that the runtime would reuse.
type idle struct{ resident, mapped int64 }

// InUse returns the memory that the runtime occupies, less its idle heap.
func InUse() int64 {
	h := readHeap()
	return h.total - h.free - h.released
}

// heap is the runtime's account. Both free and released pages are idle and
// mapped, but only free ones still occupy physical memory.
type heap struct{ total, free, released int64 }

func readHeap() heap {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	return heap{int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64()), int64(samples[2].Value.Uint64())}
}

func available(root fs.FS, reusable idle, threads int) int64 {
	least := int64(unlimited)
	if left := min(machineLeft(root), cgroupsLeft(root)); left != unlimited {
		least = left + reusable.resident
	}
	if left := addressesLeft(root); left != unlimited {
		// Many threads must not take all of a small limit: few of them map their whole share.
		headroom := processHeadroom + min(int64(threads)*threadHeadroom, left/3)
		least = min(least, max(left-headroom, 0)+reusable.mapped)
	}
	if least == unlimited {
		return 0
	}
	return max(least, 1)
}

func machineLeft(root fs.FS) int64 {
	if bytes, ok := number(text(root, "proc/meminfo"), "MemAvailable:"); ok {
		return bytes
	}
	return unlimited
}

// addressesLeft returns what may still be mapped under RLIMIT_AS and RLIMIT_DATA.
func addressesLeft(root fs.FS) int64 {
	limits, status := text(root, "proc/self/limits"), text(root, "proc/self/status")
	left := int64(unlimited)
	for limitKey, usedKey := range map[string]string{"Max address space": "VmSize:", "Max data size": "VmData:"} {
		if limit, ok := number(limits, limitKey); ok {
			used, _ := number(status, usedKey)
			left = min(left, max(limit-used, 0))
		}
	}
	return left
}

// text returns a file's contents, or nothing if it cannot be read.
func text(root fs.FS, name string) string {
	contents, _ := fs.ReadFile(root, name)
	return string(contents)
}

// number returns the bytes that follow key at the start of a line. There are
// none where the kernel says, in a word or by a huge number, that it sets no limit.
func number(text, key string) (bytes int64, ok bool) {
	const leastUnlimited = 1 << 62
	for line := range strings.Lines(text) {
		rest, found := strings.CutPrefix(line, key)
		words := strings.Fields(rest)
		if !found || len(words) == 0 {
			continue
		}
		bytes, err := strconv.ParseInt(words[0], 10, 64)
		if err != nil || bytes >= leastUnlimited {
			return 0, false
		}
		if words[len(words)-1] == "kB" {
			bytes <<= 10
		}
		return bytes, true
	}
	return 0, false
}
