// Bench measures the real binary on SQLite, with a stand-in runtime in the real sandbox and the fake Slack's limits off.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"time"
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

// run measures the named parts, or all but the soak.
func run(binary string, only []string) error {
	fmt.Printf("%d cores, %s\n", runtime.NumCPU(), runtime.Version())
	for _, part := range []struct {
		name    string
		measure func(binary, dir string) error
	}{{"server", serving}, {"slow", slowSlack}, {"cold", coldStart}, {"burst", bursts}, {"scale", scale}, {"console", pages}, {"snapshots", snapshots}, {"soak", soak}} {
		if !slices.Contains(only, part.name) && (len(only) > 0 || part.name == "soak") {
			continue
		}
		// The temporary folder may be in memory, where a commit would cost nothing.
		dir, err := os.MkdirTemp(filepath.Dir(binary), "bench-")
		if err != nil {
			return err
		}
		if err := errors.Join(part.measure(binary, dir), os.RemoveAll(dir)); err != nil {
			return err
		}
	}
	return nil
}

func report(name string, took []time.Duration) {
	slices.Sort(took)
	fmt.Printf("%-34s p50 %s, p95 %s (%d runs)\n", name, millis(took[len(took)/2]), millis(took[len(took)*95/100]), len(took))
}

func millis(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

func mebibytes(pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		panic(err)
	}
	kib, _ := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	return kib / 1024
}
