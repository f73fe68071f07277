package main

import (
	"context"
	"testing"

	"github.com/geneig/geneig/internal/memory"
)

func TestMemorySizes(t *testing.T) {
	for text, want := range map[string]byteSize{"8GB": 8e9, "512MiB": 512 << 20, "2G": 2e9, "1.5 gib": 3 << 29, "100B": 100} {
		var got byteSize
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%s: got %d, %v, want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"8", "0GB", "-1GB", "GB", "1.2.3GB", "8XB", "0.1B", "99999999TB", "lots"} {
		mustContain(t, geneig(t, exitBadUsage, "solve a.mtx -k 1 --memory="+text).stderr, "--memory", "such as 8GB")
	}
}

func TestAJobLimitsTheHeapWhileItRuns(t *testing.T) {
	const given = 1 << 30
	before := heapLimit()
	j, end := (&jobFlags{Memory: given}).start(&console{ctx: t.Context(), machineRanks: 4})
	during, err := timed(j, func(context.Context) (*int64, error) {
		limit := heapLimit()
		return &limit, nil
	})
	end()
	must(t, err)
	if j.memoryLimit() != given || *during < min(before, given) || *during > 2*given || heapLimit() != before {
		t.Errorf("the job may use %d; the heap's limit went from %d to %d to %d", j.memoryLimit(), before, *during, heapLimit())
	}
}

func TestRanksShareTheMachinesMemory(t *testing.T) {
	const sharers, drift = 1000, 10 // other processes move the figure between two readings
	j := &job{console: &console{machineRanks: sharers}, flags: &jobFlags{}}
	if share, all := j.memoryLimit(), memory.Available(); share*sharers > all*drift || share*sharers*drift < all {
		t.Errorf("one of %d ranks gets %d of %d bytes", sharers, share, all)
	}
}
