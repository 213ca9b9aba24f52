package surface

import (
	"strings"
	"testing"
)

func TestSHOW7AProfilesAddressIsDefusedInAnyCase(t *testing.T) {
	for _, path := range []string{"/profiles/", "/Profiles/", "/PROFILES/"} {
		if got := Quiet("https://linear.app/acme" + path + "ana"); strings.Contains(got, path) {
			t.Errorf("%q is left whole", got)
		}
	}
}
