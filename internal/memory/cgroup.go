package memory

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// cgroupVersion holds the names that differ between the versions of control groups.
type cgroupVersion struct {
	fileSystem   string
	controller   string // in /proc/self/cgroup; version 2 names none
	limit, usage string
	cache        [2]string // the keys in memory.stat of file pages, which the kernel can reclaim
}

var cgroupVersions = []cgroupVersion{
	{"cgroup", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", [2]string{"total_active_file ", "total_inactive_file "}},
	{"cgroup2", "", "memory.max", "memory.current", [2]string{"active_file ", "inactive_file "}},
}

// cgroupsLeft returns the least that the process's group and its visible
// ancestors leave under their limits.
func cgroupsLeft(root fs.FS) int64 {
	groups, mounts := text(root, "proc/self/cgroup"), text(root, "proc/self/mountinfo")
	left := int64(unlimited)
	for _, v := range cgroupVersions {
		for _, folder := range v.folders(v.ownGroup(groups), mounts) {
			left = min(left, v.left(root, folder))
		}
	}
	return left
}

// ownGroup reads lines of the form "ID:CONTROLLERS:PATH".
func (v cgroupVersion) ownGroup(groups string) string {
	for line := range strings.Lines(groups) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) == 3 && listed(fields[1], v.controller) {
			return fields[2]
		}
	}
	return ""
}

// folders returns where group and its ancestors are mounted. A container often
// mounts only a subtree, whose root is then the fourth word of the line, in
// "ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS".
func (v cgroupVersion) folders(group, mounts string) (folders []string) {
	for line := range strings.Lines(mounts) {
		before, after, _ := strings.Cut(line, " - ")
		place, kind := strings.Fields(before), strings.Fields(after)
		if len(place) < 5 || len(kind) < 3 || kind[0] != v.fileSystem || v.controller != "" && !listed(kind[2], v.controller) {
			continue
		}
		below, inside := strings.CutPrefix(group+"/", strings.TrimSuffix(place[3], "/")+"/")
		if !inside {
			continue
		}
		folder := path.Join(".", place[4])
		folders = append(folders, folder)
		for name := range strings.FieldsFuncSeq(below, func(r rune) bool { return r == '/' }) {
			folder = path.Join(folder, name)
			folders = append(folders, folder)
		}
	}
	return folders
}

func listed(list, name string) bool { return slices.Contains(strings.Split(list, ","), name) }

func (v cgroupVersion) left(root fs.FS, folder string) int64 {
	limit, ok := number(text(root, path.Join(folder, v.limit)), "")
	if !ok {
		return unlimited
	}
	used, _ := number(text(root, path.Join(folder, v.usage)), "")
	stat := text(root, path.Join(folder, "memory.stat"))
	for _, key := range v.cache {
		cache, _ := number(stat, key)
		used -= cache
	}
	return max(limit-max(used, 0), 0)
}
