package pod

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/exec"

	"parley/internal/lib/async"
	"parley/internal/workspace/pod/link"
)

// connect opens the link, which lasts beyond ctx.
func (r *running) connect(ctx context.Context, hello link.Request) (err error) {
	line := link.NewLine(r.cluster.grace)
	r.session, err = link.AtServer(line, r.cluster.grace)
	if err != nil {
		return err
	}
	greeted := make(chan struct{})
	failed := make(chan error, 1)
	go func() {
		defer r.session.Close()
		failed <- r.stayConnected(line, greeted)
	}()

	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	r.hello, err = r.call(ctx, hello)
	if err != nil && r.session.IsClosed() {
		return explainEnd(<-failed, err)
	}
	if err != nil {
		return fmt.Errorf("greet it: %w", err)
	}
	close(greeted)
	if r.hello.Version != link.Version {
		return errors.New("its Parley is of another version; set `kubernetes.image` to this server's own image")
	}
	return nil
}

// explainEnd is for a link that has ended before the greeting's answer. In the wrong image the command exits, or prints
// something else, on which the server hangs up. Any other end is the cluster's doing.
func explainEnd(ofStream, ofGreeting error) error {
	const advice = "%w; check that `kubernetes.image` is this server's own image"
	_, exited := errors.AsType[exec.CodeExitError](ofStream)
	switch {
	case exited:
		return fmt.Errorf(advice, ofStream)
	case ofStream == nil || errors.Is(ofStream, context.Canceled):
		return fmt.Errorf(advice, ofGreeting)
	default:
		return ofStream
	}
}

// stayConnected gives the line one exec stream after another, until the link or the Pod ends. It returns how the last
// stream has ended.
func (r *running) stayConnected(line *link.Line, greeted <-chan struct{}) error {
	key := make([]byte, link.KeySize)
	rand.Read(key)
	// A Pod that has not been greeted has nothing to lose. Without Landlock, its agent could catch a later stream's key.
	mayReplace := func() bool { return async.IsClosed(greeted) && r.hello.LimitsWrites }
	for {
		err := r.carry(line, key, mayReplace)
		if !mayReplace() || !r.awaitReachable() {
			return err
		}
	}
}

// carry returns once one exec stream has ended.
func (r *running) carry(line *link.Line, key []byte, mayReplace func() bool) error {
	fromServer, toPod := io.Pipe()
	fromPod, toServer := io.Pipe()
	ctx, hangUp := context.WithCancel(context.Background())
	go func() {
		defer hangUp()
		line.Carry(link.Pipes{ReadCloser: fromPod, WriteCloser: toPod})
	}()
	defer toServer.Close()
	silence := time.AfterFunc(r.cluster.replaceAfter, func() {
		if mayReplace() {
			fromPod.Close()
		}
	})
	defer silence.Stop()
	input := io.MultiReader(bytes.NewReader(key), fromServer)
	output := heard{to: toServer, silence: silence, allowed: r.cluster.replaceAfter}
	if err := r.cluster.exec(ctx, r.name, input, output); err != nil {
		return fmt.Errorf("exec: %w", err)
	}
	return nil
}

// heard puts a timer off at each write.
type heard struct {
	to      io.Writer
	silence *time.Timer
	allowed time.Duration
}

func (h heard) Write(data []byte) (int, error) {
	h.silence.Reset(h.allowed)
	return h.to.Write(data)
}

// awaitReachable waits until the API server says that the Pod runs. It reports false if the Pod or the link has ended.
func (r *running) awaitReachable() bool {
	for {
		ctx, cancel := context.WithTimeout(context.Background(), askWithin)
		pod, err := r.cluster.get(ctx, r.name)
		cancel()
		if apierrors.IsNotFound(err) {
			return false
		}
		if err == nil && !isReachable(pod) {
			r.lastSeen.Store(pod)
			return false
		}
		select {
		case <-time.After(askEvery):
		case <-r.session.CloseChan():
			return false
		}
		if err == nil {
			return true
		}
	}
}

func isReachable(pod *core.Pod) bool {
	return pod.DeletionTimestamp == nil && !hasEnded(pod) && slices.ContainsFunc(statuses(pod), isRunningAgent)
}

// askWithin is short, since a connection to an API server that has gone may stay silent for all of the grace.
const askWithin = 10 * time.Second

func isRunningAgent(c core.ContainerStatus) bool {
	return c.Name == agentContainer && c.State.Running != nil
}
