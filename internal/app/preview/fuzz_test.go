package preview

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzAHostNamesOnlyThePreviewThatHasIt(f *testing.F) {
	f.Add("3000-abc.preview.example.com:443")
	f.Add("03000-ABC.preview.example.com.evil.test")
	all := Origins{Domain: "preview.example.com", Console: &url.URL{Scheme: "https", Host: "example.com"}}
	f.Fuzz(func(t *testing.T, host string) {
		origin, ok := all.Of(host)
		if !ok {
			return
		}
		asked := (&url.URL{Host: strings.ToLower(host)}).Hostname()
		if origin.String() != "https://"+asked || origin.Port < 1 || origin.Port > 65535 {
			t.Errorf("%q is taken for %s", host, origin)
		}
	})
}
