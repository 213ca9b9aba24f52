package pod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/util/exec"

	"parley/internal/workspace/pod/link"
	"parley/test/sandboxtest"
)

// greetedPod runs for ever. Its API server gives each request for a stream to the handler.
func greetedPod(t *testing.T, stream http.HandlerFunc) (_ *running, stayConnected func() error) {
	s := servedBy(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/exec") {
			stream(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Pod",
			"status": {"phase": "Running", "containerStatuses": [{"name": "agent", "state": {"running": {}}}]}}`)
	})
	line := link.NewLine(time.Minute)
	session, err := link.AtServer(line, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	r := &running{caller: caller{session}, cluster: s.cluster, name: "greeted"}
	greeted := make(chan struct{})
	close(greeted)
	return r, func() error { return r.stayConnected(line, greeted) }
}

func TestPOD9ASilentStreamIsReplaced(t *testing.T) {
	var streams atomic.Int32
	r, stayConnected := greetedPod(t, func(http.ResponseWriter, *http.Request) {
		streams.Add(1)
		<-t.Context().Done()
	})
	r.hello.LimitsWrites = true
	r.cluster.replaceAfter = 10 * time.Millisecond
	go stayConnected() //nolint:errcheck // it ends with the test
	sandboxtest.Eventually(t, "a second stream is asked for", func() bool { return streams.Load() > 1 })
}

func TestPOD9APodWithoutLandlockGetsNoSecondStream(t *testing.T) {
	var streams atomic.Int32
	r, stayConnected := greetedPod(t, func(w http.ResponseWriter, request *http.Request) {
		// A refused WebSocket is followed by a POST, for the older protocol.
		if request.Method == http.MethodGet {
			streams.Add(1)
		}
		w.WriteHeader(http.StatusBadGateway)
	})
	// Only a server that went on trying would be ended by this.
	defer time.AfterFunc(10*askEvery, func() { r.session.Close() }).Stop()
	if err := stayConnected(); err == nil || streams.Load() != 1 {
		t.Errorf("got %v after %d streams", err, streams.Load())
	}
}

func TestPOD5AStreamThatTheClusterRefusesPutsNoImageInDoubt(t *testing.T) {
	for ofStream, doubts := range map[error]bool{
		nil:              true,
		context.Canceled: true,
		exec.CodeExitError{Err: errors.New("unknown command"), Code: 1}: true,
		errors.New("pods/exec is forbidden"):                            false,
	} {
		if err := explainEnd(ofStream, io.EOF); strings.Contains(err.Error(), "kubernetes.image") != doubts {
			t.Errorf("%v is told as %v", ofStream, err)
		}
	}
}
