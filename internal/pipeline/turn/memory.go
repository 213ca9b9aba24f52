package turn

import (
	"context"

	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/runtime"
	"parley/internal/store"
)

// remember stores where the runtime keeps the conversation.
func (t *turn) remember(ctx context.Context, memory string) error {
	t.remembers = true
	if t.row.Runtime == t.agent.Runtime && t.row.Memory == memory {
		return nil
	}
	t.row.Runtime, t.row.Memory = t.agent.Runtime, memory
	return t.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.SetMemory(ctx, t.row.ID, t.agent.Runtime, memory)
	})
}

// compose writes the turn's prompt: what the agent does not have of the past, then the messages.
func (t *turn) compose(ctx context.Context, cold bool) (runtime.Prompt, error) {
	checks := t.beginChecks(ctx, cold)
	draft, err := compose.Write(ctx, compose.Turn{
		Spec: t.spec, FirstSeq: t.firstSeq, Memory: t.row, Cold: cold, Remembers: t.remembers, Interrupts: t.interrupts,
		SetupFailure:   t.setupFailure,
		FollowBranches: func(ctx context.Context, p *prompt.Builder) error { return t.followBranches(ctx, p, checks) },
		Store:          t.Store, Accounts: t.Accounts, Files: t.Files, Workspace: t.workspace,
		Journal: t.journal, Masker: t.Masker, Log: t.log,
	})
	if err != nil {
		return runtime.Prompt{}, err
	}
	t.journal.OnReached(draft.MarkTold)
	return draft.Prompt(), nil
}
