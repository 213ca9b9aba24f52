package note_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"parley/internal/domain/chat"
	"parley/internal/domain/note"
)

func slack(channel string, p note.Place) note.Place {
	p.Surface, p.Channel = "slack", channel
	return p
}

func TestNOTE2ARepositorysNoteReachesNobodyWhoCouldNotReadItsPlace(t *testing.T) {
	direct := note.Place{Direct: true, Private: true}
	readers := map[string]note.Reader{
		"dm":             {Place: slack("D1", direct), Identities: []chat.Identity{"slack:ana"}},
		"own-other-dm":   {Place: slack("D2", direct), Identities: []chat.Identity{"room:user:ana", "slack:ana"}},
		"others-dm":      {Place: slack("D3", direct), Identities: []chat.Identity{"slack:ben"}},
		"guests-dm":      {Place: slack("D4", direct), Identities: []chat.Identity{"slack:guest"}, Stranger: true},
		"private":        {Place: slack("P1", note.Place{Private: true})},
		"private-opened": {Place: slack("P1", note.Place{})},
		"private-shared": {Place: slack("P1", note.Place{Private: true, Outsiders: true})},
		"other-private":  {Place: slack("P2", note.Place{Private: true})},
		"open":           {Place: slack("C1", note.Place{})},
		"open-shared":    {Place: slack("C1", note.Place{Outsiders: true})},
		"thread":         {Place: slack("C1", note.Place{Private: true, Thread: "1"})},
		"other-thread":   {Place: slack("C1", note.Place{Private: true, Thread: "2"})},
		"other-shared":   {Place: slack("C2", note.Place{Outsiders: true})},
		"public":         {Place: note.Place{Surface: "github", Channel: "7", Forge: true, Outsiders: true}},
		"fork":           {Place: note.Place{Surface: "github", Channel: "8", Forge: true, Private: true}, Stranger: true},
		"api":            {Place: note.Place{Surface: chat.API}},
	}
	const theTeam = "dm own-other-dm others-dm private private-opened other-private open thread other-thread api"
	for from, reached := range map[string]string{
		"dm":             "dm own-other-dm",
		"private":        "private",
		"private-shared": "private private-shared",
		"thread":         "thread",
		"open":           theTeam,
		"api":            theTeam,
		"open-shared":    theTeam + " open-shared",
		"public":         theTeam + " guests-dm private-shared open-shared other-shared public fork",
	} {
		n := note.Note{Kind: note.Repository, Identity: "slack:ana", From: readers[from].Place}
		for name, r := range readers {
			if want := strings.Contains(" "+reached+" ", " "+name+" "); n.Reaches(r) != want {
				t.Errorf("that a note from %s reaches %s should be %t", from, name, want)
			}
		}
	}
}

func checkClean(t interface{ Fatalf(string, ...any) }, text string) {
	mask := strings.NewReplacer("hunter2", "[secret]").Replace
	got, err := note.Clean(text, mask)
	if err != nil {
		return
	}
	hidden := func(r rune) bool { return !unicode.IsGraphic(r) && r != '\u200c' && r != '\u200d' }
	if strings.ContainsFunc(got, hidden) || strings.Contains(got, "hunter2") || !utf8.ValidString(got) ||
		utf8.RuneCountInString(got) > note.MaxText {
		t.Fatalf("%q became %q", text, got)
	}
	if again, err := note.Clean(got, mask); again != got || err != nil {
		t.Fatalf("%q became %q and then %q, %v", text, got, again, err)
	}
}

func TestNOTE8ANoteHasNothingHidden(t *testing.T) {
	pieces := []string{"hunt", "er2", "\u200b", "\r\n", "\u00a0", "\u202e", "\U000e0041", "\U000e0101", "\xff", "\x00"}
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.OneOf(rapid.SampledFrom(pieces), rapid.String())
		checkClean(t, strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), ""))
	})
}

func TestNOTE8WhatShowsNothingIsDroppedAndEmojiStay(t *testing.T) {
	const heartOnFire = "\u2764\ufe0f\u200d\U0001f525"
	for text, want := range map[string]string{
		"a\u3164\u034f\uffa0b": "ab", "a \u200c\u200d\u200d\u200c b": "a b", "\ufe0f": "", heartOnFire: heartOnFire,
	} {
		if got, _ := note.Clean(text, func(s string) string { return s }); got != want {
			t.Errorf("%+q became %+q, want %+q", text, got, want)
		}
	}
}

func FuzzClean(f *testing.F) {
	f.Add("use\u00a0pnpm\r\nhunt\u200ber2")
	f.Fuzz(func(t *testing.T, text string) { checkClean(t, text) })
}
