package turn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/domain/policy"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/tools"
	"parley/internal/lib/async"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/store"
)

// call is a tool call on its way past the policy.
type call struct {
	tool, does string
	// schema is nil for a call that cannot be edited.
	schema    *form.Schema
	arguments json.RawMessage
	// usual is what becomes of it with no rule, and marks are its own.
	usual policy.Action
	marks map[string]event.Mark
	// outward is set if it carries something out of the sandbox.
	outward bool
	// alwaysAsks is set if no rule can let it run unasked.
	alwaysAsks bool
	// pass, unless it is nil, is set once the call may leave the turn.
	pass *audience.Pass
}

// clear returns once a call may run, with its arguments as people left them and what to tell the agent of that.
// An error's text is for the agent.
func (t *turn) clear(ctx context.Context, c call) (arguments json.RawMessage, edit string, err error) {
	cleared, err := t.approvals.Clear(ctx, approval.Call{
		Tool: c.tool, Does: c.does, Arguments: c.arguments, Schema: c.schema, Marks: c.marks,
		Usual: c.usual, AlwaysAsks: c.alwaysAsks, StaysInside: !c.outward,
	})
	if c.pass != nil {
		*c.pass = cleared.Pass
	}
	return cleared.Arguments, cleared.Edit, err
}

var errTaken = errors.New("this agent no longer has that tool")

// callTool runs on the gateway's goroutines.
func (t *turn) callTool(ctx context.Context, tool tools.Tool, arguments json.RawMessage) (result tools.Result, err error) {
	defer t.waits.Begin()()
	ctx, cancel := async.Within(ctx, t.ctx)
	defer cancel()
	c := call{tool: tool.FullName(), does: tool.Description, arguments: arguments, pass: &audience.Pass{}}
	if c.schema, err = form.Read(string(tool.Schema)); err != nil {
		c.schema = nil
	}
	run, err := t.route(ctx, tool, &c)
	if err != nil {
		return result, err
	}
	var edit string
	if tool.FullName() != tools.Ask.Name || t.guard.Rule(c.tool, c.usual).Action == policy.Deny {
		if arguments, edit, err = t.clear(ctx, c); err != nil {
			return result, err
		}
	}
	if result, err = run(arguments); err != nil {
		result = tools.Result{Content: tools.Say(err.Error()).Content, Failed: true}
	}
	if edit != "" {
		result.Content = append(tools.Say(edit).Content, result.Content...)
	}
	return result.Masked(t.Masker.With(t.worker.Credentials()...).Mask), nil
}

// route fills in what the policy needs to know of a call, and returns what makes it.
func (t *turn) route(ctx context.Context, tool tools.Tool, c *call) (run func(json.RawMessage) (tools.Result, error), err error) {
	if tool.Server == "" {
		return t.routeOwn(ctx, tool, c)
	}
	link := t.worker.Link(tool.Server)
	taken := func() bool {
		return !t.guard.HasServer(tool.Server)
	}
	if taken() {
		return nil, errTaken
	}
	personal := link.Holder != ""
	if c.usual, c.outward = policy.Ask, !personal || !tool.ReadOnly; tool.ReadOnly {
		c.usual = policy.Allow
	}
	if personal && t.guard.Rule(c.tool, c.usual).Action != policy.Deny {
		err = t.hide(errors.New("the call was not made, since its result could not be kept from the thread"), t.audience.MakePrivate(ctx, t.workspace))
	}
	return func(arguments json.RawMessage) (tools.Result, error) {
		if taken() {
			return tools.Result{}, errTaken
		}
		result, err := link.Call(ctx, tool.Name, arguments)
		return result, t.explain(ctx, link, err)
	}, err
}

// explain words a server's failure for the agent. Its details may name hosts and paths, so they go to the log alone.
func (t *turn) explain(ctx context.Context, link *connector.Link, err error) error {
	refused := errors.Is(err, connector.ErrRefused)
	if link.Holder != "" && (refused || err == nil) {
		t.noteHealth(ctx, link, refused)
	}
	if _, own := errors.AsType[connector.Rejection](err); own || err == nil {
		return err
	}
	if ctx.Err() == nil {
		t.log.Warn("a call to an MCP server failed", "server", link.Name, "err", err)
	}
	switch {
	case refused && link.Holder != "":
		return fmt.Errorf("%s refused the speaker's connection, so the call was not made; they can send !connect %[1]s", link.Name)
	case refused:
		return fmt.Errorf("%s refused Parley's token, so the call was not made; the owner must replace it", link.Name)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s did not answer within %s. The call may have had its effect, so check before you repeat it", link.Name, link.Timeout)
	}
	return fmt.Errorf("%s failed or is out of reach. The call may have had its effect, so check before you repeat it", link.Name)
}

func (t *turn) noteHealth(ctx context.Context, link *connector.Link, refused bool) {
	if err := t.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.SetPayer(ctx, link.Holder, refused, store.Allowances{})
	}); err != nil {
		t.log.Error("cannot record a connection's health", "err", err)
	}
}

// offerTools lists the tools for the worker, less those that the policy denies. It reports whether there are new ones.
func (t *turn) offerTools(ctx context.Context) (grown bool) {
	all, missing := t.worker.Tools(ctx)
	for name, err := range missing {
		if ctx.Err() == nil {
			t.log.Warn("cannot list an MCP server's tools", "server", name, "err", err)
			var fix string
			if errors.Is(err, connector.ErrRefused) && t.worker.Link(name).Holder != "" {
				fix = "; send !connect " + name
				t.noteHealth(ctx, t.worker.Link(name), true)
			}
			t.journal.Queue(event.Notice{Text: name + " could not be reached, so its tools are missing" + fix + "."})
		}
	}
	grown, t.missingServers = len(missing) < t.missingServers, len(missing)
	t.worker.Offer(t.permitted(all))
	return grown
}

// permitted is Parley's own tools and these, less those that the policy denies.
func (t *turn) permitted(more []tools.Tool) []tools.Tool {
	return slices.DeleteFunc(append(t.ownTools(), more...), func(tool tools.Tool) bool {
		return t.agent.Policy.Decide(tool.FullName(), cmp.Or(usually[tool.FullName()], policy.Allow)).Action == policy.Deny
	})
}

func (t *turn) speaker() chat.Identity { return t.asked.Speaker.On(t.row.Surface) }
