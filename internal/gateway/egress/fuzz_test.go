package egress

import (
	"strings"
	"testing"
)

func FuzzLIFE1TheLineToAddAllowsThatHostAndOthersDoNot(f *testing.F) {
	for _, address := range []string{
		"Docs.Example.com.:443", "a.example.org:80", "a..:80", "notexample.org:443",
		"[::ffff:192.0.2.1]:8080", "[2001:db8::1]:443",
	} {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, address string) {
		to, ok := parse(address)
		if !ok || to.port == 0 || strings.HasPrefix(to.host, "*") || to.host == Public || to.host == Registries {
			return
		}
		if match([]string{to.entry()}, to) != byName {
			t.Fatalf("%q does not allow %+v", to.entry(), to)
		}
		want := to.web() && (to.host == "docs.example.com" || strings.HasSuffix(to.host, ".example.org"))
		allowed := match([]string{"docs.example.com", "*.example.org"}, to) != unreached
		if allowed != want || strings.ContainsAny(to.host, "/@%# \n") {
			t.Fatalf("%+v is allowed: %v", to, allowed)
		}
	})
}
