package matio

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/geneig/geneig/csr"
)

// withMemory makes every allocation subject to the check, against that many bytes.
func withMemory(t *testing.T, bytes int64) {
	least, available := leastChecked, availableMemory
	t.Cleanup(func() { leastChecked, availableMemory = least, available })
	leastChecked, availableMemory = 0, func() int64 { return bytes }
}

func TestEveryFormatRefusesWhatDoesNotFit(t *testing.T) {
	paths, err := filepath.Glob("testdata/*")
	must(t, err)
	readable := 0
	for _, path := range paths {
		withMemory(t, 0) // unknown
		if _, err := Read(path); err != nil {
			continue
		}
		readable++
		withMemory(t, 40)
		if _, err := Read(path); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if readable == 0 {
		t.Error("found no files")
	}
}

func TestOnlyTheRowsReadMustFit(t *testing.T) {
	dense := randomDense(500, 100, 1)
	sparse, err := csr.FromMatrix(dense)
	must(t, err)
	folder := t.TempDir()
	npy, array, coordinate := filepath.Join(folder, "a.npy"), filepath.Join(folder, "a.mtx"), filepath.Join(folder, "b.mtx")
	must(t, errors.Join(Write(npy, dense), Write(array, dense), Write(coordinate, sparse)))
	withMemory(t, 100_000)
	for path, need := range map[string]string{npy: "400 kB", array: "400 kB", coordinate: "804 kB"} {
		_, err := Read(path)
		wantError(t, err, ErrTooLarge, "needs about "+need+" of memory, and 100 kB is available")
		_, _, err = Dims(path)
		must(t, err)
		part, err := ReadRows(path, 10, 30)
		must(t, err)
		wantEqual(t, part, dense.Slice(10, 30, 0, 100))
	}
	batches, err := OpenBatches(npy)
	must(t, err)
	defer func() { must(t, batches.Close()) }()
	_, err = batches.Next(20)
	must(t, err)
	_, err = batches.Next(400)
	wantError(t, err, ErrTooLarge, "320 kB")
}

func TestConversionsRefuseWhatDoesNotFit(t *testing.T) {
	folder := t.TempDir()
	full, empty, table := filepath.Join(folder, "full.npy"), filepath.Join(folder, "empty.npy"), filepath.Join(folder, "a.csv")
	must(t, errors.Join(Write(full, randomDense(100, 100, 1)), Write(empty, randomDense(100, 100, 0.01)), Write(table, randomDense(200, 100, 1))))
	withMemory(t, 100_000)
	_, err := ReadDense(tempFile(t, "a.mtx", mtxBanner+"\n1000 1000 1\n1 1 1\n"))
	wantError(t, err, ErrTooLarge, "8 MB")
	_, err = Read(tempFile(t, "a.mtx", mtxBanner+"\n1000000 1000000 1\n1 1 1\n"))
	wantError(t, err, ErrTooLarge, "8 MB")
	_, err = ReadCSR(full)
	wantError(t, err, ErrTooLarge, "memory")
	_, err = ReadCSR(empty)
	must(t, err)
	_, err = ReadTable(full, "1:100", "1:100")
	wantError(t, err, ErrTooLarge, "160 kB")
	_, err = Read(table)
	wantError(t, err, ErrTooLarge, "memory")
}
