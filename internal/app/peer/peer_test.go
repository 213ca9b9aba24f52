package peer

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/lib/secret"
	"parley/internal/pipeline/visit"
)

// recorder is a node that keeps the request that it gets.
type recorder struct{ got *http.Request }

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	r.got = request
	return httptest.NewRecorder().Result(), nil
}

func node(id string, key byte, to http.RoundTripper) *Forwarder {
	sealer := secret.NewSealer([secret.KeySize]byte{key})
	return &Forwarder{Node: id, Sealer: sealer, Transport: to, Log: slog.New(slog.DiscardHandler)}
}

var elsewhere = &visit.Elsewhere{Node: "b", Address: "b.invalid:7700"}

func TestSHELL9AVoucherHoldsForOneRequestToOneNodeForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var to recorder
		a, b := node("a", 1, &to), node("b", 1, nil)
		request := httptest.NewRequest(http.MethodGet, "/one?rows=1", nil)
		a.Forward(httptest.NewRecorder(), request, elsewhere)
		if b.FromOwner(to.got) {
			t.Error("an ordinary request passes for the owner's")
		}
		a.ForwardAsOwner(httptest.NewRecorder(), request, elsewhere)
		if !b.FromOwner(to.got) {
			t.Fatal("the owner's request is not known as that")
		}
		other := httptest.NewRequest(http.MethodGet, "/two?rows=1", nil)
		other.Header = to.got.Header
		if b.FromOwner(other) || node("c", 1, nil).FromOwner(to.got) || node("b", 2, nil).FromOwner(to.got) {
			t.Error("the voucher holds for another request, node or key")
		}
		time.Sleep(vouchFor + time.Second)
		if b.FromOwner(to.got) {
			t.Error("the voucher outlasts its minute")
		}
	})
}

func TestSHELL9ARequestDoesNotGoRoundInCircles(t *testing.T) {
	to := recorder{got: httptest.NewRequest(http.MethodGet, "/", nil)}
	a := node("a", 1, &to)
	if a.Forward(httptest.NewRecorder(), to.got, errors.New("another error")) {
		t.Error("another error was forwarded")
	}
	for hop, want := range []int{http.StatusOK, http.StatusOK, http.StatusBadGateway} {
		answer := httptest.NewRecorder()
		a.Forward(answer, to.got, elsewhere)
		if answer.Code != want {
			t.Errorf("hop %d was answered %d", hop, answer.Code)
		}
	}
}
