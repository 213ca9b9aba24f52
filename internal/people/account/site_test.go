package account

import "testing"

func TestADMIN3PasskeysNeedHTTPSAtANameOrLocalhost(t *testing.T) {
	for address, want := range map[string]Site{
		"https://Parley.example:443": {"https://parley.example", "parley.example"},
		"https://parley.example:444": {"https://parley.example:444", "parley.example"},
		"http://localhost:8080":      {"http://localhost:8080", "localhost"},
		"http://127.0.0.1:8080":      {"http://localhost:8080", "localhost"},
		"http://[::]:80":             {"http://localhost", "localhost"},
		"http://parley.example":      {},
		"http://192.0.2.7:8080":      {},
		"https://192.0.2.7":          {},
		"https://127.0.0.1":          {},
	} {
		if got := SiteOf(address); got != want {
			t.Errorf("%s: got %v, want %v", address, got, want)
		}
	}
}
