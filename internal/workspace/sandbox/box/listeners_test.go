package box

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestATableGivesBackItsListenersAndSurvivesDamage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var want []listener
		table := "heading\n"
		for i := range random.IntN(5) {
			var bytes []byte
			var words string
			for range 1 + 3*random.IntN(2) {
				word := random.Uint32()
				bytes = binary.NativeEndian.AppendUint32(bytes, word)
				words += fmt.Sprintf("%08X", word)
			}
			address, _ := netip.AddrFromSlice(bytes)
			l := listener{at: netip.AddrPortFrom(address, uint16(random.Uint32())), inode: random.Uint64()}
			table += fmt.Sprintf("%d: %s:%04X 0:0 0A 0:0 0:0 0 1000 0 %d 1\n", i, words, l.at.Port(), l.inode)
			want = append(want, l)
		}
		table += "9: 0100007F:0BB8 0100007F:9000 01 0:0 0:0 0 1000 0 7 1\n"
		if got := parseListeners(strings.NewReader(table)); !slices.Equal(got, want) {
			t.Fatalf("%s gave %v", table, got)
		}
		cut := random.IntN(len(table))
		for _, l := range parseListeners(strings.NewReader(table[:cut] + table[cut+1:])) {
			if !l.at.IsValid() {
				t.Fatalf("%s without byte %d gave %v", table, cut, l)
			}
		}
	}
}

func TestTheMostExactListenerAnswers(t *testing.T) {
	var all []listener
	for i, at := range []string{"[::]:80", "0.0.0.0:80", "127.0.0.2:80", "[::]:81"} {
		all = append(all, listener{at: netip.MustParseAddrPort(at), inode: uint64(i)})
	}
	for to, want := range map[string]int{"[::1]:80": 0, "127.0.0.1:80": 1, "127.0.0.2:80": 2, "127.0.0.1:81": 3} {
		if got := answering(all, netip.MustParseAddrPort(to)); !slices.Equal(got, all[want:want+1]) {
			t.Errorf("%s is answered by %v", to, got)
		}
	}
}
