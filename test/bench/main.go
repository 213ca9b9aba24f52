// Bench measures the real binary on SQLite, with a stand-in runtime in the real sandbox
// and the fake Slack's limits off.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"parley/internal/workspace/sandbox"
)

func main() {
	var err error
	switch os.Args[1] {
	case roundTripFlag:
		err = roundTrip(os.Args[2])
	default:
		err = run(os.Args[1], os.Args[2:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// parts are the benchmarks, in the order in which they run.
var parts = []struct {
	name    string
	measure func(binary, dir string) error
}{
	{"server", serving},
	{"slow", slowSlack},
	{"cold", coldStart},
	{"gateway", modelCalls},
	{"tools", toolSizes},
	{"tokens", addedTokens},
	{"burst", bursts},
	{"scale", scale},
	{"size", sizes},
	{"console", pages},
	{"transcript", longTranscript},
	{"changes", manyChanges},
	{"ways", everyWay},
	{"snapshots", snapshots},
	{"children", eightChildren},
	{"ready", readyWorkspaces},
	{"soak", soak},
}

// run measures the named parts, or all but the two long ones.
func run(binary string, only []string) error {
	fmt.Printf("%d cores, %s\n", runtime.NumCPU(), runtime.Version())
	for _, part := range parts {
		byDefault := len(only) == 0 && part.name != "soak" && part.name != "ready"
		if !byDefault && !slices.Contains(only, part.name) {
			continue
		}
		// The temporary folder may be in memory, where a commit would cost nothing.
		dir, err := os.MkdirTemp(filepath.Dir(binary), "bench-")
		if err != nil {
			return err
		}
		measureErr := part.measure(binary, dir)
		if err := errors.Join(measureErr, sandbox.Erase(dir)); err != nil {
			return err
		}
	}
	return nil
}

func report(name string, took []time.Duration) {
	slices.Sort(took)
	p50, p95 := took[len(took)/2], took[len(took)*95/100]
	fmt.Printf("%-34s p50 %s, p95 %s (%d runs)\n", name, millis(p50), millis(p95), len(took))
}

func millis(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }
