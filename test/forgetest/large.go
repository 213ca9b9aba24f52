package forgetest

import (
	"fmt"
	"runtime"
	"slices"

	"parley/internal/domain/forge"
)

// many is count, or on a slow forge enough to fill more than a page.
func (r rig) many(count int) int {
	if size := r.host.Traits().SlowPage; size > 0 {
		return size + 5
	}
	return count
}

func series(format string, count int) (all []string) {
	for n := range count {
		all = append(all, fmt.Sprintf(format, n))
	}
	return all
}

func (r rig) sameSeries(what string, got, want []string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("%s: got %d, want %d in order; they begin %q", what, len(got), len(want), got[:min(len(got), 5)])
	}
}

func pagesFiles(r rig) {
	paths := series("many/%04d.txt", r.many(3000))
	files := map[string]string{}
	for _, path := range paths {
		files[path] = path + "\n"
	}
	r.host.Push(Ana, Commit{Branch: "many", Files: files})
	pull := r.item(r.host.OpenPull(Ana, Pull{Title: "Many files", Head: "many"}))
	got := r.files(pull)
	r.sameSeries("paths", each(got, func(f forge.File) string { return f.Path }), paths)
	r.holds("the last patch", got[len(got)-1].Patch, "+"+paths[len(paths)-1])

	beyond, err := r.forge.Files(r.Context(), pull, 1000)
	r.must(err)
	same(r, "items past the end", len(beyond.Items), 0)
	same(r, "More past the end", beyond.More, false)
}

func pagesComments(r rig) {
	pull, _ := r.proposed("fix")
	texts := series("Comment %d", r.many(500))
	var review Review
	for _, text := range texts {
		r.host.Comment(Eve, pull.Number, text)
		review.Comments = append(review.Comments, LineComment{forge.Lines{Path: "fix.txt", First: 2, Last: 2}, text})
	}
	r.host.Review(Eve, pull.Number, review)
	r.sameSeries("the timeline", bodies(r.read(r.forge.Comments, pull)), texts)
	r.sameSeries("comments on lines", bodies(r.read(r.forge.LineComments, pull)), texts)

	other, commit := r.proposed("other")
	texts = texts[:r.many(maxPage+5)]
	for _, text := range texts {
		r.host.Review(Eve, other.Number, Review{Body: text})
		r.host.SetCheck(Check{Commit: commit, Name: "status " + text, State: forge.Passed})
		if r.host.Traits().Logs {
			r.host.SetCheck(Check{Commit: commit, Name: "job " + text, State: forge.Passed, Log: "Fine\n"})
		}
	}
	r.sameSeries("reviews", bodies(r.read(r.forge.Reviews, other)), texts)
	want := len(texts)
	if r.host.Traits().Logs {
		want *= 2
	}
	same(r, "checks", len(r.checks(commit)), want)
}

// gauge takes a log, and measures the heap when the first byte comes and when half have.
type gauge struct {
	half, size int64
	end        []byte
	peak       int64
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func (g *gauge) Write(p []byte) (int, error) {
	before := g.size
	g.size += int64(len(p))
	if before == 0 || before < g.half && g.half <= g.size {
		g.peak = max(g.peak, liveHeap())
	}
	g.end = append(g.end, p[max(len(p)-100, 0):]...)
	g.end = g.end[max(len(g.end)-100, 0):]
	return len(p), nil
}

func streamsLogs(r rig) {
	if !r.host.Traits().Logs {
		r.Skip("the forge keeps no log of a check that a test sets")
	}
	const size, end = 100 << 20, "FAIL: TestTheEnd\n"
	commit := r.host.Tip(Trunk)
	r.host.SetCheck(Check{Commit: commit, Name: "test", State: forge.Failed, Log: end, Filler: size})
	id := r.checks(commit)["test"].ID
	log := &gauge{half: size / 2}
	before := liveHeap()
	r.must(r.forge.Log(r.Context(), r.url, id, log))
	same(r, "size", log.size, int64(size+len(end)))
	r.holds("the end", string(log.end), "\n"+end)
	if grown := log.peak - before; grown > size/5 {
		r.Errorf("the heap grew by %d MB", grown>>20)
	}
}
