package egress

import (
	"io"
	"net/url"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func joined(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOf(rapid.SampledFrom(pieces)), func(all []string) string { return strings.Join(all, "") })
}

func TestNET2AnEchoIsBlankedWhereverTheStreamIsCut(t *testing.T) {
	const secret = "abab-abab-c"
	rapid.Check(t, func(t *rapid.T) {
		text := joined(secret, "abab-", "ab", "-c", "other").Draw(t, "text")
		var pieces []io.Reader
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "cut")
			pieces = append(pieces, strings.NewReader(rest[:n]))
			rest = rest[n:]
		}
		got, err := io.ReadAll(&blankingReader{from: io.MultiReader(pieces...), echoes: echoesOf(Credential{Value: secret})})
		if want := strings.ReplaceAll(text, secret, strings.Repeat("*", len(secret))); string(got) != want || err != nil {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	})
}

func TestNET1NoPathThatIsCoveredLeadsOutside(t *testing.T) {
	c := Credential{Host: "a.example", Path: "/in"}
	rapid.Check(t, func(t *rapid.T) {
		link := "https://a.example/in" + joined("/", "/", "..", ".", "%2e", "%2f", "%5c", "%25", "2e", "a").Draw(t, "path")
		u, err := url.Parse(link)
		if err != nil || !c.covers(u) {
			return
		}
		// This server decodes twice, and takes a backslash for a slash.
		served, _ := url.PathUnescape(u.Path)
		served = path.Clean(strings.ReplaceAll(served, `\`, "/"))
		if !strings.HasPrefix(served+"/", "/in/") {
			t.Fatalf("%s is served from %s", link, served)
		}
	})
}

func TestNET1ACredentialCoversThePlaceThatItWasGiven(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scheme := rapid.SampledFrom([]string{"http://", "https://"}).Draw(t, "scheme")
		host := rapid.SampledFrom([]string{"A.example.", "10.0.0.7", "[fd00::1]", "*.example", ""}).Draw(t, "host")
		place := scheme + host + joined(":", "80", "443", "/", "a", "..", "@", "?", "%2f").Draw(t, "rest")
		c, err := CredentialFor(place)
		if err != nil {
			return
		}
		u, _ := url.Parse(place)
		to, err := parseTarget(u.Host, usualPorts[u.Scheme])
		granted := accessBy(nil, []Credential{c}, to)
		if _, found := granted.credentialFor(u); err != nil || !found || granted.reach != byName {
			t.Fatalf("%+v does not cover %s: %v", c, place, err)
		}
	})
}
