package journal

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"parley/internal/domain/event"
	"parley/internal/lib/secret"
	"parley/internal/runtime"
)

// Each passage is a word of its own around a secret, so it can be looked for in the answer and in the remarks.
func TestSHOW7SHOW13EveryPassageEndsUpInTheLogMasked(t *testing.T) {
	const key = "sk-sk-topsecret"
	rapid.Check(t, func(t *rapid.T) {
		a := answerText{masker: secret.NewMasker(key)}
		var log event.Summary
		var remarks strings.Builder
		record := func(bodies []event.Body) {
			for _, body := range bodies {
				log.Add(event.Event{Body: body})
				if remark, ok := body.(event.Remark); ok {
					remarks.WriteString(remark.Text)
				}
				if strings.Contains(log.Text()+remarks.String(), "top") {
					t.Fatalf("the log held %q and %q", log.Text(), remarks.String())
				}
			}
		}
		var written, long []string
		for i := range rapid.IntRange(1, 12).Draw(t, "passages") {
			name := string(rune('A' + i))
			padding := strings.Repeat(name, rapid.SampledFrom([]int{1, maxAside}).Draw(t, "length"))
			marked := rapid.Bool().Draw(t, "marked")
			text := name + key + padding + "s"
			for rest := text; rest != ""; {
				n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
				record(a.write(runtime.Text{Text: rest[:n], Opens: rest == text, Remark: marked}))
				rest = rest[n:]
				if rapid.Bool().Draw(t, "flush") {
					record(a.changes())
				}
			}
			masked := name + secret.Mark + padding + "s"
			switch rapid.SampledFrom([]string{"retract", "tool", "todos", "pause", "more"}).Draw(t, "next") {
			case "retract":
				a.retract(1)
				continue
			case "tool":
				record(a.setAside())
			case "todos":
				a.followed = true
			case "pause":
				record(a.unloggedRemark())
			}
			written = append(written, masked)
			if !marked && len(padding) == maxAside {
				long = append(long, masked)
			}
		}
		record(a.endPassage())
		a.restoreLastWords()
		record(a.changes())

		answer := log.Text()
		if answer != string(a.settled) || len(written) > 0 && !strings.HasSuffix(answer, written[len(written)-1]) {
			t.Fatalf("the log spells %q, and the answer is %q, of %q", answer, a.settled, written)
		}
		for _, passage := range written {
			isRemark := strings.Contains(remarks.String(), passage) && !slices.Contains(long, passage)
			if !isRemark && !strings.Contains(answer, passage) {
				t.Fatalf("%q is neither in %q nor in %q", passage, answer, remarks.String())
			}
		}
	})
}
