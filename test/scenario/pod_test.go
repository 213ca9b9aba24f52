package scenario

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"parley/internal/workspace"
	"parley/internal/workspace/sandbox"
)

// fakePods is under the agent's lock. Each fetch fails with fetchErr, until a Pod has been lost to that.
type fakePods struct{ fetchErr, openErr error }

func (p *fakePods) open(b fakeBox) (sandbox.Box, error) {
	if p.openErr != nil {
		return nil, p.openErr
	}
	return fakePod{b}, nil
}

// fakePod works on the server's copy itself, so a turn that it could not fetch looks like one that came in part.
type fakePod struct{ fakeBox }

func (p fakePod) Fetch(context.Context) (err error) {
	p.agent.with(func() { err = p.agent.pods.fetchErr })
	return err
}

func (p fakePod) Close() (lost error) {
	p.agent.with(func() {
		if err := p.agent.pods.fetchErr; err != nil {
			lost = &sandbox.Lost{Cause: "its files could not be fetched", Err: err}
		}
		p.agent.pods.fetchErr = nil
	})
	return lost
}

func (fakePod) Upload(context.Context, sandbox.Place, string, io.Reader) error {
	return errors.ErrUnsupported
}

func (fakePod) Ended() <-chan struct{} { return nil }

func inPods(w *world) { w.agent.pods = &fakePods{} }

func (w *world) failFetches(err error) { w.agent.with(func() { w.agent.pods.fetchErr = err }) }

// finishTurn leaves time for the save too.
func (w *world) finishTurn(root message, orders string) {
	w.reply(ana, root, orders)
	w.pass(10 * time.Second)
}

func TestPOD7ALossThatIsFoundAsATurnStartsIsMadeGood(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write marigold}{say One.}")
		w.pass(10 * time.Second)
		w.failFetches(io.ErrUnexpectedEOF)
		w.finishTurn(root, "{write foxglove}{say Two.}")
		w.finishTurn(root, "!model other")
		w.finishTurn(root, "{list}")
		w.wantPrompt("lacks all changes made in the last 1 turn(s)")
		w.wantText(w.shown(root), "marigold")
		w.wantAbsent(w.shown(root), "foxglove")
		w.wantText(w.everShown(root), "stopped because its files could not be fetched. This turn carries on")
		w.wantAbsent(w.everShown(root), "The next message carries on")
	}, inPods)
}

func TestPOD7ALostFirstTurnLeavesANewTree(t *testing.T) {
	scenario(t, func(w *world) {
		w.failFetches(io.ErrUnexpectedEOF)
		root := w.ask("{write foxglove}{say One.}")
		w.pass(10 * time.Second)
		w.finishTurn(root, "!model other")
		w.finishTurn(root, "{write marigold}{list}")
		w.wantPrompt("lacks all changes made in the last 1 turn(s)")
		w.wantText(w.shown(root), "marigold", "This turn carries on")
		w.wantAbsent(w.shown(root), "foxglove")
	}, inPods)
}

func TestPOD7NoRemedyGoesOnWithoutTheTurnsOwnWork(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say One.}")
		w.pass(10 * time.Second)
		w.failFetches(io.ErrUnexpectedEOF)
		w.finishTurn(root, "{tool 1s}{leave}{call refuse context_full 1}{say Done.}")
		w.wantText(w.shown(root), "This turn was stopped because its files could not be fetched.")
		w.wantPrompts(2)
	}, inPods)
}

func TestPOD5AThreadIsToldWhyItsImageCannotBePulled(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say One.}")
		w.pass(10 * time.Second)
		w.wantText(w.shown(root), "could not pull an image for its sandbox: the registry has no such image.")
		w.wantAbsent(w.everShown(root), "registry.internal")
	}, func(w *world) {
		pull := &workspace.NotPulled{Cause: "the registry has no such image", Details: "registry.internal/a: not found"}
		w.agent.pods = &fakePods{openErr: pull}
	})
}

func TestPOD4FilesThatCannotBeFetchedAreSaidToBeOnlyInThePod(t *testing.T) {
	scenario(t, func(w *world) {
		w.failFetches(workspace.ErrTooBig)
		root := w.ask("{say One.}")
		w.pass(10 * time.Second)
		w.finishTurn(root, "{say Two.}")
		w.wantText(w.shown(root), "too many or too large", "are lost if it stops")
		w.wantAbsent(w.everShown(root), "stays on this server")
	}, inPods)
}
