//go:build !unix

package main

import "os"

// peakMemory is not measured here, so the memory rows are not met.
func peakMemory(*os.ProcessState) int64 { return 1 << 60 }
