package cholesky

import "unsafe"

// What a factorization allocates beside the panels, in bytes.
const (
	bytesPerTail      = 4 + 4       // in tails and in slots
	bytesPerPanel     = 8 + 24 + 24 // in sourcesAt, in signs, and while the tails are listed
	bytesPerSource    = int(unsafe.Sizeof(source{}))
	sourcesPerPanel   = 8                      // on meshes, with the slack of a growing list
	bytesPerRow       = 8 + 8 + 4 + 16         // the permutation, the slots' map, and the column maps of four workers
	bytesPerThinEntry = 2 * (4 + 8)            // in lower and in upper
	bytesPerThinRow   = 3*8 + 4 + 8            // three row pointers, and the entry of reverse
	bytesPerProbedRow = 8 * (2 + 2*probes + 8) // the scales and probes of certify, and a padded row of its solves
)

// Bytes estimates the peak memory that Factor or Inertia allocates, whichever
// is more. It does not depend on the number of threads, so neither does a choice
// that rests on it.
func (a *Analysis) Bytes() float64 {
	tails, thin := 0.0, 0.0
	for _, p := range a.panels {
		tails += float64(p.tailLen)
	}
	for _, s := range a.subtrees {
		if s.thin() {
			thin += bytesPerThinEntry*float64(s.entries) + bytesPerThinRow*float64(s.end-s.first)
		}
	}
	rows, panels := float64(a.Size()), float64(len(a.panels))
	structure := bytesPerTail*tails + float64(bytesPerPanel+sourcesPerPanel*bytesPerSource)*panels + bytesPerRow*rows
	return 8*float64(a.values) + structure + max(thin, bytesPerProbedRow*rows)
}

// GuessBytes is a rough Bytes for a factor with that many entries and rows.
func GuessBytes(entries float64, rows int) float64 {
	const (
		perPanelEntry = 10 // with padding and tails
		perThinEntry  = 40 // in a panel that is mostly padding, and twice in sparse rows
	)
	n := float64(rows)
	if entries < mostThinRow*n {
		return perThinEntry*entries + (bytesPerRow+bytesPerThinRow)*n
	}
	return perPanelEntry*entries + (bytesPerRow+bytesPerProbedRow)*n
}
