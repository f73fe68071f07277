//go:build !(linux && amd64)

package pool

func core() int32 { return -1 }

func leave(int32) {}
