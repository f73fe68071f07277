package cca

import (
	"errors"
	"fmt"
)

// This file refuses a k, or a ridge, that the shape of the data rules out.

func checkCount(k, samples, xCols, yCols int) error {
	if samples < 2 {
		return fmt.Errorf("%w: correlations need 2 rows or more, and there are %d", ErrSize, samples)
	}
	if most := min(samples-1, xCols, yCols); k > most {
		return fmt.Errorf("%w: k is %d, but %d rows of %d and %d columns allow at most %d", ErrCount, k, samples, xCols, yCols, most)
	}
	return nil
}

var errConstant = errors.New("is constant")

func allConstant(which int) error {
	return fmt.Errorf("%w: every column of %s %w", ErrCount, viewNames[which], errConstant)
}

// checkRanks refuses views so wide that they can match anything, and a k beyond their ranks.
func checkRanks(k, samples int, ridge Ridge, ranks [2]int) error {
	for which, rank := range ranks {
		if rank == 0 {
			return allConstant(which)
		}
		if ridge.of(which) == 0 && rank >= samples-1 {
			return fmt.Errorf("%w: %s has too many features for %d samples, so its correlations would be trivially 1", ErrNeedsRidge, viewNames[which], samples)
		}
	}
	if ridge == (Ridge{}) && ranks[0]+ranks[1] >= samples {
		return fmt.Errorf("%w: %d + %d features are too many for %d samples, so some correlations would be trivially 1", ErrNeedsRidge, ranks[0], ranks[1], samples)
	}
	if most := min(ranks[0], ranks[1]); k > most {
		return fmt.Errorf("%w: k is %d, but without constant and dependent columns the data allows at most %d", ErrCount, k, most)
	}
	return nil
}

// checkWidths is checkRanks for a method that knows only how many columns vary.
func checkWidths(k, samples int, ridge Ridge, widths [2]int) error {
	err := checkRanks(k, samples, ridge, widths)
	if errors.Is(err, ErrNeedsRidge) {
		return fmt.Errorf("%w, unless enough columns depend on the others, which only the method covariance finds out", err)
	}
	return err
}
