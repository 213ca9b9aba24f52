package markdowntest

import (
	"slices"
	"strings"
)

// Addresses is an answer whose "@" and "<" are no mention and no tag, except for the last word.
const Addresses = "See npmjs.com/package/@eve/name or https://npmjs.com/package/@eve/name and get net@v0.1.0. " +
	"Write to eve@example.com. <details> <summary>More</summary> </details> Thanks, @eve"

// WantAddresses fails unless a page has all of Addresses as it was written, with working links, and is quiet.
func WantAddresses(t Fataler, p Page) {
	linked := slices.Contains(p.Links, "https://npmjs.com/package/@eve/name") &&
		slices.Contains(p.Links, "mailto:eve@example.com")
	if !strings.Contains(p.Text, Addresses) || !linked || len(p.Faults) > 0 {
		t.Fatalf("the answer is drawn as %+v", p)
	}
}

// Drawn reads a page that a real service has drawn.
func Drawn(t Fataler, service string, html []byte) Page { return readPage(t, service, html) }
