package diff

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	textdiff "github.com/rogpeppe/go-internal/diff"
	"pgregory.net/rapid"
)

// between compares two texts, which may be only parts of a file. Their last lines need no line break.
func between(path, before, after string) File {
	f := File{Path: path, Status: Modified}
	patch := string(textdiff.Diff("a", wholeLines(before), "b", wholeLines(after)))
	if start := strings.Index(patch, "\n@@"); start >= 0 {
		f.Hunks = patch[start+1:]
	}
	for line := range strings.Lines(f.Hunks) {
		f.count(line)
	}
	return f
}

func wholeLines(text string) []byte {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return []byte(text)
}

func parse(patch string) Set {
	var p Parser
	for line := range strings.SplitSeq(patch, "\n") {
		p.Add(".", line)
	}
	return p.Set()
}

var (
	anyName = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", " ", " b/b", `"`, `\`, "\n", "é", "\xff"}), 1, 6),
		func(parts []string) string { return strings.Join(parts, "") })
	anyText = rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{"a\n", "\n", "-- a/x\n", "diff --git \n", "@@ \r\n"})),
		func(lines []string) string { return strings.Join(lines, "") })
)

func TestDIFF2APatchIsReadAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set Set
		for range rapid.IntRange(1, 3).Draw(t, "files") {
			f := between(anyName.Draw(t, "path"), anyText.Draw(t, "before"), anyText.Draw(t, "after"))
			if rapid.Bool().Draw(t, "renamed") {
				f.Status, f.From = Renamed, anyName.Draw(t, "from")
				f.OldMode, f.NewMode = "100644", Program
			}
			set.Files = append(set.Files, f)
		}
		if got := parse(set.Patch()); !reflect.DeepEqual(got, set) {
			t.Fatalf("got  %+v\nwant %+v", got, set)
		}
	})
}

func TestDIFF7EachLineHasItsNumbersInTheFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := anyText.Draw(t, "before"), anyText.Draw(t, "after")
		at := func(text string, n int) string { return strings.TrimSuffix(strings.Split(text, "\n")[n-1], "\r") }
		for _, line := range between("f", before, after).Lines() {
			if line.Old > 0 && at(before, line.Old) != line.Text || line.New > 0 && at(after, line.New) != line.Text {
				t.Fatalf("%+v is not there", line)
			}
		}
	})
}

func TestDIFF2ASetKeepsToItsLimitsAndStillCountsLines(t *testing.T) {
	var patch strings.Builder
	for i := range MaxFiles + 1 {
		fmt.Fprintf(&patch, "diff --git a/%d b/%[1]d\n@@ -0,0 +1 @@\n+%s\n", i, strings.Repeat("x", 2000))
	}
	set := parse(patch.String())
	var size int
	for _, f := range set.Files {
		size += len(f.Hunks)
	}
	if !set.Cut || set.Stat() != (Stat{MaxFiles, MaxFiles, 0}) || size > MaxHunks || !set.Files[MaxFiles-1].LeftOut {
		t.Errorf("the set has %v and %d bytes, and Cut is %v", set.Stat(), size, set.Cut)
	}
}
