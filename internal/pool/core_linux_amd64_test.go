package pool

import (
	"os"
	"regexp"
	"runtime"
	"testing"
)

func TestLeavingACoreKeepsTheAffinity(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	allowed := func() string {
		status, err := os.ReadFile("/proc/thread-self/status")
		if err != nil {
			t.Fatal(err)
		}
		return string(regexp.MustCompile(`Cpus_allowed:.*`).Find(status))
	}
	before, moved := allowed(), false
	for range 20 { // the system may move the thread back at once
		cpu := core()
		leave(cpu)
		moved = moved || core() != cpu
	}
	if after := allowed(); after != before || moved != (runtime.NumCPU() > 1) {
		t.Errorf("moved: %v; %q became %q", moved, before, after)
	}
}
