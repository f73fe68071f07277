// Package precond builds inverses of a sparse symmetric matrix: an approximate
// one by smoothed-aggregation multigrid, and a Cholesky factorization. Each is a
// block.Operator that several goroutines may apply at once. It keeps one
// workspace for each of those that have overlapped.
package precond
