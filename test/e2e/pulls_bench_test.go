package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	forges "parley/internal/domain/forge"
	"parley/internal/runtime/claude"
	"parley/test/forgetest"
	"parley/test/servertest"
)

// pullSize is how much a pull request has besides the agent's own change.
type pullSize struct {
	files, comments int
	log             int64
}

// BenchmarkPulls times each step of following a pull request. Each figure is the median of the rounds.
func BenchmarkPulls(b *testing.B) {
	b.Run("Gitea", func(b *testing.B) { timePulls(b, followOnGitea(b, claude.Name), pullSize{}) })
	b.Run("GitHub", func(b *testing.B) { timePulls(b, followOnGitHub(b, claude.Name), pullSize{}) })
	b.Run("GitHubLarge", func(b *testing.B) {
		timePulls(b, followOnGitHub(b, claude.Name), pullSize{files: 3000, comments: 500, log: 100 << 20})
	})
}

func timePulls(b *testing.B, f *followed, size pullSize) {
	thread := f.ask(askForRounding)
	f.awaitShown(thread, saidOpened)
	pull := f.forge.Pulls()[0]
	f.enlarge(pull, size)

	var checks, reviews, reads []time.Duration
	for b.Loop() {
		failure := forgetest.Check{
			Commit: f.forge.Tip(pull.Head), Name: fmt.Sprint("unit ", len(checks)), State: forges.Failed,
			Log: "want 3, got 2\n", Filler: size.log,
		}
		checks = append(checks, f.untilModelCall(1, func() { f.forge.SetCheck(failure) }))
		f.awaitCount(thread, saidMended, len(checks))
		f.rest()

		review := forgetest.Review{Comments: []forgetest.LineComment{
			{Lines: forges.Lines{Path: "total.txt", Last: 1}, Body: "Please give t a name."},
		}}
		reviews = append(reviews, f.untilModelCall(1, func() { f.forge.Review(forgetest.Ana, pull.Number, review) }))
		f.awaitCount(thread, saidRenamed, len(reviews))
		f.rest()

		const read = `{{tool read_pull_request {"item":"1"} }}`
		reads = append(reads, f.untilModelCall(2, func() { f.reply(ana, thread, read) }))
		f.awaitCount(thread, "Output:", len(reads))
		f.rest()
	}
	f.forge.Merge(forgetest.Ana, pull.Number)
	merged := time.Now()
	f.awaitShown(thread, "Merged")

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(time.Since(merged).Seconds(), "s/merge")
	b.ReportMetric(median(checks).Seconds(), "s/check")
	b.ReportMetric(median(reviews).Seconds(), "s/review")
	b.ReportMetric(median(reads).Seconds(), "s/read")
	b.ReportMetric(servertest.Mebibytes(f.server.PID(), "VmHWM"), "peak-MiB")
}

// enlarge adds files to the pull request, and comments that start nothing.
func (f *followed) enlarge(pull forgetest.Pull, size pullSize) {
	files := map[string]string{"notes.txt": "More to come.\n"}
	for n := range size.files {
		files[fmt.Sprintf("many/%04d.txt", n)] = strings.Repeat(fmt.Sprintln("A line of file", n), 20)
	}
	f.forge.Push(forgetest.Ana, forgetest.Commit{Branch: pull.Head, Files: files})
	for n := range size.comments {
		f.forge.Comment(forgetest.Eve, pull.Number, fmt.Sprint("A remark, number ", n))
	}
	f.rest()
}

// untilModelCall is the time from the end of a person's or CI's act until the model has had that many more calls.
func (f *followed) untilModelCall(calls int, act func()) time.Duration {
	before := len(f.model.Requests())
	act()
	began := time.Now()
	f.until("the model is called", func() bool { return len(f.model.Requests()) >= before+calls })
	return time.Since(began)
}

func (f *followed) awaitCount(thread message, piece string, count int) {
	f.until("the thread shows "+piece, func() bool {
		return strings.Count(strings.Join(f.shown(thread), "\n"), piece) == count
	})
}

// rest lets the looks that a turn leaves behind end, so that none of them finds the next news early.
func (*followed) rest() { time.Sleep(3 * time.Second) }

func median(took []time.Duration) time.Duration {
	slices.Sort(took)
	return took[len(took)/2]
}
