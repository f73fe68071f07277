package memory

import "fmt"

// Format returns a number of bytes to three digits, in decimal units.
func Format(bytes float64) string {
	const rollsOver = 999.5 // to four digits
	units := []string{"B", "kB", "MB", "GB", "TB", "PB"}
	for len(units) > 1 && bytes >= rollsOver {
		bytes, units = bytes/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", bytes, units[0])
}
