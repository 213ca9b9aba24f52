package login

import (
	"strings"
	"testing"
)

func TestCMD7AnOversizedKeyGoesToNoProvider(t *testing.T) {
	if got := new(Manager).connectKey(t.Context(), offer{}, strings.Repeat("k", maxKey+1)); got != sayLong {
		t.Errorf("got %q", got)
	}
}
