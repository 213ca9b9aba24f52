package console

import (
	"context"
	"io"
	"strings"
	"syscall"
	"testing"

	md "parley/internal/domain/markdown"
	"parley/internal/surface"
	"parley/internal/surface/discord"
	"parley/internal/surface/github"
	"parley/internal/surface/slack"
	"parley/internal/surface/teams"
	"parley/test/markdowntest"
)

func drawn(t *testing.T, text string) string {
	var page strings.Builder
	if err := markdown(text).Render(t.Context(), &page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestSHOW7MarkdownPastALimitIsDrawnAsText(t *testing.T) {
	repeat := strings.Repeat
	code := "```go\n" + repeat("// "+repeat("x", 996)+"\n", 15) + "```\n"
	longCode := repeat(code, 4) + "```go\nfunc\n" + repeat("x", 15_000) + "\n```"
	for name, c := range map[string]struct {
		text, piece string
		count       int
	}{
		"12 quotes":            {repeat(">", 12) + " a", "<blockquote>", 12},
		"256 KiB of quotes":    {repeat(">", 256<<10), "<blockquote>", 12},
		"the marks past that":  {repeat(">", 100), "&gt;", 88},
		"nested lists":         {repeat("- ", 5000) + "a", "<ul>", 12},
		"600 marks":            {repeat("*a* ", 300), "<em>", 300},
		"more marks":           {repeat("*a* ", 301), "*a*", 301},
		"the next paragraph":   {repeat("*a* ", 301) + "\n\n*b*", "<em>b</em>", 1},
		"HTML among them":      {repeat("<script>", 700), "&lt;script&gt;", 700},
		"repeated references":  {"[a]: /" + repeat("x", 16<<10-1) + "\n\n" + repeat("[a]\n\n", 100), "<a href", 4},
		"1000 escaped pipes":   {"a|b\n-|-\n" + repeat("\\||\n", 1000), "<table>", 1},
		"more escaped pipes":   {"a|b\n-|-\n" + repeat("\\||\n", 1001), "<table>", 0},
		"code past 64 KiB":     {longCode, `<span class="t-">func`, 1},
		"an answer of 256 KiB": {repeat("a", 256<<10), notAllDrawn, 0},
		"a longer answer":      {repeat("a", 256<<10+1), notAllDrawn, 1},
		"too many lines":       {repeat("word\n", 30_000), "word", 20_000},
	} {
		if got := strings.Count(drawn(t, c.text), c.piece); got != c.count {
			t.Errorf("%s: %q is drawn %d times, want %d", name, c.piece, got, c.count)
		}
	}
}

// BenchmarkCostlyMarkdown draws each costly answer in the console, and splits it for each surface.
func BenchmarkCostlyMarkdown(b *testing.B) {
	surfaces := map[string]surface.Surface{
		"slack": &slack.App{}, "teams": &teams.App{}, "discord": &discord.App{}, "github": &github.App{},
	}
	for name, text := range markdowntest.Costly(256 << 10) {
		b.Run(name+"/console", func(b *testing.B) {
			defer reportCPU(b)()
			for b.Loop() {
				if err := markdown(text).Render(context.Background(), io.Discard); err != nil {
					b.Fatal(err)
				}
			}
		})
		for on, s := range surfaces {
			b.Run(name+"/"+on, func(b *testing.B) {
				defer reportCPU(b)()
				for b.Loop() {
					md.SplitUpTo(50, text, s.Fits)
				}
			})
		}
	}
}

// reportCPU reports the processor time, which unlike the elapsed time does not depend on the machine's load.
func reportCPU(b *testing.B) (stop func()) {
	used := func() float64 {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
	}
	began := used()
	return func() { b.ReportMetric((used()-began)/float64(b.N), "cpu-s/op") }
}
