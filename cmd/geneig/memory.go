package main

import (
	"fmt"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/geneig/geneig/internal/memory"
)

// byteSize is an amount of memory. Its unit may not be left out, since a bare 8
// is more likely a slip than eight bytes.
type byteSize int64

var (
	sizeSyntax = regexp.MustCompile(`^([\d.]+) ?([a-z]+)$`)
	sizeUnits  = map[string]float64{
		"b": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12,
		"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	}
)

// UnmarshalText is called by the parser.
func (s *byteSize) UnmarshalText(text []byte) error {
	const largest = 1 << 60 // so that sums of sizes cannot overflow
	var bytes float64
	if parts := sizeSyntax.FindStringSubmatch(strings.ToLower(string(text))); parts != nil {
		count, _ := strconv.ParseFloat(parts[1], 64) // a failure gives a count out of range
		bytes = count * sizeUnits[parts[2]]
	}
	if !(bytes >= 1 && bytes <= largest) {
		return fmt.Errorf("%q is not a size such as 8GB, 512MiB or 2G", text)
	}
	*s = byteSize(bytes)
	return nil
}

// memoryLimit returns the bytes that this rank's solve may use beyond its input,
// or 0 if that is unknown. Call it once the readers' garbage is collected.
func (j *job) memoryLimit() int64 {
	if j.flags.Memory > 0 {
		return int64(j.flags.Memory)
	}
	sharers := int64(max(j.machineRanks, 1))
	return (memory.Available() + sharers - 1) / sharers // rounded up, since 0 is no limit
}

// limitHeap fixes the job's memory, and makes the collector keep garbage from using
// it up. A lower GOMEMLIMIT stays in force.
func (j *job) limitHeap() {
	j.memory = j.memoryLimit()
	if j.memory > 0 {
		debug.SetMemoryLimit(min(memory.InUse()+j.memory, heapLimit()))
	}
}

func heapLimit() int64 { return debug.SetMemoryLimit(-1) } // a negative limit only asks
