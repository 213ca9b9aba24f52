package forgetext

import (
	"context"
	"io"
	"runtime"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/lib/secret"
	"parley/test/markdowntest"
)

func TestMain(m *testing.M) {
	markdowntest.Seed()
	m.Run()
}

const password = "correct-horse-battery-staple-91"

var masker = secret.NewMasker(password)

// written is a log, in the pieces in which it arrives.
type written []string

func (w written) Log(_ context.Context, _, _ string, to io.Writer) error {
	for _, piece := range w {
		if _, err := io.WriteString(to, piece); err != nil {
			return err
		}
	}
	return nil
}

func TestPULL2ALogsEndIsPlainAndMasked(t *testing.T) {
	for log, want := range map[string]string{
		"\x1b[31mFAIL\x1b[0m\tadd\r\n":                          "> FAIL\tadd",
		"\ufeff2027-01-02T10:00:00.1234567Z one\n":              "> one",
		"10%\r50%\r100%\ndone":                                  "> 100%\n> done",
		"\x1b]0;never closed\nstill shown":                      "> still shown",
		"a\x00b\u202ec\xff":                                     "> abc\ufffd",
		"key " + password[:9] + "\x1b[1m" + password[9:] + " .": "> key [secret] .",
		strings.Repeat("early line\n", 20) + "last":             CutMark + strings.Repeat("> early line\n", 2) + "> last",
	} {
		if got, err := logEnd(t.Context(), written{log}, "", "", 45, masker); got != want || err != nil {
			t.Errorf("%q gives %q, %v; want %q", log, got, err, want)
		}
	}
}

// huge is a log of 100 MB.
type huge struct{}

func (huge) Log(_ context.Context, _, _ string, to io.Writer) error {
	block := []byte(strings.Repeat("ok  \tsome/package\n", 2000))
	for range 100 << 20 / len(block) {
		if _, err := to.Write(block); err != nil {
			return err
		}
	}
	_, err := io.WriteString(to, "FAIL the last")
	return err
}

func TestPULL2ALogOf100MBIsCutWithAMarkInBoundedMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := logEnd(t.Context(), huge{}, "", "", 8<<10, masker)
	runtime.ReadMemStats(&after)
	if err != nil || !strings.HasPrefix(got, CutMark+"> ok  \tsome") || !strings.HasSuffix(got, "FAIL the last") {
		t.Errorf("got %.80q, %v", got, err)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 8<<20 {
		t.Errorf("it allocated %d bytes", used)
	}
}

func TestPULL2NoCutLeavesAPartOfASecretOrACode(t *testing.T) {
	pieces := []string{
		password, "\n", "\r\n", "\x1b[31m", "\xff", "é", " ", strings.Repeat("x", 3000), strings.Repeat("\x1b[0m", 700),
		strings.Repeat(password, 100),
	}
	rapid.Check(t, func(t *rapid.T) {
		log := rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 40).Draw(t, "log")
		limit := rapid.IntRange(10, 3000).Draw(t, "limit")
		got, _ := logEnd(context.Background(), written(log), "", "", limit, masker)
		text := strings.TrimPrefix(got, CutMark)
		isCode := func(r rune) bool { return r != '\n' && unicode.IsControl(r) }
		if len(text) > limit || !utf8.ValidString(text) || strings.ContainsFunc(text, isCode) {
			t.Fatalf("got %q", got)
		}
		if strings.Contains(text, "e-91") {
			t.Fatalf("the end of the secret is in %q", got)
		}
	})
}

func TestPULL3ACommentSaysWhereItWasMade(t *testing.T) {
	c := forge.Comment{
		ID: "r1", Thread: "r1", Author: chat.Person{Name: "ana"}, Body: "Not " + password, Hunk: "+x",
		Lines: forge.Lines{Path: "a.go", First: 10, Last: 30},
	}
	want := "Comment r1 by ana in the thread r1, on a.go, lines 10 to 30\n```diff\n+x\n```\n> Not [secret]"
	if got := Comment(c, 100, masker); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
