package config_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestENV4ALongKeyIsNotRepeatedForEachProblemBelowIt(t *testing.T) {
	var members strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&members, "k%d: 1, ", i)
	}
	text := "services:\n  ? " + strings.Repeat("n", 30<<10) + "\n  : {" + members.String() + "}"

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	found := find(t, ownFile, text)
	runtime.ReadMemStats(&after)
	if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > 100 {
		t.Errorf("a file of %d bytes took %d MiB", len(text), used)
	}
	if !strings.Contains(found.Problem, "that cannot name a service") {
		t.Errorf("got %q", found.Problem)
	}
}
