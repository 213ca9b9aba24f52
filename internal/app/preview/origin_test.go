package preview

import (
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"parley/internal/store"
)

func origins(domain, console string) Origins {
	parsed, _ := url.Parse(console)
	return Origins{Domain: domain, Console: parsed}
}

func TestVIEW2AnOriginIsOneThatTheBrowserReaches(t *testing.T) {
	for _, c := range []struct{ domain, console, reached, want string }{
		{"", "http://127.0.0.1:7700", "127.0.0.1:7700", "http://80-abc.localhost:7700"},
		{"", "http://[::]:7700", "localhost:9000", "http://80-abc.localhost:9000"},
		{"", "http://[::]:7700", "192.0.2.1:7700", ""},
		{"", "https://parley.example", "127.0.0.1:7700", ""},
		{"p.example", "https://parley.example", "127.0.0.1:7700", "https://80-abc.p.example"},
		{"p.example", "https://parley.example:443", "parley.example", "https://80-abc.p.example"},
		{"p.example", "https://parley.example:8443", "parley.example", "https://80-abc.p.example:8443"},
	} {
		got, ok := origins(c.domain, c.console).For(Target{Conversation: "abc", Port: 80}, c.reached)
		if ok != (c.want != "") || ok && got.String() != c.want {
			t.Errorf("%v gave %s, %v", c, got, ok)
		}
	}
}

func TestVIEW2EachTargetHasOneHost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, all := range []Origins{origins("", "http://localhost"), origins("example.com", "https://1-a.example.com")} {
		if _, ok := all.Of(all.Console.Host); ok {
			t.Errorf("%s is taken for a preview", all.Console)
		}
		for range 2000 {
			want, _ := all.For(Target{Conversation: store.NewConversationID(), Port: 1 + random.IntN(65535)}, "localhost")
			_, host, _ := strings.Cut(want.String(), "://")
			if got, _ := all.Of(strings.ToUpper(host)); got != want {
				t.Fatalf("%s is read as %s", want, got)
			}
			at := random.IntN(len(host))
			changed := host[:at] + string("0-.+a:@"[random.IntN(7)]) + host[at:]
			if got, ok := all.Of(changed); ok && !strings.HasSuffix(got.String(), "://"+changed) {
				t.Fatalf("%s is read as %s", changed, got)
			}
		}
	}
}
