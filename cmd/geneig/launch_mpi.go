//go:build mpi

package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/geneig/geneig/internal/ranks"
	"github.com/geneig/geneig/mpi"
)

const mpiSupport = "yes"

// MPI must end on the thread that started it.
func init() { runtime.LockOSThread() }

// launch is run, as one of the ranks if a launcher such as mpirun started the process.
func launch(c *console, args []string) int {
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	if !slices.ContainsFunc([]string{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"}, isSet) {
		return run(c, args)
	}
	world, err := mpi.World()
	if err != nil {
		c.note("%v", err)
		return exitBadInput
	}
	defer world.Close()
	if world.Size() > 1 {
		c.ranks, c.threads = world, -ranks.Max(world, -world.Threads())
		c.machineRanks = world.MachineRanks()
		c.traffic = func() string {
			t := world.Traffic()
			return fmt.Sprintf("rank 0 of %d: %d sums of %d bytes in all; %d exchanges, with %d messages of %d bytes in all",
				world.Size(), t.Sums, t.SumBytes, t.Exchanges, t.Messages, t.MessageBytes)
		}
	}
	return run(c, args)
}
