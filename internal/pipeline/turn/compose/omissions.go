package compose

import (
	"context"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/prompt"
	"parley/internal/surface"
)

// omissions says what people can see in the speaker's messages, and the agent cannot.
func omissions(ctx context.Context, t Turn, d *Draft) error {
	unheard, err := d.unheardMessages(ctx)
	if err != nil {
		return err
	}
	for _, m := range unheard {
		if err := addOmissions(ctx, t, &d.text, m); err != nil {
			return err
		}
	}
	return nil
}

func addOmissions(ctx context.Context, t Turn, p *prompt.Builder, m chat.Inbound) error {
	if len(m.Omitted) == 0 {
		return nil
	}
	m = t.chat().Masked(m)
	p.Omitted(m)
	return tellOnce(ctx, t, m, "The agent did not get "+prompt.Omissions(m.Omitted)+".")
}

// tellOnce gives the thread a notice about a message once, however many turns the message comes to.
func tellOnce(ctx context.Context, t Turn, about chat.Inbound, notice string) error {
	_, err := t.Spec.Audience.NoticeOnce(ctx, "left out "+surface.Digest(fmt.Sprintln(about.ID, notice)), notice)
	return err
}
