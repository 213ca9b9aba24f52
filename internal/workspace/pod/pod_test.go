package pod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/yamux"

	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox"
	"parley/test/sandboxtest"
)

// servedBy gives a Sandbox whose API server is the handler.
func servedBy(t *testing.T, api http.HandlerFunc) *Sandbox {
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	file := filepath.Join(t.TempDir(), "config")
	const config = `{clusters: [{name: c, cluster: {server: %q}}], current-context: c, ` +
		`contexts: [{name: c, context: {cluster: c, namespace: own}}]}`
	if err := os.WriteFile(file, fmt.Appendf(nil, config, server.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := New(Options{Kubeconfig: file})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func linked(t *testing.T) (atServer, atPod *yamux.Session) {
	near, far := net.Pipe()
	atServer, serverErr := link.AtServer(near, 0)
	atPod, podErr := link.AtPod(far, 0)
	if err := errors.Join(serverErr, podErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { atServer.Close() })
	return atServer, atPod
}

func TestPOD7TheCauseIsAskedForUntilTheClusterHasIt(t *testing.T) {
	for last, want := range map[string]string{
		`{"phase": "Succeeded"}`: "the connection to its Pod was lost",
		`{"phase": "Failed", "containerStatuses": [{"name": "agent", "state": {"terminated": {"exitCode": 77}}}]}`: "" +
			"the cluster no longer kept its Pod off the network",
	} {
		var asked atomic.Int32
		s := servedBy(t, func(w http.ResponseWriter, _ *http.Request) {
			const pod = `{"apiVersion": "v1", "kind": "Pod", "status": %s}`
			w.Header().Set("Content-Type", "application/json")
			switch asked.Add(1) {
			case 1:
				w.WriteHeader(http.StatusGatewayTimeout)
			case 2:
				fmt.Fprintf(w, pod, `{"phase": "Running"}`)
			default:
				fmt.Fprintf(w, pod, last)
			}
		})
		session, _ := linked(t)
		session.Close()
		r := &running{caller: caller{session}, cluster: s.cluster, name: "lost"}
		if got := r.causeOfLoss(io.EOF); got != want || asked.Load() != 3 {
			t.Errorf("%s: got %q after %d calls", last, got, asked.Load())
		}
	}
}

func TestPOD3AWitnessIsTrustedOnlyForAWhile(t *testing.T) {
	var created atomic.Int32
	s := servedBy(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			created.Add(1)
		}
		w.WriteHeader(http.StatusForbidden)
	})
	s.reached.Store(&sighting{address: "probe", at: time.Now()})
	if address, err := s.witness(t.Context(), func() {}); address != "probe" || created.Load() != 0 {
		t.Errorf("a new sighting gave %q, %v", address, err)
	}
	s.reached.Store(&sighting{address: "probe", at: time.Now().Add(-trustWitnessFor)})
	if address, err := s.witness(t.Context(), func() {}); err == nil || created.Load() != 1 {
		t.Errorf("an old sighting gave %q, %v", address, err)
	}
}

func TestPOD4APodThatLeavesItsChannelsOpenIsCutOff(t *testing.T) {
	for closes, want := range map[bool]int{true: 2 * maxChannels, false: maxChannels} {
		atServer, atPod := linked(t)
		listener := listenForGateway(atServer)
		accepted := 0
		for ; accepted < 2*maxChannels; accepted++ {
			opened, err := atPod.Open()
			if err != nil {
				t.Fatal(err)
			}
			conn, err := listener.Accept()
			if err != nil {
				break
			}
			conn.Close()
			if closes {
				opened.Close()
			}
		}
		if accepted != want || atServer.IsClosed() == closes {
			t.Errorf("a Pod that closes (%t) had %d channels", closes, accepted)
		}
	}
}

func TestPOD4AFetchWaitsWhileTooManyRun(t *testing.T) {
	s := servedBy(t, http.NotFound)
	for range maxFetches {
		s.fetches <- struct{}{}
	}
	atServer, atPod := linked(t)
	b := &podBox{running: &running{caller: caller{atServer}}, sandbox: s}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := b.fetch(ctx, false); !errors.Is(err, context.DeadlineExceeded) || atPod.NumStreams() != 0 {
		t.Errorf("got %v, with %d channels", err, atPod.NumStreams())
	}
	atServer.Close()
	if err := b.fetch(t.Context(), false); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a lost Pod gave %v", err)
	}
}

func TestPOD4ASlowFetchMakesWay(t *testing.T) {
	s := servedBy(t, http.NotFound)
	s.makeWayAfter = time.Millisecond
	atServer, atPod := linked(t)
	b := &podBox{running: &running{caller: caller{atServer}}, sandbox: s, spec: sandbox.Spec{Dir: t.TempDir()}}
	var fetching sync.WaitGroup
	defer fetching.Wait()
	defer atServer.Close()
	for range maxFetches + 1 {
		fetching.Go(func() {
			if err := b.fetch(t.Context(), false); err == nil {
				t.Error("a Pod that never answers was fetched from")
			}
		})
	}
	sandboxtest.Eventually(t, "every fetch has begun", func() bool { return atPod.NumStreams() == maxFetches+1 })
}
