package forgetext

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// allParts reads a log from its end back to its beginning.
func allParts(t *rapid.T, log written, limit int) (text string) {
	var before int64
	for {
		part, err := LogBefore(context.Background(), log, "", "", before, limit, masker)
		stuck := before > 0 && part.Start >= before
		if err != nil || stuck || len(part.Text) > limit || !utf8.ValidString(part.Text) {
			t.Fatalf("before %d is %+v, %v", before, part, err)
		}
		text = part.Text + text
		if part.Start == 0 {
			return text
		}
		before = part.Start
	}
}

func TestTOOL3ALogsPartsAddUpToTheWhole(t *testing.T) {
	pieces := []string{"\n", "ok é\n", "\x1b[31mFAIL\x1b[0m\r\n", "key " + password + "\n", strings.Repeat("x", 2500)}
	rapid.Check(t, func(t *rapid.T) {
		log := rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 20).Draw(t, "log")
		got := allParts(t, log, rapid.IntRange(2000, 6000).Draw(t, "limit"))
		if want := masker.MaskInput(Plain(strings.Join(log, "") + "\n")); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestTOOL3NoPlaceInALogGivesAPartOfASecret(t *testing.T) {
	log := written{strings.Repeat(password+" ", 1000)}
	rapid.Check(t, func(t *rapid.T) {
		before := rapid.Int64Range(1, 40_000).Draw(t, "before")
		part, err := LogBefore(context.Background(), log, "", "", before, 100, masker)
		// A part may begin or end within a "[secret]".
		if err != nil || strings.Trim(part.Text, "[]cerst ") != "" {
			t.Fatalf("got %q, %v", part.Text, err)
		}
	})
}

func TestTOOL3AnyPartOfALogOf100MBIsReadInBoundedMemory(t *testing.T) {
	for before, ending := range map[int64]string{0: "FAIL the last", 18 << 20: "some/package\n"} {
		var at, after runtime.MemStats
		runtime.ReadMemStats(&at)
		part, err := LogBefore(t.Context(), huge{}, "", "", before, 24<<10, masker)
		runtime.ReadMemStats(&after)
		if err != nil || part.Start == 0 || !strings.HasPrefix(part.Text, "ok") || !strings.HasSuffix(part.Text, ending) {
			t.Errorf("before %d: got %.80q from %d, %v", before, part.Text, part.Start, err)
		}
		if used := after.TotalAlloc - at.TotalAlloc; used > 8<<20 {
			t.Errorf("before %d: it allocated %d bytes", before, used)
		}
	}
}
