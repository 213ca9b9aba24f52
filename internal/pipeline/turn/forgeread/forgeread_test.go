package forgeread

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/lib/secret"
	"parley/internal/surface"
	"parley/test/markdowntest"
)

func TestMain(m *testing.M) {
	markdowntest.Seed()
	m.Run()
}

// large is a pull request of 3,000 files, with 500 comments of each kind and 300 checks. It counts the pages read.
type large struct {
	Forge
	pagesRead int
}

func numbered[T any](l *large, total, page int, item func(n int) T) (p forge.Page[T], _ error) {
	l.pagesRead++
	for n := (page - 1) * 100; n < min(page*100, total); n++ {
		p.Items = append(p.Items, item(n))
	}
	p.More = page*100 < total
	return p, nil
}

func (l *large) Files(_ context.Context, _ forge.Item, page int) (forge.Page[forge.File], error) {
	return numbered(l, 3000, page, func(n int) forge.File {
		return forge.File{Path: fmt.Sprintf("d%d/f%d.go", n/10, n), Status: "added", Patch: "@@ -0,0 +1 @@\n+new\n"}
	})
}

func (l *large) Comments(_ context.Context, _ forge.Item, page int) (forge.Page[forge.Comment], error) {
	return numbered(l, 500, page, func(n int) forge.Comment {
		return forge.Comment{ID: chat.MessageID(fmt.Sprint("c", n)), Body: strings.Repeat("word ", n)}
	})
}

func (l *large) Reviews(ctx context.Context, pull forge.Item, page int) (forge.Page[forge.Comment], error) {
	return l.Comments(ctx, pull, page)
}

func (l *large) LineComments(ctx context.Context, pull forge.Item, page int) (forge.Page[forge.Comment], error) {
	return l.Comments(ctx, pull, page)
}

func (*large) Checks(context.Context, string, string) (checks []forge.Check, _ error) {
	for n := range 300 {
		checks = append(checks, forge.Check{Name: fmt.Sprint("job ", n), State: forge.Passed, Summary: "All is well."})
	}
	return append(checks, forge.Check{Name: "the last", State: forge.Failed}), nil
}

func readerOf(f Forge) Reader {
	return Reader{Forge: f, Masker: secret.NewMasker(), Shows: func(context.Context, forge.Comment) bool { return true }}
}

var nextFrom = regexp.MustCompile(`repeat the call with from "(.*?)"`)

// whole follows the marks until there is no cut, and gives all the text with the last piece's notes.
func whole(t rapid.TB, room int, read func(from string) (Piece, error)) (text, notes string) {
	var from string
	for {
		p, err := read(from)
		if err != nil || len(p.Text) > room || !utf8.ValidString(p.Text) {
			t.Fatalf("from %q: %d bytes, %v", from, len(p.Text), err)
		}
		text += p.Text
		notes = strings.Join(p.Notes, " ")
		next := nextFrom.FindStringSubmatch(notes)
		if next == nil {
			return text, notes
		}
		if next[1] == from {
			t.Fatalf("from %q leads to itself", from)
		}
		from = next[1]
	}
}

func TestTOOL3ThreeThousandFilesAndFiveHundredCommentsAreReadInPieces(t *testing.T) {
	r := readerOf(&large{})
	diff, notes := whole(t, MaxPiece, func(from string) (Piece, error) { return r.Diff(t.Context(), "", from) })
	if n := strings.Count(diff, "1 +new"); n != 3000 || !strings.Contains(notes, sayMostListed) {
		t.Errorf("the diff has %d files, and the notes are %q", n, notes)
	}
	folder, _ := whole(t, MaxPiece, func(from string) (Piece, error) { return r.Files(t.Context(), "./d29/", from) })
	if strings.Count(folder, "\n") != 10 || !strings.HasPrefix(folder, "d29/f290.go") {
		t.Errorf("one folder has %q", folder)
	}
	comments, _ := whole(t, MaxPiece, func(from string) (Piece, error) {
		return r.Comments(t.Context(), forge.Issue{}, from)
	})
	if n, words := strings.Count(comments, "Comment c"), strings.Count(comments, "word"); n != 500 || words != 499*250 {
		t.Errorf("there are %d comments with %d words", n, words)
	}
}

func TestTOOL3APieceReadsOnlyThePagesThatItNeeds(t *testing.T) {
	host := &large{}
	p, err := readerOf(host).Diff(t.Context(), "", "0.20.0.0")
	if err != nil || !strings.HasPrefix(p.Text, "File d200/f2000.go") || host.pagesRead > 5 {
		t.Errorf("it read %d pages for %.40q, %v", host.pagesRead, p.Text, err)
	}
}

func TestTOOL3AnOverviewOfALargePullRequestSaysWhatItLeavesOut(t *testing.T) {
	pull := forge.PullRequest{Issue: forge.Issue{Body: strings.Repeat("long ", 12_000)}}
	p, err := readerOf(&large{}).Overview(t.Context(), pull)
	if err != nil || len(p.Text) > MaxPiece {
		t.Fatalf("got %d bytes, %v", len(p.Text), err)
	}
	all := p.Text + strings.Join(p.Notes, "\n")
	for _, want := range []string{
		"1 failed, 300 passed\nCheck \"the last\"", "Comment c499", "The description is cut", "Not all checks",
		`Under "Reviews"`, `Under "Comments on lines, unresolved"`, `of 500 are cut or left out; part "comments"`,
		"Not all files",
	} {
		if !strings.Contains(all, want) {
			t.Errorf("%q is missing", want)
		}
	}
}

func TestTOOL3PiecesAddUpToTheWhole(t *testing.T) {
	entries := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("a\né🙂")), 0, 40, -1), 0, 6)
	rapid.Check(t, func(t *rapid.T) {
		var lists []list
		var want string
		for _, all := range rapid.SliceOfN(rapid.SliceOfN(entries, 1, 3), 1, 3).Draw(t, "lists") {
			get := pages[string](func(_ context.Context, n int) (forge.Page[string], error) {
				return forge.Page[string]{Items: all[n-1], More: n < len(all)}, nil
			})
			lists = append(lists, get.written(func(_ context.Context, text string) string { return text }))
			for _, page := range all {
				want += strings.Join(page, "")
			}
		}
		room := rapid.IntRange(8, 60).Draw(t, "room")
		got, _ := whole(t, room, func(from string) (Piece, error) {
			return pieceOf(context.Background(), room, from, "", lists...)
		})
		if got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestTOOL3AFromThatNoResultGaveIsRefused(t *testing.T) {
	r := readerOf(&large{})
	for _, from := range []string{"next", "1.2.3", "-1.0.0.0", "0.0.0.0x", "0.99999999999.0.0"} {
		_, listErr := r.Files(t.Context(), "", from)
		_, logErr := r.Log(t.Context(), "", "", from)
		for _, err := range []error{listErr, logErr} {
			if err == nil || surface.Classify(err).Fault != surface.Refused {
				t.Errorf("%q gives %v", from, err)
			}
		}
	}
}
