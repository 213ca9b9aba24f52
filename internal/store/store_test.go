package store_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/route"
	"parley/internal/store"
	"parley/test/pgtest"
)

func TestMain(m *testing.M) {
	status := m.Run()
	pgtest.Stop()
	os.Exit(status)
}

// db is a store under test. Its helpers end the test on an error.
type db struct {
	*testing.T
	*store.Store
	ctx            context.Context
	driver, source string
	// dir is the data folder.
	dir string
}

func (d *db) open() (*store.Store, error) {
	if d.driver == "pgx" {
		return store.OpenPostgres(d.ctx, d.source, d.dir, 10*time.Second)
	}
	return store.OpenSQLite(d.ctx, d.source)
}

func onBoth(t *testing.T, test func(*db)) { onBothAfter(t, func(*db) {}, test) }

func onBothAfter(t *testing.T, prepare, test func(*db)) {
	onBothClosed(t, func(d *db) {
		prepare(d)
		d.Store = got(d.open())(d)
		defer func() { d.Close() }()
		test(d)
	})
}

// onBothClosed leaves it to the test to open the database.
func onBothClosed(t *testing.T, test func(*db)) {
	for driver, source := range map[string]func(testing.TB) string{
		"sqlite": func(t testing.TB) string { return filepath.Join(t.TempDir(), "parley 100%.db") }, "pgx": pgtest.URL,
	} {
		t.Run(driver, func(t *testing.T) {
			d := &db{T: t, ctx: t.Context(), driver: driver, source: source(t), dir: t.TempDir()}
			if driver == "sqlite" {
				d.dir = filepath.Dir(d.source)
			}
			test(d)
		})
	}
}

func got[T any](v T, err error) func(*db) T {
	return func(d *db) T {
		d.Helper()
		if err != nil {
			d.Fatal(err)
		}
		return v
	}
}

func (d *db) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *db) write(f func(*store.Tx) error) {
	d.Helper()
	d.must(d.Write(d.ctx, func(_ context.Context, tx *store.Tx) error { return f(tx) }))
}

func equal[T comparable](d *db, got []T, want ...T) {
	d.Helper()
	if !slices.Equal(got, want) {
		d.Errorf("got %v, want %v", got, want)
	}
}

func at(seconds int64) store.Time { return store.At(time.Unix(1_800_000_000+seconds, 123_456_000)) }

func (d *db) begin(id chat.ConversationID, seconds int64) {
	d.write(func(tx *store.Tx) error {
		return tx.AddConversation(d.ctx, store.AddConversationParams{
			ID: id, Thread: string(id), App: "app", Private: id == "private", Now: at(seconds),
		})
	})
}

func (d *db) claim(id chat.ConversationID) *store.Claim {
	claim, _, err := d.Claim(d.ctx, id, "node")
	return got(claim, err)(d)
}

func say(ctx context.Context, c *store.Claim, text string) error {
	return c.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		_, err := tx.Append(ctx, "turn", event.Text{Text: text})
		return err
	})
}

func (d *db) texts(id chat.ConversationID) (all []string) {
	for e, err := range d.Events(d.ctx, id, 0) {
		all = append(all, got(e, err)(d).Body.(event.Text).Text)
		if e.Seq != int64(len(all)) {
			d.Fatalf("event %d has the number %d", len(all), e.Seq)
		}
	}
	return all
}

func TestTURN14AnOldOwnerWritesNothing(t *testing.T) {
	onBoth(t, func(d *db) {
		d.begin("c", 0)
		old, current := d.claim("c"), d.claim("c")
		if err := say(d.ctx, old, "stale"); !errors.Is(err, store.ErrFenced) {
			d.Errorf("got %v", err)
		}
		d.must(say(d.ctx, current, "fresh"))
		equal(d, d.texts("c"), "fresh")
	})
}

func TestTURN7TheLogHasNoGapsAndKeepsAnyTextOverARestart(t *testing.T) {
	onBoth(t, func(d *db) {
		d.begin("c", 0)
		claim := d.claim("c")
		grown, stop := d.Watch("c")
		defer stop()
		const awkward = "nul \x00, bad \xff, '); DROP TABLE events; -- $1 🎉"
		var writers sync.WaitGroup
		for range 300 {
			writers.Go(func() {
				if err := say(d.ctx, claim, awkward); err != nil {
					d.Error(err)
				}
			})
		}
		writers.Wait()
		<-grown
		d.Close()
		d.Store = got(d.open())(d)
		equal(d, d.texts("c"), slices.Repeat([]string{strings.ToValidUTF8(awkward, "\ufffd")}, 300)...)
		equal(d, []int64{got(d.LastSeq(d.ctx, "c"))(d)}, 300)
	})
}

func TestTURN3AMessageIsStoredOnceAndRoutedInOrder(t *testing.T) {
	onBoth(t, func(d *db) {
		var added atomic.Int64
		var deliveries sync.WaitGroup
		for i := range int64(10) {
			deliveries.Go(func() {
				d.write(func(tx *store.Tx) error {
					id := chat.MessageID([]string{"later", "earlier"}[i%2])
					n, err := tx.AddMessage(d.ctx, store.AddMessageParams{
						MessageID: id, Lane: "lane", Message: store.AsJSON(chat.Inbound{ID: id}), SentAt: at(-i % 2), ReceivedAt: at(0),
					})
					added.Add(n)
					return err
				})
			})
		}
		deliveries.Wait()
		equal(d, []int64{added.Load()}, 2)
		equal(d, got(d.UndecidedLanes(d.ctx))(d), "lane")
		next := got(d.NextUndecided(d.ctx, "lane"))(d)
		if next.Message.V.ID != "earlier" || !next.SentAt.Equal(at(-1).Time) {
			d.Errorf("got %+v", next)
		}

		d.write(func(tx *store.Tx) error {
			return tx.DecideMessage(d.ctx, store.DecideMessageParams{
				MessageID: "earlier", Reason: route.NotOwnThread, Unseen: true, Message: next.Message,
			})
		})
		equal(d, []bool{got(d.HasUnseen(d.ctx, "lane", at(-2)))(d), got(d.HasUnseen(d.ctx, "lane", at(-1)))(d)}, true, false)
		d.write(func(tx *store.Tx) error {
			d.must(tx.ClaimThread(d.ctx, "lane"))
			d.must(tx.ClaimThread(d.ctx, "lane"))
			d.must(tx.ReopenReplies(d.ctx, "lane"))
			return nil
		})
		next = got(d.NextUndecided(d.ctx, "lane"))(d)
		equal(d, []bool{got(d.IsClaimed(d.ctx, "lane"))(d), next.MessageID == "earlier"}, true, true)

		// What is still to be routed outlives any pruning.
		d.write(func(tx *store.Tx) error {
			d.must(tx.DecideMessage(d.ctx, store.DecideMessageParams{MessageID: "earlier", Reason: route.FromBot}))
			d.must(tx.ClearMessageTexts(d.ctx, at(9)))
			d.must(tx.PruneMessages(d.ctx, at(9)))
			return nil
		})
		earlier := got(d.FindMessages(d.ctx, "earlier"))(d)
		later := got(d.FindMessages(d.ctx, "later"))(d)
		equal(d, []bool{len(earlier) == 0, later[0].Message.Valid}, true, true)
	})
}

func TestTURN4OneTurnRunsAtATime(t *testing.T) {
	onBoth(t, func(d *db) {
		d.begin("c", 0)
		d.write(func(tx *store.Tx) error {
			message := chat.Inbound{ID: "m", SentAt: at(0).Time}
			return tx.AddInput(d.ctx, store.NewInput{Conversation: "c", Request: store.AnswerRequest{}, Message: message})
		})
		input := got(d.GetInput(d.ctx, "c", "m"))(d)
		start := func(id chat.TurnID, seq int64) error {
			return d.Write(d.ctx, func(ctx context.Context, tx *store.Tx) error {
				d.must(tx.SetInput(ctx, input.ID, store.InputTaken, id))
				return tx.AddTurn(ctx, store.AddTurnParams{ID: id, ConversationID: "c", FirstSeq: seq})
			})
		}
		d.must(start("first", 1))
		if start("second", 2) == nil || got(d.GetInput(d.ctx, "c", "m"))(d).TurnID != "first" {
			d.Error("a second turn started, or half did")
		}
		equal(d, got(d.BusyConversations(d.ctx))(d), "c")
		d.write(func(tx *store.Tx) error {
			d.must(tx.SetReachedModel(d.ctx, "first"))
			d.must(tx.EndTurn(d.ctx, "first", event.Retried, at(1)))
			d.must(tx.ReturnInputs(d.ctx, "c", "first"))
			return nil
		})
		equal(d, []int{len(got(d.OpenInputs(d.ctx, "c"))(d)), len(got(d.FindInputs(d.ctx, "m"))(d))}, 1, 1)
		equal(d, got(d.InputsSince(d.ctx, "c", at(0)))(d), "m")
		d.must(start("second", 2))
		if last := got(d.LastTurns(d.ctx, "c", 5))(d); len(last) != 2 || last[0].ID != "second" || !last[1].ReachedModel {
			d.Errorf("got %+v", last)
		}
	})
}

func TestConversationsArePagedWithoutPrivateOnes(t *testing.T) {
	onBoth(t, func(d *db) {
		for id, seconds := range map[chat.ConversationID]int64{"old": -1, "a": 1, "b": 1, "c": 1, "private": 2, "d": 3} {
			d.begin(id, seconds)
		}
		var ids []chat.ConversationID
		query := store.ListConversationsParams{Since: at(0), Before: at(9), PageSize: 2}
		for range 3 {
			for _, row := range got(d.ListConversations(d.ctx, query))(d) {
				ids = append(ids, row.Conversation.ID)
				query.Before, query.BeforeID = row.Conversation.UpdatedAt, row.Conversation.ID
			}
		}
		equal(d, ids, "d", "c", "b", "a")
		equal(d, got(d.RecentThreads(d.ctx, "app", 1))(d), store.RecentThreadsRow{Thread: "d"})
	})
}

func TestSHOW4DeliveriesKeepTheirOrderAndTheirPosts(t *testing.T) {
	onBoth(t, func(d *db) {
		d.write(func(tx *store.Tx) error {
			d.must(tx.AddDelivery(d.ctx, store.AddDeliveryParams{
				ID: "first", Lane: "lane", Kind: store.DeliverAnswer, TurnID: "turn", CreatedAt: at(2),
			}))
			// The clock has stepped back.
			d.must(tx.AddDelivery(d.ctx, store.AddDeliveryParams{ID: "second", Lane: "lane", CreatedAt: at(1)}))
			d.must(tx.SetPost(d.ctx, "first", 1, "b"))
			d.must(tx.SetPost(d.ctx, "first", 0, "deleted"))
			d.must(tx.SetPost(d.ctx, "first", 0, "a"))
			return nil
		})
		next := got(d.NextDelivery(d.ctx, "lane"))(d)
		equal(d, []string{next.ID, got(d.TurnDelivery(d.ctx, "turn"))(d).ID}, "first", "first")
		equal(d, got(d.ListPosts(d.ctx, "first"))(d), "a", "b")
		d.write(func(tx *store.Tx) error {
			d.must(tx.FinishDelivery(d.ctx, "first", "", 0))
			d.must(tx.PruneDeliveries(d.ctx, at(9)))
			return nil
		})
		equal(d, got(d.ListPosts(d.ctx, "first"))(d))
		equal(d, got(d.OwedLanes(d.ctx))(d), "lane")
		equal(d, []int64{got(d.CountOwed(d.ctx, "lane"))(d)}, 1)
	})
}

func TestADDR8RefusalsAndAppsChangeOnlyWhenDue(t *testing.T) {
	onBoth(t, func(d *db) {
		var told, installed []int64
		for i, now := range []int64{0, 599, 600} {
			d.write(func(tx *store.Tx) error {
				n, err := tx.NoteRefusal(d.ctx, store.NoteRefusalParams{Now: at(now), QuietSince: at(now - 600)})
				told = append(told, n)
				d.must(err)
				person := []chat.PersonID{"a", "a", "b"}[i]
				return tx.IdentifyApp(d.ctx, store.IdentifyAppParams{ID: "app", Person: person, Now: at(now)})
			})
			installed = append(installed, got(d.GetApp(d.ctx, "app"))(d).InstalledAt.Unix()-at(0).Unix())
		}
		equal(d, told, 1, 0, 1)
		equal(d, installed, 0, 0, 600)
	})
}

func TestADatabaseThatIsNewerIsRefused(t *testing.T) {
	onBoth(t, func(d *db) {
		d.Close()
		raw := got(sql.Open(d.driver, d.source))(d)
		defer raw.Close()
		got(raw.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)"))(d)
		if _, err := d.open(); err == nil || !strings.Contains(err.Error(), "upgrade Parley") {
			d.Errorf("got %v", err)
		}
	})
}

func TestTURN3WritesThatShareACommitFailAlone(t *testing.T) {
	onBoth(t, func(d *db) {
		var writers sync.WaitGroup
		for i := range 300 {
			writers.Go(func() {
				id, told := chat.ConversationID(fmt.Sprint(i)), false
				defer func() {
					_, absent := d.GetConversation(d.ctx, id)
					if panicked := recover() != nil; panicked != (i%3 == 2) || told != (i%3 == 0) || told != (absent == nil) {
						d.Errorf("write %d: told %v, and reading it gives %v", i, told, absent)
					}
				}()
				err := d.Write(d.ctx, func(ctx context.Context, tx *store.Tx) error {
					tx.After(func() { told = true })
					err := tx.AddConversation(ctx, store.AddConversationParams{ID: id, Thread: string(id), Now: at(0)})
					if i%3 == 2 {
						panic("on purpose")
					}
					if i%3 == 1 {
						return io.EOF
					}
					return err
				})
				if errors.Is(err, io.EOF) != (i%3 == 1) {
					d.Errorf("write %d: %v", i, err)
				}
			})
		}
		writers.Wait()
	})
}
