package tool

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzAnItemsNameHasItsRepositoryAndNumber(f *testing.F) {
	for _, seed := range []string{" 7", "#7", "acme/app#7", "https://example.com/acme/app/pull/7/files#diff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		repository, number, err := itemName(name).parse()
		if err != nil {
			return
		}
		again, same, err := itemName(fmt.Sprintf("%s#%d", repository, number)).parse()
		if err != nil || number < 1 || same != number || again != repository || !strings.Contains(name, repository) {
			t.Errorf("%q and %d come back as %q and %d: %v", repository, number, again, same, err)
		}
	})
}
