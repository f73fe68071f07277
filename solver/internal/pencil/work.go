package pencil

import "time"

// Work counts what has been done with a pencil. solver.Stats documents its fields.
type Work struct {
	Iterations                                     int
	AProducts, BProducts, Preconditionings         int
	Setup, Precondition, Products, Project, Update time.Duration
	Certify, Total                                 time.Duration
}

// Time adds the time until the returned function is called to phase.
func Time(phase *time.Duration) (stop func()) {
	began := time.Now()
	return func() { *phase += time.Since(began) }
}
