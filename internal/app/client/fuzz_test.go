package client

import "testing"

func FuzzAServersAddressHasOneSpelling(f *testing.F) {
	for _, typed := range []string{"Parley.example:443/a/", "http://[::1]:80", "https://a:b@c", "a.example/%2f?"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		address, err := Address(typed)
		if err != nil {
			return
		}
		if again, err := Address(address); again != address {
			t.Errorf("%q is then spelt %q, %v", address, again, err)
		}
	})
}
