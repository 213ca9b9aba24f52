package ops

import (
	"context"
	"strings"
	"time"

	"parley/internal/app/preview"
	"parley/internal/domain/chat"
	"parley/internal/store"
)

const (
	// previewTicketFor is enough for a browser to follow a redirect.
	previewTicketFor = time.Minute
	// PreviewFor is the longest that a browser can use a preview before it has to come through the console again.
	PreviewFor = 12 * time.Hour
)

// ErrNoPreview means that a ticket or a pass is unknown, used, expired or for another preview, or that the session in
// which it was given has ended.
var ErrNoPreview = refuse(Unauthorized, "open this preview from its conversation's page in the console")

// Ports lists those that can be previewed. It fails as Visit does.
func (s *Visits) Ports(ctx context.Context, by Caller, id chat.ConversationID, wake bool) ([]int, error) {
	v, err := s.Visit(ctx, by, id, wake)
	if err != nil {
		return nil, err
	}
	defer v.Close()
	ports, err := v.Worker.Box.Ports(ctx)
	if ended := context.Cause(v.Context()); ended != nil {
		return nil, visitRefusal(ended)
	}
	return ports, err
}

// OfferPreview returns a ticket with which a reader's browser can enter one preview, once. session is the token of the
// caller's session in the console, which all that comes of the ticket ends with.
func (s *Visits) OfferPreview(ctx context.Context, by Caller, session string, t preview.Target) (string, error) {
	if _, err := s.Access.readable(ctx, by, t.Conversation); err != nil {
		return "", err
	}
	var ticket string
	err := s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		detail := t.String() + " " + store.TicketID(session)
		ticket, err = tx.Issue(ctx, store.PreviewTicket, by.Account(), detail, previewTicketFor)
		return err
	})
	return ticket, err
}

// EnterPreview spends a ticket, and returns the pass that the browser keeps for that preview.
func (s *Visits) EnterPreview(ctx context.Context, ticket string, t preview.Target) (pass string, _ error) {
	// Anyone can ask, and a read costs less than a write.
	if _, err := s.previewReader(ctx, store.PreviewTicket, ticket, t); err != nil {
		return "", err
	}
	err := s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		spent, err := tx.UseTicket(ctx, store.PreviewTicket, ticket)
		if err != nil {
			return err
		}
		pass, err = tx.Issue(ctx, store.PreviewPass, spent.Holder, spent.Detail, PreviewFor)
		return err
	})
	return pass, orNoPreview(err)
}

// PreviewReader finds whose a pass is, if that person is still signed in and can still read the conversation.
func (s *Visits) PreviewReader(ctx context.Context, pass string, t preview.Target) (Caller, error) {
	return s.previewReader(ctx, store.PreviewPass, pass, t)
}

func (s *Visits) previewReader(
	ctx context.Context, kind store.TicketKind, token string, t preview.Target,
) (Caller, error) {
	found, err := s.Store.Ticket(ctx, kind, token)
	if err != nil {
		return Caller{}, orNoPreview(err)
	}
	sessionID, ok := strings.CutPrefix(found.Detail, t.String()+" ")
	if !ok {
		return Caller{}, ErrNoPreview
	}
	session, err := s.Store.TicketByID(ctx, store.Session, sessionID)
	if err != nil {
		return Caller{}, orNoPreview(err)
	}
	holder, err := s.Accounts.Named(ctx, s.Store.Queries, session.Holder)
	if err != nil {
		return Caller{}, err
	}
	if holder.Name == "" {
		return Caller{}, ErrNoPreview
	}
	by := SignedIn(holder)
	if _, err := s.Access.readable(ctx, by, t.Conversation); err != nil {
		return Caller{}, err
	}
	return by, nil
}

func orNoPreview(err error) error {
	if store.NotFound(err) {
		return ErrNoPreview
	}
	return err
}
