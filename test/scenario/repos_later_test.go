package scenario

import (
	"errors"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/domain/route"
)

func TestREPO4ALinkThatSteersATurnCountsForTheNext(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("<" + acme + "app> {tool 10s}{say one}")
		w.reply(ana, root, "<"+acme+"lib/pull/3> <"+acme+"app> {say , two}")
		w.pass(10 * time.Second)
		w.wantText(w.said(root), "one, two")
		w.wantText(w.command(root, "!repo"), "app` in `app`", "lib`, from the next turn")
		w.reply(ana, root, "{say hi}")
		w.wantRepos("acme/app:app acme/lib:lib")
	}, withPattern, onMessage(route.Steer))
}

func TestREPO6ARepositoryThatIsNamedDuringATurnCountsForTheNext(t *testing.T) {
	scenario(t, func(w *world) {
		receipt, err := w.node.Ops.Start(w.Context(), ops.Local, ops.Send{Agent: "echo", Text: "{tool 10s}{say one}"})
		w.must(err)
		for _, send := range []ops.Send{{Text: "{say two}", Repos: []string{"lib"}}, {Text: "{say hi}"}} {
			w.pass(2 * time.Second)
			send.To = receipt.ID
			_, err = w.node.Ops.Send(w.Context(), ops.Local, send)
			w.must(err)
			w.pass(10 * time.Second)
		}
		w.wantRepos("acme/lib:lib")
	}, withPattern)
}

func TestREPO6AnIdempotencyKeyHoldsForOneListOfRepositories(t *testing.T) {
	scenario(t, func(w *world) {
		start := func(repos ...string) error {
			defer w.pass(2 * time.Second)
			_, err := w.node.Ops.Start(w.Context(), ops.Local, ops.Send{Agent: "echo", Text: "{say hi}", Key: "k", Repos: repos})
			return err
		}
		w.must(start("app"))
		w.must(start("app"))
		for _, other := range [][]string{nil, {"lib"}, {"app#next"}, {"app", "lib"}} {
			err := start(other...)
			if refusal, refused := errors.AsType[*ops.Refusal](err); !refused || refusal.Fault != ops.Conflict {
				w.Errorf("with %q: %v", other, err)
			}
		}
		w.wantPrompts(1)
	}, withPattern)
}
