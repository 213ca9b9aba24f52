package markdown

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSEE4LinksAreFoundWholeAndOnlyInProse(t *testing.T) {
	// Each form has the link in the place of @.
	found := []string{"@", "see @.", "(@)", "<@>", "[this](@)", "[@](@)", "**@**", "_@_", "- @, and", "@?", `"@"`}
	passedOver := []string{"`@`", "```\n@\n```", "> @", "> [this](@)"}
	tails := []string{"", "?thread_ts=1.2&cid=C1", "#issuecomment-7", "/19:a_b@thread.tacv2/1?x=%20"}
	random := rand.New(rand.NewPCG(18, 4))
	for range 500 {
		var paragraphs, want []string
		for i := range random.IntN(6) {
			link := fmt.Sprint("https://chat.example/p", i, tails[random.IntN(len(tails))])
			form := passedOver[random.IntN(len(passedOver))]
			if random.IntN(3) > 0 {
				form = found[random.IntN(len(found))]
				want = append(want, link)
			}
			paragraphs = append(paragraphs, strings.ReplaceAll(form, "@", link))
		}
		text := strings.Join(paragraphs, "\n\n")
		if got := Links(text); !slices.Equal(got, want) {
			t.Fatalf("%q gives %q, want %q", text, got, want)
		}
	}
	if got := Links(`https://chat.example/p?a\_b=1&amp;c=2`); got[0] != "https://chat.example/p?a_b=1&c=2" {
		t.Errorf("an escaped link gives %q", got)
	}
}
