package secret

import "testing"

func TestSHOW3OrdinaryTextIsHeldBackForOneWordAtMost(t *testing.T) {
	masker := NewMasker("postgres://app:Zq81xLm4@db/app", "-----BEGIN KEY-----\nZq81xLm4Zq81xLm4")
	for text, want := range map[string]int{
		"we postpone": len("postpone"), "we postpone it": 0, "|------------|\n| a": 0, "nothing here": 0,
	} {
		if got := masker.Unfinished(text); got != want {
			t.Errorf("%d bytes of %q are held back, want %d", got, text, want)
		}
	}
}
