package tool

import (
	"context"
	"errors"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/tools"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/store"
)

var errTaken = errors.New("this agent no longer has that tool")

// maxDescription bounds what one tool adds to a model call.
const maxDescription = 8000

// forAgent masks, bounds and fences a server's words about a tool.
func (b *Toolbox) forAgent(t tools.Tool) tools.Tool {
	t.Description = chat.Clip(b.env.Masker.Mask(t.Description), maxDescription)
	t.Instructions = prompt.ServerInstructions(t.Server, b.env.Masker.Mask(t.Instructions))
	if t.Repaired != nil {
		masked := *t.Repaired
		masked.JSON = []byte(b.env.Masker.MaskJSON(masked.JSON))
		t.Repaired = &masked
	}
	return t
}

// prepareRemote prepares a call to an MCP server. A call to a personal connection first makes the turn private.
func (b *Toolbox) prepareRemote(ctx context.Context, t tools.Tool, request approval.Call) (prepared, error) {
	if !b.env.Guard.HasServer(t.Server) {
		return prepared{}, errTaken
	}
	link := b.env.Workspace.Worker().Link(t.Server)
	personal := link.Person != ""
	request.Usual = policy.Ask
	if t.ReadOnly {
		request.Usual = policy.Allow
	}
	// Reading from the speaker's own account shows the call to nobody else.
	request.StaysInside = personal && t.ReadOnly
	// A personal connection is another account for each speaker.
	request.Lasting = !personal
	if personal && b.env.Approvals.Denial(request.Tool, request.Usual) == nil {
		if err := b.env.Spec.Audience.MakePrivate(ctx, b.env.Workspace); err != nil {
			const told = "the call was not made, since its result could not be kept from the thread"
			return prepared{}, b.env.Approvals.Conceal(told, err)
		}
	}
	return prepared{Call: request, run: func(cleared approval.Cleared) (tools.Result, error) {
		// The approval may have taken an hour.
		if !b.env.Guard.HasServer(t.Server) {
			return tools.Result{}, errTaken
		}
		result, err := link.Call(ctx, t, cleared.Arguments, b.asker(t.Server))
		if err := b.explain(ctx, link, err); err != nil {
			return tools.Result{}, err
		}
		if t.Instructions != "" && b.env.Workspace.Worker().Instruct(t.Server) {
			result = result.After(t.Instructions)
		}
		return result, nil
	}}, nil
}

// explain words a server's failure for the agent. What the server did not say itself may name hosts and
// paths, so it goes to the log alone.
func (b *Toolbox) explain(ctx context.Context, link *connector.Link, err error) error {
	const checkFirst = "The call may have had its effect, so check before you repeat it"
	personal, refused := link.Person != "", errors.Is(err, connector.ErrRefused)
	if personal && (refused || err == nil) {
		b.noteHealth(ctx, link, refused)
	}
	rejection, rejected := errors.AsType[connector.Rejection](err)
	switch {
	case err == nil || errors.Is(err, connector.ErrChanged):
		return err
	case rejected && rejection.Unheard:
		return fmt.Errorf("%s turned the call down, with %w", link.Name, err)
	case rejected:
		return fmt.Errorf("%s answered with %w\n%s", link.Name, err, checkFirst)
	}
	if ctx.Err() == nil {
		b.env.Log.Warn("a call to an MCP server failed", "server", link.Name, "err", err)
	}
	_, notStarted := errors.AsType[connector.NotStarted](err)
	switch {
	case refused && personal:
		return fmt.Errorf("%s refused the speaker's connection, so the call was not made; they can send !connect %[1]s",
			link.Name)
	case refused:
		return fmt.Errorf("%s refused Parley's token, so the call was not made; the owner must replace it", link.Name)
	case errors.Is(err, connector.ErrStarting):
		return fmt.Errorf("%s is still starting, so the call was not made; try again", link.Name)
	case notStarted:
		return fmt.Errorf("%s failed or is out of reach, so the call was not made", link.Name)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s did not answer within %s. %s", link.Name, link.Timeout, checkFirst)
	default:
		return fmt.Errorf("%s failed or is out of reach. %s", link.Name, checkFirst)
	}
}

// noteHealth stores whether a personal connection works, for `!connections` and the console.
func (b *Toolbox) noteHealth(ctx context.Context, link *connector.Link, broken bool) {
	err := b.env.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.SetPayer(ctx, link.Person, broken, store.Allowances{})
	})
	if err != nil {
		b.env.Log.Error("cannot record a connection's health", "err", err)
	}
}

// Offer asks the MCP servers for their tools, and gives the worker all that are permitted. It returns how many servers
// could not be reached, and a notice for the thread about each.
func (b *Toolbox) Offer(ctx context.Context) (missing int, notices []string) {
	worker := b.env.Workspace.Worker()
	failures := worker.Offer(ctx, b.Permitted)
	if ctx.Err() != nil {
		return len(failures), nil
	}
	for name, err := range failures {
		if errors.Is(err, connector.ErrStarting) {
			notices = append(notices, name+" has not started yet. Its tools are added when it has.")
			continue
		}
		b.env.Log.Warn("cannot list an MCP server's tools", "server", name, "err", err)
		var fix string
		if link := worker.Link(name); link.Person != "" && errors.Is(err, connector.ErrRefused) {
			fix = "; send !connect " + name
			b.noteHealth(ctx, link, true)
		}
		notices = append(notices, name+" could not be reached, so its tools are missing"+fix+".")
	}
	return len(failures), notices
}
