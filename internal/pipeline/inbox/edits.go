package inbox

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/route"
	"parley/internal/pipeline/command"
	"parley/internal/store"
	"parley/internal/surface"
)

// laneOf puts a change in line behind its post, whose thread a surface may not have told.
func laneOf(ctx context.Context, tx *store.Tx, app surface.App, m chat.Inbound) (string, error) {
	if m.Of != "" {
		post, err := tx.GetMessage(ctx, app.ID, m.Thread.Channel, m.Of)
		if !store.NotFound(err) {
			return post.Lane, err
		}
	}
	return store.Lane(app.ID, m.Thread), nil
}

// decideEdit is decide for an edit.
func (r *routing) decideEdit(ctx context.Context) (route.Reason, effect, error) {
	if r.m.Sender.Bot {
		return route.EditByBot, nil, nil
	}
	if r.m.Leaked {
		then, err := r.leaked(ctx)
		return route.EditLeaked, then, err
	}
	if err := r.readApps(ctx, &route.Facts{}); err != nil {
		return "", nil, err
	}
	post, conversation, err := r.editedPost(ctx)
	if err != nil {
		return "", nil, err
	}
	reason := route.Edit(r.m, r.self, post)
	switch reason {
	case route.EditStandsIn, route.EditAddsMention:
		return reason, r.routeAsPost, nil
	case route.EditPassed:
		return r.passEdit(ctx, conversation)
	case route.EditAfterTurn:
		return reason, r.dropRemovedFiles, nil
	default:
		return reason, nil, nil
	}
}

// editedPost gathers what is known of an edit's post, and names the conversation that took it, if any did.
func (r *routing) editedPost(ctx context.Context) (post route.EditedPost, _ chat.ConversationID, _ error) {
	row, err := r.store.GetMessage(ctx, r.row.App, r.row.Channel, r.m.Of)
	if err != nil && !store.NotFound(err) {
		return post, "", err
	}
	post.Reason, post.SentAt = row.Reason, row.SentAt.Time
	post.Stale = r.isStale()
	_, post.NowCommand = command.Parse(r.m)

	changes, err := r.store.ChangesOf(ctx, r.row.App, r.row.Channel, r.m.Of)
	if err != nil {
		return post, "", err
	}
	post.Outdated = slices.ContainsFunc(changes, isDeletion) || slices.ContainsFunc(changes, r.isNewerEdit)

	input, err := r.store.MessageInput(ctx, r.row.App, r.row.Channel, r.m.Of)
	if store.NotFound(err) {
		return post, "", nil
	}
	if err != nil {
		return post, "", err
	}
	post.Author = input.Message.V.Sender.ID
	post.Open, err = awaitsAnswer(ctx, r.store.Queries, input)
	return post, input.ConversationID, err
}

func isDeletion(change store.Message) bool { return change.Kind == chat.Deletion }

// isNewerEdit reports whether another edit has overtaken this one. One that came too late leaves this one its chance.
func (r *routing) isNewerEdit(other store.Message) bool {
	dealtWith := other.Reason != route.Undecided && other.Reason != route.EditTooLate
	return other.Kind == chat.Edited && dealtWith && other.SentAt.After(r.row.SentAt.Time)
}

// awaitsAnswer reports whether an input is a message whose turn is waiting or running.
func awaitsAnswer(ctx context.Context, q *store.Queries, input store.Input) (bool, error) {
	if input.Kind != store.InputMessage || input.TurnID == "" {
		return input.Kind == store.InputMessage && input.IsOpen(), nil
	}
	turn, err := q.GetTurn(ctx, input.TurnID)
	return turn.Ending == "" || turn.Ending == event.Retried, err
}

// routeAsPost has the post routed as the edit left it. It keeps the post's own key, so that no further edit, delivery
// or catch-up can have it answered again.
func (r *routing) routeAsPost(ctx context.Context, tx *store.Tx) error {
	post := r.m.EditedPost()
	if err := r.inbox.Add(ctx, tx, r.app, post); err != nil {
		return err
	}
	return tx.ReopenPost(ctx, store.ReopenPostParams{
		App: r.row.App, Channel: r.row.Channel, MessageID: post.ID,
		Message: store.AsJSON(post), ReceivedAt: r.row.ReceivedAt,
	})
}

// passEdit gives an edit to the conversation, which alone knows whether the message's turn can still take it.
func (r *routing) passEdit(ctx context.Context, to chat.ConversationID) (route.Reason, effect, error) {
	if refused, _, err := r.checkSender(ctx, command.Call{}); refused != "" || err != nil {
		return route.EditOfRefused, nil, err
	}
	edit := r.m
	r.m = edit.EditedPost()
	vanished, err := r.complete(ctx)
	r.m = edit.WithContentOf(r.m)
	if vanished || err != nil {
		return route.EditOutdated, nil, err
	}
	if _, err := r.inbox.locate(ctx, r.app, &r.m); err != nil {
		return "", nil, err
	}
	return route.EditPassed, func(ctx context.Context, tx *store.Tx) error {
		return r.inbox.Submit(ctx, tx, store.NewInput{
			Conversation: to, Request: store.EditRequest{}, Message: r.m, Reason: route.EditPassed,
		})
	}, nil
}

// dropDeleted takes a deleted post's content out of the inbox. Its conversation then withdraws it, or stops its turn.
func (r *routing) dropDeleted(ctx context.Context, tx *store.Tx) error {
	if err := tx.ClearMessageText(ctx, r.row.App, r.row.Channel, r.m.Of); err != nil {
		return err
	}
	input, err := tx.MessageInput(ctx, r.row.App, r.row.Channel, r.m.Of)
	if store.NotFound(err) {
		return nil
	}
	if err != nil || input.Kind != store.InputMessage {
		return err
	}
	if err := expireFiles(ctx, tx, input, nil); err != nil {
		return err
	}
	empty := input.Message.V.WithContentOf(chat.Inbound{})
	empty.About = ""
	if err := tx.MarkInputDeleted(ctx, input.ID, store.AsJSON(empty), store.Now()); err != nil {
		return err
	}
	if err := tx.SetUnsearchable(ctx, input.TurnID); err != nil {
		return err
	}
	if err := tx.ClearTitle(ctx, input.ConversationID); err != nil {
		return err
	}
	awaits, err := awaitsAnswer(ctx, tx.Queries, input)
	if awaits {
		r.inbox.Conversations.NotifyAfter(tx, string(input.ConversationID))
	}
	return err
}

// wasDeleted reports whether a post's deletion is stored already.
func (r *routing) wasDeleted(ctx context.Context) (bool, error) {
	changes, err := r.store.ChangesOf(ctx, r.row.App, r.row.Channel, r.row.MessageID)
	return slices.ContainsFunc(changes, isDeletion), err
}

// dropRemovedFiles stops showing the files that an edit has taken out of an answered post.
func (r *routing) dropRemovedFiles(ctx context.Context, tx *store.Tx) error {
	input, err := tx.MessageInput(ctx, r.row.App, r.row.Channel, r.m.Of)
	if store.NotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return expireFiles(ctx, tx, input, r.m.Files)
}

// expireFiles gives up the copies of an input's files, except those that are left. It goes by name, since a file's
// address may change by itself.
func expireFiles(ctx context.Context, tx *store.Tx, input store.Input, left []chat.File) error {
	for _, f := range input.Message.V.Files {
		if slices.ContainsFunc(left, func(other chat.File) bool { return other.Name == f.Name }) {
			continue
		}
		if err := tx.ExpireFile(ctx, input.ConversationID, store.Text(f.Ref), store.Now()); err != nil {
			return err
		}
	}
	return nil
}
