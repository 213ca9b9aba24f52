package egress_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"parley/internal/gateway/egress"
	"parley/internal/lib/live"
	"parley/test/egresstest"
)

func opening(opened *live.Value[[]string]) func(*egress.Options) {
	return func(o *egress.Options) {
		o.Opened = opened
		o.UseOpened = func(_ context.Context, entry string) error {
			if entry == "unrecorded.example.com" {
				return errors.New("not on record")
			}
			return nil
		}
	}
}

func TestGRANT11AnOpenedHostIsReachedAtOnceAndCutAtOnce(t *testing.T) {
	opened := live.Of[[]string](nil)
	r := newRig(t, egress.Rules{}, opening(opened))
	r.want(map[string]string{"GET https://docs.example.com/": nothing})
	opened.Set([]string{"docs.example.com", "unrecorded.example.com", egress.Public, "*.example.com"})
	r.want(map[string]string{
		"GET https://docs.example.com/": anonymous, "POST http://docs.example.com/\n\nx": anonymous,
		"GET http://docs.example.com:8080/": nothing, "GET https://other.example.com/": nothing,
		"GET https://unrecorded.example.com/": nothing,
	})

	r.answerWith(func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprint(w, "begun")
		_ = http.NewResponseController(w).Flush()
		<-request.Context().Done()
	})
	response, err := r.client.Get("https://docs.example.com/")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	opened.Set(nil)
	if _, err := io.ReadAll(response.Body); err == nil {
		t.Error("the download was not cut")
	}
}

func TestGRANT12AnOpenedHostIsNeverReachedAtAPrivateAddress(t *testing.T) {
	for _, address := range []string{"10.0.0.7", "127.0.0.1", "169.254.169.254", "100.100.100.200", "fd00:ec2::254"} {
		r := newRig(t, egress.Rules{}, opening(live.Of([]string{"docs.example.com"})), func(o *egress.Options) {
			o.Resolve = func(context.Context, string, string) ([]netip.Addr, error) {
				return []netip.Addr{netip.MustParseAddr(egresstest.Address), netip.MustParseAddr(address)}, nil
			}
		})
		got := r.do("GET http://docs.example.com/")
		r.want(map[string]string{"GET https://docs.example.com/": nothing})
		if !strings.Contains(got.body, "has a private address") || r.web.Connections.Load() > 0 {
			t.Errorf("%s: got %q after %d dials", address, got.body, r.web.Connections.Load())
		}
		if egress.CanBeOpened(address) {
			t.Errorf("%s is offered", address)
		}
	}
	for entry, want := range map[string]bool{
		"docs.example.com": true, "db.example.com:5432": true, egresstest.Address: true,
		"localhost": false, "public": false, "db.internal:5432": false, "[::1]:8080": false,
	} {
		if egress.CanBeOpened(entry) != want {
			t.Errorf("%s is offered: %t", entry, !want)
		}
	}
}
