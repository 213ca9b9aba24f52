package review

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/test/markdowntest"
)

func TestMain(m *testing.M) {
	markdowntest.Seed()
	m.Run()
}

// pull is a pull request at the commit "head", with one file on each page.
type pull struct {
	files        []forge.File
	refusesLines bool
	reviews      []forge.NewReview
}

func (*pull) PullRequest(context.Context, forge.Item) (forge.PullRequest, error) {
	return forge.PullRequest{Commit: "head"}, nil
}

func (p *pull) Files(_ context.Context, _ forge.Item, page int) (forge.Page[forge.File], error) {
	return forge.Page[forge.File]{Items: p.files[page-1 : page], More: page < len(p.files)}, nil
}

func (p *pull) Review(_ context.Context, _ forge.Item, r forge.NewReview) (string, error) {
	if p.refusesLines && len(r.Comments) > 0 {
		return "", surface.Refusal("the diff is too large")
	}
	p.reviews = append(p.reviews, r)
	return "link", nil
}

func changed() *pull {
	return &pull{files: []forge.File{
		{Path: "logo.png"},
		{Path: "a_b.go", Patch: "@@ -1,2 +1,3 @@\n one\n+two\n three\n@@ -3,2 +4 @@ func f()\n four\n-five"},
	}}
}

func on(path string, first, last int) forge.NewComment {
	return forge.NewComment{Lines: forge.Lines{Path: path, First: first, Last: last}, Body: "Hm."}
}

func TestTOOL6ACommentOutsideTheDiffGoesIntoTheBodyUnderItsPlace(t *testing.T) {
	across, removed, gone := on("a_b.go", 3, 4), on("a_b.go", 4, 4), on("a_b.go", 4, 4)
	across.Suggestion = new("```\ncode\n")
	across.Body = "```go\nnever closed"
	removed.Lines.Old = true
	gone.Lines.Old = true
	gone.Suggestion = new("")
	r := forge.NewReview{Comments: []forge.NewComment{
		on("a_b.go", 3, 1), on("a_b.go", 0, 4), removed,
		across, on("a_b.go", 5, 5), on("a_b.go", 0, 0), gone, on("logo.png", 1, 1), on("other\n.go", 7, 7),
	}}
	r.Text.Body = "Summary."
	host := changed()
	posted, err := Post(t.Context(), host, forge.Item{}, r)
	if err != nil || posted.Link != "link" || len(posted.InBody) != 6 || len(host.reviews) != 1 {
		t.Fatalf("got %+v, %v", posted, err)
	}
	got := host.reviews[0]
	if want := []forge.NewComment{on("a_b.go", 1, 3), on("a_b.go", 4, 4), removed}; !slices.Equal(got.Comments, want) {
		t.Errorf("on lines are %+v", got.Comments)
	}
	want := strings.Join([]string{
		"Summary.",
		"**a\\_b.go, lines 3 to 4**", "```go\nnever closed\n```", "Suggested:", "````\n```\ncode\n````",
		"**a\\_b.go, line 5**", "Hm.",
		"**a\\_b.go, the whole file**", "Hm.",
		"**a\\_b.go, line 4 of the file before the change**", "Hm.", "Suggested: remove these lines.",
		"**logo.png, line 1**", "Hm.",
		"**other ↵ .go, line 7**", "Hm.",
	}, "\n\n")
	if got.Text.Body != want || got.Commit != "head" {
		t.Errorf("at %s the body is\n%s", got.Commit, got.Text.Body)
	}
}

func TestTOOL6NoCommentIsLostToANewCommitOrARefusedLine(t *testing.T) {
	for commit, refusesLines := range map[string]bool{"earlier": false, "head": true} {
		host := changed()
		host.refusesLines = refusesLines
		r := forge.NewReview{Commit: commit, Comments: []forge.NewComment{on("a_b.go", 2, 2)}}
		if _, err := Post(t.Context(), host, forge.Item{}, r); err != nil || len(host.reviews) != 1 {
			t.Fatalf("%s: %v, with %+v", commit, err, host.reviews)
		}
		if got := host.reviews[0]; got.Commit != commit || got.Text.Body != "**a\\_b.go, line 2**\n\nHm." {
			t.Errorf("%s: got %+v", commit, got)
		}
	}
}

func TestTOOL6ABodyThatIsTooLongIsRefusedWhole(t *testing.T) {
	long := on("other.go", 1, 1)
	long.Body = strings.Repeat("x", maxBody)
	host := changed()
	_, err := Post(t.Context(), host, forge.Item{}, forge.NewReview{Comments: []forge.NewComment{long}})
	if err == nil || !surface.Classify(err).Final() || len(host.reviews) > 0 {
		t.Errorf("got %v, with %d reviews", err, len(host.reviews))
	}
}

// drawPatch writes a patch, and gives for each side the hunk, counted from 1, that shows each line.
func drawPatch(t *rapid.T) (patch string, oldHunk, newHunk map[int]int) {
	texts := []string{"", "x\r", "@@ -1,90 +1,90 @@", "-- a/file", "++ b/file", `\ No newline`}
	oldHunk, newHunk = map[int]int{}, map[int]int{}
	var out strings.Builder
	oldLine, newLine := 1, 1
	for h := range rapid.IntRange(0, 4).Draw(t, "hunks") {
		gap := rapid.IntRange(0, 3).Draw(t, "gap")
		oldLine, newLine = oldLine+gap, newLine+gap
		oldFirst, newFirst := oldLine, newLine
		var body strings.Builder
		for _, mark := range rapid.SliceOfN(rapid.SampledFrom([]string{" ", "+", "-"}), 1, 6).Draw(t, "marks") {
			body.WriteString(mark + rapid.SampledFrom(texts).Draw(t, "text") + "\n")
			if mark != "+" {
				oldHunk[oldLine] = h + 1
				oldLine++
			}
			if mark != "-" {
				newHunk[newLine] = h + 1
				newLine++
			}
		}
		fmt.Fprintf(&out, "@@ -%s +%s @@ func\n%s", gitRange(oldFirst, oldLine), gitRange(newFirst, newLine), &body)
	}
	out.WriteString(rapid.SampledFrom([]string{"", "\\ No newline at end of file\n"}).Draw(t, "end"))
	return strings.TrimSuffix(out.String(), "\n"), oldHunk, newHunk
}

// gitRange writes the lines from first up to end as git does.
func gitRange(first, end int) string {
	switch end - first {
	case 0:
		return fmt.Sprint(first-1, ",0")
	case 1:
		return fmt.Sprint(first)
	}
	return fmt.Sprint(first, ",", end-first)
}

func TestTOOL6LinesAreInTheDiffOnlyIfOneHunkShowsThemAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patch, oldHunk, newHunk := drawPatch(t)
		shown := shownLines{"f": hunksOf(patch)}
		for old, hunkOf := range map[bool]map[int]int{true: oldHunk, false: newHunk} {
			for first := range 40 {
				for last := first; last < 40; last++ {
					lines := forge.Lines{Path: "f", First: first, Last: last, Old: old}
					if want := hunkOf[first] > 0 && hunkOf[first] == hunkOf[last]; shown.has(lines) != want {
						t.Fatalf("%s: want %t in\n%s", lines, want, patch)
					}
				}
			}
		}
	})
}

func TestTOOL6APatchThatIsCutShowsNoLineThatTheWholeDoesNot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patch, _, newHunk := drawPatch(t)
		shown := shownLines{"f": hunksOf(patch[:rapid.IntRange(0, len(patch)).Draw(t, "cut")])}
		for line := range 40 {
			if shown.has(forge.Lines{Path: "f", First: line, Last: line}) && newHunk[line] == 0 {
				t.Fatalf("line %d is not in\n%s", line, patch)
			}
		}
	})
}
