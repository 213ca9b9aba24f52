package teams

import "testing"

func TestSHOW7OnlyADateFunctionGetsAJoiner(t *testing.T) {
	got := inert("${{ matrix.os }} {{DATE(2027-01-01T00:00:00Z)}}")
	if want := "${{ matrix.os }} {\u2060{DATE(2027-01-01T00:00:00Z)}}"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
