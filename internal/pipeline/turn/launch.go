package turn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"parley/internal/domain/event"
	"parley/internal/gateway/connector"
	"parley/internal/people/login"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/store"
	"parley/internal/workspace"
	"parley/internal/workspace/worker"
)

// launch is what a worker is started for. When the payer or the personal connections change,
// every process of the one before ends first.
type launch struct{ payer, model, connections string }

// openTree makes the working tree current, and reads the row, which that and commands may have changed.
func (t *turn) openTree(ctx context.Context) (empty bool, err error) {
	opened, err := t.workspace.Open(ctx)
	if errors.Is(err, workspace.ErrDamaged) {
		return false, because(endDamaged, err)
	} else if errors.Is(err, workspace.ErrNoRoom) {
		return false, because(endNoRoomForTree, err)
	} else if err != nil {
		return false, because(endNoTree, err)
	}
	if err := opened.Unsaved; errors.Is(err, workspace.ErrTooBig) {
		t.journal.Queue(event.Notice{Text: fmt.Sprintf("The working tree cannot be saved, since %v. It stays on this server, and !undo does not work.", workspace.ErrTooBig)})
	} else if errors.Is(err, workspace.ErrNoRoom) {
		t.journal.Queue(event.Notice{Text: "The working tree could not be saved after an earlier turn, " +
			"since the server's disk has too little room for its snapshot. It is whole. Deleting large files helps."})
	} else if err != nil {
		t.journal.Queue(event.Notice{Text: "The working tree could not be saved after an earlier turn. It is whole, and the server's log has the cause."})
	}
	row, err := t.Store.GetConversation(ctx, t.row.ID)
	t.row.Model, t.row.Statusline, t.row.ReadAt = row.Model, row.Statusline, row.ReadAt
	t.row.Runtime, t.row.Memory, t.row.LostSeq, t.row.FreshSeq, t.row.FreshAt = row.Runtime, row.Memory, row.LostSeq, row.FreshSeq, row.FreshAt
	return opened.Empty, err
}

// launch replaces the worker with a new one, on the conversation's memory if its runtime wrote that.
func (t *turn) launch(ctx context.Context, wanted launch, servers []connector.Access, empty bool) (err error) {
	t.dismiss()
	t.loans = &repos.Access{}
	if empty {
		t.spare = t.spareKey(wanted)
		if t.spare != "" && t.workspace.UseSpare(ctx, t.spare) {
			t.worker = t.workspace.Worker()
			t.remembers, t.launchedFor, t.contextSize = false, wanted, 0
			return t.workspace.MarkReady(ctx)
		}
	}
	spec := worker.Spec{Agent: t.agent, Agents: t.Agents, Servers: servers}
	if t.payer.Kind == login.Plan {
		spec.Plan = &worker.Plan{URL: t.payer.PlanURL}
		if spec.Plan.Login, spec.Plan.Release, err = t.Logins.Borrow(ctx, t.payer); err != nil {
			return err
		}
	}
	if t.worker, err = t.workspace.StartWorker(ctx, spec); err != nil {
		return err
	}
	t.journal.Hide(t.worker.Token)
	if t.masker = t.journal.Masker(); empty {
		err = t.prepare(ctx)
	}
	var memory string
	if t.row.Runtime == t.agent.Runtime {
		memory = t.row.Memory
	}
	if err == nil {
		t.offerTools(ctx)
		err = t.worker.Start(ctx, wanted.model, prompt.Instructions(t.agent, t.row.Surface, t.spec.OwnBranch(), t.worker.Box.Inside().Skills), memory)
	}
	if err != nil {
		t.dismiss()
		return err
	}
	if wanted.model != t.launchedFor.model {
		t.contextSize = 0
	}
	t.remembers, t.launchedFor = t.worker.Resumed, wanted
	return nil
}

// prepareFor bounds a checkout, and the setup script.
const prepareFor = 20 * time.Minute

// prepare checks out the repositories and runs the setup. If it is cut short, the next turn begins again on an empty tree.
func (t *turn) prepare(ctx context.Context) error {
	defer t.worker.Grant(t.ownGrant(ctx))()
	for _, repo := range t.agent.Repos {
		if output, err := t.step(ctx, "checkout", repo.Dir, repo.Checkout(t.spec.Branch(repo), t.subject().Commit)...); err != nil {
			return because(endNoCheckout, fmt.Errorf("check out %s: %w: %s", repo.URL, err, output))
		}
	}
	if t.agent.Setup != "" {
		output, err := t.step(ctx, "setup", "", "-c", `exec bash -e -c "$0" setup 2>&1`, t.agent.Setup)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		// The agent may be able to mend it, and is of some use if not.
		if err != nil {
			t.setupFailure = output + "\n" + err.Error()
			t.journal.Queue(event.Notice{Text: "The agent's setup script failed. The agent has its output."})
		}
	}
	return t.workspace.MarkReady(ctx)
}

// step runs a shell in the sandbox, and shows it as a tool call.
func (t *turn) step(ctx context.Context, name, detail string, args ...string) (output string, err error) {
	id := store.NewID()
	if err := t.journal.Append(ctx, event.ToolStarted{ID: id, Name: name, Detail: detail}); err != nil {
		return "", err
	}
	running, cancel := context.WithTimeout(ctx, prepareFor)
	defer cancel()
	if output, err = t.worker.Shell(running, args...); err != nil && running.Err() != nil {
		err = fmt.Errorf("it did not end within %s", prepareFor)
	}
	output = t.journal.ToolOutput(output)
	return output, errors.Join(err, t.journal.Append(ctx, event.ToolEnded{ID: id, Output: output, Failed: err != nil}))
}
