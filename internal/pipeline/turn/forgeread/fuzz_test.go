package forgeread

import (
	"context"
	"strings"
	"testing"

	"parley/internal/domain/forge"
)

func FuzzAnyCursorIsRefusedOrLeadsToTheEndWithNoRepeat(f *testing.F) {
	f.Add("", "one\n|twö twö twö twö twö twö|", uint8(3))
	f.Add("0.1.0.4", "one|two two two two two\ntwo|three", uint8(9))
	f.Add("0.4294967295.4294967295.4294967295", "one", uint8(0))
	f.Add("+0.0.0.0 ", "one", uint8(0))
	f.Fuzz(func(t *testing.T, from, text string, spare uint8) {
		at, err := parseCursor(from)
		if err != nil {
			return
		}
		if from != "" && at.String() != from {
			t.Fatalf("%q is read as %s", from, at)
		}
		// Each entry has a page to itself.
		entries := strings.Split(text, "|")
		paged := func(_ context.Context, number int) (page forge.Page[entry], _ error) {
			if number <= len(entries) {
				page.Items = []entry{func() string { return entries[number-1] }}
			}
			page.More = number < len(entries)
			return page, nil
		}
		room := 8 + int(spare)
		var read string
		for next := &at; next != nil; {
			var piece string
			piece, next, err = fill(t.Context(), *next, room, paged)
			if err != nil || len(piece) > room || piece == "" && next != nil {
				t.Fatalf("got %q, %v", piece, err)
			}
			read += piece
		}
		whole := strings.Join(entries, "")
		if !strings.HasSuffix(whole, read) || from == "" && read != whole {
			t.Errorf("read %q of %q", read, whole)
		}
	})
}
