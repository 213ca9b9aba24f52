package git

import "testing"

func FuzzAnAliasLeadsToTheSameHostAndPath(f *testing.F) {
	for _, url := range []string{"https://ana@a.example:8443/b/c.git", "git@a.example:/b", "ssh://[::1]:22/b", "/a:b"} {
		f.Add(url)
	}
	f.Fuzz(func(t *testing.T, url string) {
		given := parseAddress(url)
		aliases := given.aliases()
		if len(aliases) == 0 {
			return
		}
		web := parseAddress(aliases[0])
		if web.scheme != "https" || web.site != given.host() || web.path != given.path && "/"+web.path != given.path {
			t.Errorf("%+v is also reached as %+v", given, web)
		}
	})
}
