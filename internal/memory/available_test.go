package memory

import (
	"fmt"
	"runtime"
	"testing"
	"testing/fstest"
)

const mib = 1 << 20

type files map[string]string

func bytesOf(mibs int64) string { return fmt.Sprintln(mibs * mib) }

func limits(addresses, data string) files {
	return files{
		"proc/self/limits": "Limit                     Soft Limit           Hard Limit           Units\n" +
			"Max data size             " + data + "            unlimited            bytes\n" +
			"Max address space         " + addresses + "           unlimited            bytes\n",
		"proc/self/status": "VmPeak:\t 9999999 kB\nVmSize:\t 1024000 kB\nVmData:\t  102400 kB\n",
	}
}

func TestAvailable(t *testing.T) {
	machine := files{"proc/meminfo": "MemTotal:       16384000 kB\nMemFree:          102400 kB\nMemAvailable:    8192000 kB\n"}
	v2 := files{
		"proc/self/cgroup":                      "0::/jobs/own\n",
		"proc/self/mountinfo":                   "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n",
		"sys/fs/cgroup/jobs/memory.max":         "max\n",
		"sys/fs/cgroup/jobs/own/memory.max":     bytesOf(2000),
		"sys/fs/cgroup/jobs/own/memory.current": bytesOf(1500),
		"sys/fs/cgroup/jobs/own/memory.stat":    "file " + bytesOf(900) + "inactive_file " + bytesOf(300) + "active_file " + bytesOf(400),
		"sys/fs/cgroup/jobs/other/memory.max":   bytesOf(1),
	}
	v1 := files{ // in a container that mounts its own subtree
		"proc/self/cgroup": "5:cpu,cpuacct:/elsewhere\n4:memory:/docker/abc/step\n0::/\n",
		"proc/self/mountinfo": "30 22 0:26 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n" +
			"31 22 0:27 /docker/abc /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n",
		"sys/fs/cgroup/memory/memory.limit_in_bytes":      "9223372036854771712\n",
		"sys/fs/cgroup/memory/step/memory.limit_in_bytes": bytesOf(1000),
		"sys/fs/cgroup/memory/step/memory.usage_in_bytes": bytesOf(600),
		"sys/fs/cgroup/memory/step/memory.stat":           "inactive_file 1\ntotal_inactive_file " + bytesOf(100),
	}
	some := idle{resident: 10 * mib, mapped: 30 * mib}
	const headroom = processHeadroom + 2*threadHeadroom
	for name, c := range map[string]struct {
		trees []files
		idle  idle
		want  int64
	}{
		"unknown":        {nil, some, 0},
		"unreadable":     {[]files{{"proc/meminfo": "MemAvailable: much\n", "proc/self/cgroup": ":", "proc/self/mountinfo": " - "}}, some, 0},
		"machine":        {[]files{machine, limits("unlimited", "unlimited")}, some, 8010 * mib},
		"own group":      {[]files{machine, v2}, some, 1210 * mib},
		"parent group":   {[]files{machine, v2, {"sys/fs/cgroup/jobs/memory.max": bytesOf(4000), "sys/fs/cgroup/jobs/memory.current": bytesOf(3900)}}, idle{}, 100 * mib},
		"namespace":      {[]files{machine, v2, {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": bytesOf(70)}}, idle{}, 70 * mib},
		"exhausted":      {[]files{machine, v2, {"sys/fs/cgroup/jobs/own/memory.current": bytesOf(3000)}}, idle{}, 1},
		"version 1":      {[]files{machine, v1}, idle{}, 500 * mib},
		"version 1, top": {[]files{machine, v1, {"sys/fs/cgroup/memory/memory.limit_in_bytes": bytesOf(50)}}, idle{}, 50 * mib},
		"addresses":      {[]files{machine, limits(fmt.Sprint(4000*mib), "unlimited")}, some, 3030*mib - headroom},
		"data":           {[]files{machine, limits(fmt.Sprint(4000*mib), fmt.Sprint(2000*mib))}, some, 1930*mib - headroom},
		"few addresses":  {[]files{machine, limits(fmt.Sprint(1600*mib), "unlimited")}, idle{}, 400*mib - processHeadroom},
		"no addresses":   {[]files{machine, limits(fmt.Sprint(900*mib), "unlimited")}, some, 30 * mib},
	} {
		root := fstest.MapFS{}
		for _, tree := range c.trees {
			for name, contents := range tree {
				root[name] = &fstest.MapFile{Data: []byte(contents)}
			}
		}
		if got := available(root, c.idle, 2); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestThisProcess(t *testing.T) {
	if got := Available(); (got > 0) != (runtime.GOOS == "linux") || InUse() <= 0 {
		t.Errorf("%d bytes are available, and %d in use", got, InUse())
	}
}
