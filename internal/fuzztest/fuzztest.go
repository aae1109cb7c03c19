// Package fuzztest holds what the fuzz targets of different parsers check alike.
package fuzztest

import (
	"runtime"
	"testing"
)

// AssertFrugal fails the test if parse allocates out of proportion to its input: more than 1 KiB for
// each byte, and fixedBytes. It catches a parser that believes a length or a count before the data has
// come. No other test may be running.
func AssertFrugal(t *testing.T, inputBytes, fixedBytes int, parse func()) {
	t.Helper()
	const perByte, noise = 1 << 10, 1 << 20
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	parse()
	runtime.ReadMemStats(&after)
	if used, limit := after.TotalAlloc-before.TotalAlloc, uint64(perByte*inputBytes+fixedBytes+noise); used > limit {
		t.Fatalf("%d bytes of input took %d bytes of memory; the limit is %d", inputBytes, used, limit)
	}
}
