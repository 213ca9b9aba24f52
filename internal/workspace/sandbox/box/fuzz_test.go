package box

import (
	"strings"
	"testing"
)

func FuzzATableGivesOnlyItsListeners(f *testing.F) {
	f.Add("heading\n0: 0100007F:0BB8 00000000:0000 0A 0:0 0:0 0 1000 0 77\n1: 0100007F:0BB8 0100007F:1 01 0 0 0 0 0 78\n")
	f.Fuzz(func(t *testing.T, table string) {
		all := parseListeners(strings.NewReader(table))
		if len(all) > min(maxListeners, strings.Count(table, "0A")) {
			t.Errorf("got %d listeners", len(all))
		}
		for _, l := range all {
			for _, address := range l.loopbacks() {
				if !l.at.IsValid() || !address.IsLoopback() {
					t.Errorf("%v is dialled at %v", l.at, address)
				}
			}
		}
	})
}
