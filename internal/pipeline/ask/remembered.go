package ask

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/readers"
	"parley/internal/people/account"
	"parley/internal/store"
)

// MaxRemembered is how many approvals one conversation remembers.
const MaxRemembered = 50

// remember keeps what an actor has allowed for the thread. It takes the place of an earlier approval of the same.
func (s *Service) remember(ctx context.Context, tx *store.Tx, row store.Ask, by Actor) error {
	cover := *row.Asked.V.Cover
	earlier, err := tx.RememberedApprovals(ctx, row.ConversationID)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(earlier, hasCover(cover)); i >= 0 {
		if err := s.revoke(ctx, tx, earlier[i], by.Audited()); err != nil {
			return err
		}
	}
	asker, err := tx.GetConversation(ctx, row.ConversationID)
	if err != nil {
		return err
	}
	err = tx.AddRememberedApproval(ctx, store.AddRememberedApprovalParams{
		ID: row.ID, ConversationID: asker.Root(), Cover: store.AsJSON(cover),
		Approver: store.Text(by.Name), Identity: by.Identities[0], CreatedAt: store.Now(),
	})
	if err != nil {
		return err
	}
	s.Store.NotifyWatchers(tx, store.Remembered)
	return audit(ctx, tx, by.Audited(), store.Allowed, row.ID, cover, row.ConversationID)
}

func hasCover(cover event.Cover) func(store.RememberedApproval) bool {
	return func(r store.RememberedApproval) bool { return reflect.DeepEqual(r.Cover.V, cover) }
}

// checkRoom refuses to remember more than the limit. It comes before anything is written, so the call keeps waiting.
func checkRoom(ctx context.Context, q *store.Queries, row store.Ask) error {
	all, err := q.RememberedApprovals(ctx, row.ConversationID)
	if err != nil || len(all) < MaxRemembered || slices.ContainsFunc(all, hasCover(*row.Asked.V.Cover)) {
		return err
	}
	return Refusal(fmt.Sprintf("A thread remembers up to %d approvals. Send !allowed, and !revoke one first. "+
		"This one keeps waiting.", MaxRemembered))
}

// audit names the approval by its id, since the log holds no command, host or argument. It names no tool of a private
// conversation.
func audit(
	ctx context.Context, tx *store.Tx, actor string, action store.AuditAction,
	id string, cover event.Cover, in chat.ConversationID,
) error {
	c, err := tx.GetConversation(ctx, in)
	if err != nil {
		return err
	}
	what := cover.Tool
	if cover.Host != "" {
		what = "a host"
	} else if c.Private {
		what = "a tool"
	}
	return tx.Audit(ctx, actor, action, id, fmt.Sprintf("%s, in conversation %s", what, in))
}

// Remembered is an approval that a conversation remembers.
type Remembered struct {
	store.RememberedApproval
	// noOperator is true while its approver is no operator.
	noOperator bool
}

// WhyLapsed says why the approval allows nothing in a thread with these readers, or is "" if it holds.
func (r Remembered) WhyLapsed(now readers.Scope) string {
	switch {
	case r.noOperator:
		return r.Approver + " is no longer an operator"
	case now > r.Cover.V.Readers:
		return "more people can read the thread than when it was allowed"
	}
	return ""
}

// ReadersOf is who can read a conversation's thread, going by its newest message.
func ReadersOf(c store.Conversation, m chat.Inbound) readers.Scope {
	direct := c.Surface != chat.API && m.Direct
	return readers.Place{Direct: direct, OpenToTeam: !c.Private, HasOutsiders: m.Public}.Scope()
}

// Remembered lists what has been allowed for a conversation, oldest first.
func (s *Service) Remembered(ctx context.Context, q *store.Queries, id chat.ConversationID) ([]Remembered, error) {
	rows, err := q.RememberedApprovals(ctx, id)
	if err != nil {
		return nil, err
	}
	var all []Remembered
	lapsed := map[chat.Identity]bool{}
	for _, row := range rows {
		if _, known := lapsed[row.Identity]; !known {
			on, person := row.Identity.Split()
			approver, err := s.Actor(ctx, q, chat.Person{ID: person}, on, "")
			if err != nil {
				return nil, err
			}
			lapsed[row.Identity] = !approver.Role.AtLeast(account.Operator)
		}
		all = append(all, Remembered{RememberedApproval: row, noOperator: lapsed[row.Identity]})
	}
	return all, nil
}

// ErrRevoked means that an approval is no longer remembered.
const ErrRevoked Refusal = "Nothing with that id is allowed here."

// Use records that a speaker's turn in a conversation relies on an approval. The error may be ErrRevoked.
func Use(ctx context.Context, tx *store.Tx, r store.RememberedApproval, in chat.ConversationID, speaker string) error {
	found, err := tx.CountRememberedUse(ctx, r.ID, store.Now())
	if err != nil {
		return err
	}
	if found == 0 {
		return ErrRevoked
	}
	return audit(ctx, tx, speaker, store.Used, r.ID, r.Cover.V, in)
}

// Revoke ends one of a conversation's remembered approvals. The error may be ErrRevoked.
func (s *Service) Revoke(ctx context.Context, tx *store.Tx, in chat.ConversationID, id, actor string) error {
	all, err := tx.RememberedApprovals(ctx, in)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(r store.RememberedApproval) bool { return r.ID == id })
	if i < 0 {
		return ErrRevoked
	}
	return s.revoke(ctx, tx, all[i], actor)
}

// RevokeAll ends a conversation's remembered approvals, and counts them.
func (s *Service) RevokeAll(ctx context.Context, tx *store.Tx, in chat.ConversationID, actor string) (int, error) {
	all, err := tx.RememberedApprovals(ctx, in)
	if err != nil {
		return 0, err
	}
	for _, r := range all {
		if err := s.revoke(ctx, tx, r, actor); err != nil {
			return 0, err
		}
	}
	return len(all), nil
}

func (s *Service) revoke(ctx context.Context, tx *store.Tx, r store.RememberedApproval, actor string) error {
	deleted, err := tx.DeleteRememberedApproval(ctx, r.ID)
	if err != nil || deleted == 0 {
		return err
	}
	s.Store.NotifyWatchers(tx, store.Remembered)
	return audit(ctx, tx, actor, store.Disallowed, r.ID, r.Cover.V, r.ConversationID)
}

// OpenHostOffers lists the refused hosts that an operator can still allow, newest first.
func OpenHostOffers(ctx context.Context, q *store.Queries, in chat.ConversationID) ([]store.Ask, error) {
	all, err := q.HostOffers(ctx, in)
	isOver := func(row store.Ask) bool { return row.Outcome.Valid || !time.Now().Before(row.DeadlineAt.Time) }
	return slices.DeleteFunc(all, isOver), err
}
