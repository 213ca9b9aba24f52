package compose

import (
	"context"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
)

// family tells a child what it is, and a parent how its last children stand.
func family(ctx context.Context, t Turn, d *Draft) error {
	m := t.Spec.Message()
	if t.Spec.Conversation.IsChild() {
		d.text.AsChild(m.Child, m.IsTask())
		return nil
	}
	round, err := roundOf(ctx, t)
	if store.NotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if m.Public && !round.Message.V.Public {
		// The children worked before outsiders could read the thread, perhaps on repositories of their own.
		return nil
	}
	// A round can end while this turn is starting. Its results are then for a later turn, which can tell that by the log.
	atWork := round.IsOpen() || round.EndedSeq >= t.FirstSeq
	news, err := isNews(ctx, t, round, atWork)
	if err != nil || !news {
		return err
	}
	all, err := describeChildren(ctx, t, round, atWork)
	if err != nil {
		return err
	}
	d.text.Children(all, atWork)
	return nil
}

func roundOf(ctx context.Context, t Turn) (store.Round, error) {
	if id := t.Spec.Message().FollowUp.Round; id != "" {
		return t.Store.GetRound(ctx, id)
	}
	return t.Store.LastRound(ctx, t.Memory.ID)
}

// isNews reports whether the agent lacks a round's results. They are not part of the message that begins their turn,
// so they outlast a stop, a spent budget, an interruption and an !undo of that turn.
func isNews(ctx context.Context, t Turn, round store.Round, atWork bool) (bool, error) {
	if round.Seq <= t.Memory.FreshSeq {
		return false, nil
	}
	// The summary gets them even if an earlier turn has, since the agent's memory may be lost at any point.
	if atWork || t.Spec.Message().FollowUp.Round != "" {
		return true, nil
	}
	last, err := t.Store.EffectiveTurns(ctx, t.Memory.ID, 1)
	if err != nil || len(last) == 0 {
		return false, err
	}
	asked, told := last[0].FirstSeq >= round.Seq, last[0].FirstSeq > round.EndedSeq
	return asked && !told, nil
}

func describeChildren(ctx context.Context, t Turn, round store.Round, atWork bool) (all []prompt.Child, _ error) {
	rows, err := t.Store.ChildrenOfRound(ctx, round.TurnID)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		child := prompt.Child{Name: row.Name, State: string(row.State)}
		if !atWork {
			child.Result = t.Masker.Mask(row.Result)
		}
		if row.ConversationID != "" {
			child.Branch = row.ConversationID.Branch()
			if child.Pulls, err = pullsOf(ctx, t, row.ConversationID); err != nil {
				return nil, err
			}
		}
		all = append(all, child)
	}
	return all, nil
}

// pullsOf is Parley's own record, and so holds whatever the child has said.
func pullsOf(ctx context.Context, t Turn, child chat.ConversationID) (names []string, _ error) {
	ties, err := t.Store.ShownPulls(ctx, child)
	for _, tie := range ties {
		names = append(names, fmt.Sprintf("%s#%d", repolist.Name(tie.URL), tie.Number))
	}
	return names, err
}
