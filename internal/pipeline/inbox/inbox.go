// Package inbox takes in what surfaces receive. A message is stored in one transaction and
// acknowledged; the slow look-ups that decide its fate come after, in order within each thread.
package inbox

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/lib/live"
	"parley/internal/lib/panics"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/deliver"
	"parley/internal/pipeline/files"
	"parley/internal/pipeline/pulls"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/surface"
)

const (
	// keepFor is how long a message's key and reason are kept. Surfaces redeliver for up to three days.
	keepFor = 7 * 24 * time.Hour
	// staleAfter is the age at which a late message is asked for again instead of answered.
	staleAfter = time.Hour
)

// Options are what the inbox needs.
type Options struct {
	Store  *store.Store
	Agents *live.Value[agent.Set]
	Member *cluster.Member
	Apps   *live.Value[surface.Apps]
	// Conversations is woken, by id, for each input.
	Conversations *cluster.Lanes
	Outbox        *deliver.Outbox
	Commands      *command.Service
	Asks          *ask.Service
	Accounts      account.Registry
	Logins        *login.Manager
	Files         *files.Manager
	Pulls         *pulls.Service
	// React takes what happens on a surface to the triggers.
	React func(context.Context, surface.App, chat.Occurrence) error
	// Elect asks a cheap model.
	Elect  func(context.Context, Election) (string, error)
	Masker *secret.Masker
	Log    *slog.Logger
}

// Inbox routes stored messages. Its lanes are threads.
type Inbox struct {
	Lanes *cluster.Lanes
	Options
	// listeners holds each app's *listener while it runs.
	listeners sync.Map
	// electionLimits holds each channel's *rate.Limiter.
	electionLimits sync.Map
	// electing lets the apps that each have a copy of a post share one election.
	electing singleflight.Group
}

// New returns an inbox that routes nothing until its Lanes run.
func New(o Options) *Inbox {
	in := &Inbox{Options: o}
	in.Lanes = cluster.NewLanes("inbox", in, o.Log)
	return in
}

// receive stores the messages that the app has not had before, in one transaction.
func (in *Inbox) receive(ctx context.Context, app surface.App, messages ...chat.Inbound) error {
	for i := range messages {
		if err := in.RemoveKeys(ctx, &messages[i]); err != nil {
			return err
		}
	}
	if !in.Store.Shared() {
		ctx = store.Urgent(ctx)
	}
	return in.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, m := range messages {
			if err := in.Add(ctx, tx, app, m); err != nil {
				return fmt.Errorf("store message %s: %w", m.ID, err)
			}
		}
		return nil
	})
}

// Add stores a message that has been screened, unless the app has had it before.
func (in *Inbox) Add(ctx context.Context, tx *store.Tx, app surface.App, m chat.Inbound) error {
	lane, err := laneOf(ctx, tx, app, m)
	if err != nil {
		return err
	}
	added, err := tx.AddMessage(ctx, store.AddMessageParams{
		App: app.ID, Channel: m.Thread.Channel, MessageID: m.ID, Agent: app.Agent, Lane: lane,
		Message: store.AsJSON(m), SentAt: store.At(m.SentAt), ReceivedAt: store.Now(), Kind: m.Kind, Post: m.Of,
		Origin: store.AsJSON(origin(m)),
	})
	if err != nil {
		return err
	}
	if added > 0 {
		if err := recordSharing(ctx, tx, app, m); err != nil {
			return err
		}
		in.Lanes.NotifyAfter(tx, lane)
	}
	if m.Leaked {
		return tx.Withhold(ctx, m.Thread.Channel, cmp.Or(m.Of, m.ID))
	}
	return in.Files.SealAddresses(ctx, tx, m)
}

// origin is what stays of a message once its text is dropped: enough to tell how it came, and who may know what became
// of it.
func origin(m chat.Inbound) chat.Inbound {
	return chat.Inbound{
		Address: chat.Address{Thread: m.Thread}, Sender: chat.Person{ID: m.Sender.ID}, Direct: m.Direct,
		Place: chat.Place{Private: m.Place.Private}, Late: m.Late,
	}
}

// Sink takes an app's clicks and forms.
func (in *Inbox) Sink(app surface.App) surface.Sink { return &listener{inbox: in, app: app} }

// Submit puts a message in a conversation's inbox, once, and wakes the conversation.
func (in *Inbox) Submit(ctx context.Context, tx *store.Tx, input store.NewInput) error {
	input.Message.Text = in.Masker.MaskInput(input.Message.Text)
	if err := tx.AddInput(ctx, input); err != nil {
		return fmt.Errorf("add input: %w", err)
	}
	in.Conversations.NotifyAfter(tx, string(input.Conversation))
	// Its page shows a message that waits.
	in.Store.NotifyWatchers(tx, input.Conversation)
	return nil
}

// Prune drops what has been kept for long enough.
func (in *Inbox) Prune(ctx context.Context) error {
	if err := in.Files.SealPlainAddresses(ctx); err != nil {
		return fmt.Errorf("seal download addresses: %w", err)
	}
	now := time.Now()
	return in.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.ClearMessageTexts(ctx, store.At(now.Add(-staleAfter))); err != nil {
			return err
		}
		if err := tx.PruneTickets(ctx, store.At(now)); err != nil {
			return err
		}
		if err := tx.PruneOccurred(ctx, store.At(now)); err != nil {
			return err
		}
		old := store.At(now.Add(-keepFor))
		if err := tx.PruneDeliveries(ctx, old); err != nil {
			return err
		}
		if err := tx.PrunePicks(ctx, old); err != nil {
			return err
		}
		return tx.PruneMessages(ctx, old)
	})
}

// Pending implements cluster.Work.
func (in *Inbox) Pending(ctx context.Context) ([]string, error) { return in.Store.UndecidedLanes(ctx) }

// Do implements cluster.Work. It routes a thread's stored messages, oldest first.
func (in *Inbox) Do(ctx context.Context, lane string, newer <-chan struct{}) error {
	for ctx.Err() == nil {
		row, err := in.Store.NextUndecided(ctx, lane)
		if store.NotFound(err) {
			return nil
		}
		if err != nil {
			return err
		}
		if mine, err := in.routesHere(ctx, row.App); !mine {
			return err
		}
		err = panics.Catch(func() error { return in.route(ctx, row, newer) })
		if panics.Is(err) {
			in.Log.Error("a message is given up", "app", row.App, "message", row.MessageID, "err", err)
			err = in.giveUp(ctx, row)
		}
		if err != nil {
			return fmt.Errorf("route message %s: %w", row.MessageID, err)
		}
	}
	return nil
}

// giveUp decides a message that caused a panic, which would otherwise hold up its thread for ever.
// Nothing is posted, since it is not known whether the message was for the agent.
func (in *Inbox) giveUp(ctx context.Context, row store.Message) error {
	return in.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.DecideMessage(ctx, store.DecideMessageParams{
			App: row.App, Channel: row.Channel, MessageID: row.MessageID, Reason: route.Broken,
		})
	})
}

// routesHere reports whether an app's messages are for this node. Any node routes for an app that no node has.
func (in *Inbox) routesHere(ctx context.Context, app chat.AppID) (bool, error) {
	duty := cluster.App(app)
	if in.Member.Assignment(duty) != nil {
		return true, nil
	}
	if in.Apps.Get()[app].Surface != nil {
		return false, nil
	}
	assignments, err := in.Store.ListAssignments(ctx)
	if err != nil {
		return false, err
	}
	return !slices.ContainsFunc(assignments, func(a store.Assignment) bool { return a.Name == duty }), nil
}
