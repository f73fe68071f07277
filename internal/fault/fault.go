// Package fault holds the kinds of error that several packages return, so that
// each has one value. Package solver exports and documents them.
package fault

import (
	"errors"
	"fmt"
)

// Errors about the input.
var (
	ErrSize         = errors.New("sizes do not match")
	ErrSetting      = errors.New("invalid setting")
	ErrCount        = errors.New("number of pairs out of range")
	ErrNotFinite    = errors.New("NaN or Inf")
	ErrRange        = errors.New("magnitude out of range")
	ErrNotSymmetric = errors.New("not symmetric")
	ErrNotDefinite  = errors.New("not positive definite")
	ErrDependent    = errors.New("linearly dependent columns")
	ErrMemory       = errors.New("not enough memory")
)

// Errors that come with the best pairs so far.
var (
	ErrNotConverged   = errors.New("not converged")
	ErrStalled        = fmt.Errorf("%w: stalled", ErrNotConverged)
	ErrIterationLimit = fmt.Errorf("%w: iteration limit reached", ErrNotConverged)
	ErrUnproven       = fmt.Errorf("%w: a pair may be missing", ErrNotConverged)
)
