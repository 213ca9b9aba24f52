package journal

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"parley/internal/domain/event"
	"parley/internal/lib/secret"
	"parley/internal/runtime"
	"parley/test/markdowntest"
)

func TestMain(m *testing.M) {
	markdowntest.Seed()
	os.Exit(m.Run())
}

func TestSHOW7ASecretIsMaskedHoweverItIsStreamed(t *testing.T) {
	const key = "sk-sk-topsecret"
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SampledFrom([]string{key, "sk-", "s", " ", "word"})
		text := strings.Join(rapid.SliceOfN(words, 1, 30).Draw(t, "text"), "")
		a := answerText{masker: secret.NewMasker(key)}
		var log event.Summary
		flush := func() {
			for _, body := range a.changes() {
				log.Add(event.Event{Body: body})
			}
			if strings.Contains(log.Text(), "top") {
				t.Fatalf("the log held %q", log.Text())
			}
		}
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, min(len(rest), 9)).Draw(t, "piece")
			a.write(runtime.Text{Text: rest[:n], Opens: rest == text})
			rest = rest[n:]
			flush()
		}
		a.endPassage()
		flush()
		if log.Text() != strings.ReplaceAll(text, key, secret.Mark) {
			t.Fatalf("got %q", log.Text())
		}
	})
}

func TestSHOW7WhatIsShownDoesNotTellAGoodGuessAtASecretFromABadOne(t *testing.T) {
	const key = "sk-ant-Zq81xLm4"
	shown := func(text string, remark bool) int {
		a := answerText{masker: secret.NewMasker(key)}
		a.write(runtime.Text{Text: text, Opens: true, Remark: remark})
		var size int
		for _, body := range append(a.changes(), a.unloggedRemark()...) {
			size += len(fmt.Sprint(body))
		}
		return size
	}
	for known := range len(key) - 1 {
		if known == harmless {
			// The opening as a whole does show.
			continue
		}
		for _, remark := range []bool{false, true} {
			if good, bad := shown(key[:known+1], remark), shown(key[:known]+"?", remark); good != bad {
				t.Errorf("after %q, a good guess shows as %d bytes and a bad one as %d", key[:known], good, bad)
			}
		}
	}
}
