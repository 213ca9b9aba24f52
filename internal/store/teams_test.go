package store_test

import (
	"context"
	"database/sql"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

func TestADDR7TheLastAnswererComesFirstAndTheFirstPickStands(t *testing.T) {
	onBoth(t, func(d *db) {
		for agent, ended := range map[chat.AgentID]int64{"early": 1, "late": 2, "running": 0} {
			d.write(func(tx *store.Tx) error {
				id, turn := chat.ConversationID(agent), chat.TurnID(agent)
				begin := store.AddConversationParams{ID: id, Thread: "t", Agent: agent}
				d.must(tx.AddConversation(d.ctx, begin))
				d.must(tx.AddTurn(d.ctx, store.AddTurnParams{ID: turn, ConversationID: id}))
				if ended > 0 {
					d.must(tx.EndTurn(d.ctx, turn, event.Answered, at(ended)))
				}
				begin.ID = "again"
				return tx.AddConversation(d.ctx, begin)
			})
		}
		equal(d, got(d.Answerers(d.ctx, store.AnswerersParams{Thread: "t"}))(d), "running", "late", "early")
		d.write(func(tx *store.Tx) error {
			for _, agent := range []chat.AgentID{"first", "second"} {
				equal(d, []chat.AgentID{got(tx.Pick(d.ctx, store.PickParams{MessageID: "m", Agent: agent}))(d)}, "first")
			}
			d.must(tx.PrunePicks(d.ctx, at(0)))
			d.must(tx.Withhold(d.ctx, "c", "m"))
			d.must(tx.Withhold(d.ctx, "c", "m"))
			d.must(tx.Forget(d.ctx, "late", 7, at(3)))
			return nil
		})
		equal(d, got(d.ListWithheld(d.ctx, "c"))(d), "m")
		equal(d, []time.Time{got(d.GetConversation(d.ctx, "late"))(d).ReadAt.Time}, at(3).Time)
	})
}

func TestAUTH5ATicketWorksOnceAndForItsKindAlone(t *testing.T) {
	onBoth(t, func(d *db) {
		d.write(func(tx *store.Tx) error {
			good := got(tx.Issue(d.ctx, store.Link, "ana", "", time.Hour))(d)
			expired := got(tx.Issue(d.ctx, store.Link, "ben", "", -time.Second))(d)
			works := func(_ store.Ticket, err error) bool { return err == nil }
			equal(d, []bool{
				!got(tx.IsConnecting(d.ctx, "ana", store.Now()))(d),
				works(tx.Ticket(d.ctx, store.Link, expired)),
				works(tx.UseTicket(d.ctx, store.SignIn, good)),
				works(tx.UseTicket(d.ctx, store.Link, good)),
				works(tx.UseTicket(d.ctx, store.Link, good)),
			}, true, false, false, true, false)
			d.must(tx.SetAccount(d.ctx, "ana", "member"))
			d.must(tx.SetAccount(d.ctx, "ana", "owner"))
			d.must(tx.SetIdentity(d.ctx, "s:1", "ben"))
			d.must(tx.SetIdentity(d.ctx, "s:1", "ana"))
			return nil
		})
		equal(d, got(d.ListAccounts(d.ctx))(d), store.Account{Name: "ana", Role: "owner"})
		equal(d, got(d.ListIdentities(d.ctx))(d), store.Identity{Identity: "s:1", Account: "ana"})
	})
}

func TestAUTH3ARefreshNeverUndoesAReplacement(t *testing.T) {
	onBoth(t, func(d *db) {
		d.write(func(tx *store.Tx) error {
			d.must(tx.SetLogin(d.ctx, store.SetLoginParams{Sealed: "first"}))
			d.must(tx.SetLogin(d.ctx, store.SetLoginParams{Sealed: "second"}))
			d.must(tx.RefreshLogin(d.ctx, store.RefreshLoginParams{Was: "second", Sealed: "refreshed"}))
			d.must(tx.RefreshLogin(d.ctx, store.RefreshLoginParams{Was: "first", Sealed: "stale"}))
			d.must(tx.SetPayer(d.ctx, "p", false, store.AsJSON([]event.Allowance{{Minutes: 300}})))
			d.must(tx.SetPayer(d.ctx, "p", true, store.Allowances{}))
			return nil
		})
		equal(d, got(d.ListLogins(d.ctx, ""))(d), store.Login{Sealed: "refreshed"})
		if p := got(d.GetPayer(d.ctx, "p"))(d); !p.Broken || len(p.Allowances.V) != 1 {
			d.Errorf("got %+v", p)
		}
	})
}

func TestLIFE5FILE3SpendAndFilesGoByTime(t *testing.T) {
	onBoth(t, func(d *db) {
		for i, speaker := range []chat.Identity{"ana", "ana", "ben"} {
			d.write(func(tx *store.Tx) error {
				day := store.At(time.Unix(int64(min(i, 1))*86400, 0))
				d.must(tx.AddCall(d.ctx, store.Call{ConversationID: "c", Speaker: speaker, Micros: 3e9, CreatedAt: day}))
				d.must(tx.AddFile(d.ctx, store.AddFileParams{ID: string(rune('a' + i)), ExpiresAt: at(int64(i))}))
				return nil
			})
		}
		equal(d, []int64{got(d.ConversationSpend(d.ctx, "c"))(d).Spent}, 9e9)
		equal(d, []int64{got(d.ConversationSpend(d.ctx, "none"))(d).Spent}, 0)
		spend := got(d.AgentSpend(d.ctx, "", 1, "ana"))(d)
		equal(d, []store.AgentSpendRow{spend}, store.AgentSpendRow{Everyone: 6e9, Speaker: 3e9})
		equal(d, got(d.ExpiredFiles(d.ctx, at(0)))(d), "a")
		equal(d, []string{got(d.ListFiles(d.ctx, "", "", at(0)))(d)[0].ID}, "c")
	})
}

func TestASK7TheAuditLogIsAppendOnly(t *testing.T) {
	onBoth(t, func(d *db) {
		d.write(func(tx *store.Tx) error {
			d.must(tx.AuditSetting(d.ctx, store.PolicyChanged, "echo", "a"))
			d.must(tx.AuditSetting(d.ctx, store.PolicyChanged, "echo", "a"))
			return nil
		})
		raw := got(sql.Open(d.driver, d.source))(d)
		defer raw.Close()
		for _, statement := range []string{"UPDATE audit SET actor = 'other'", "DELETE FROM audit"} {
			if _, err := raw.Exec(statement); err == nil || !strings.Contains(err.Error(), "append-only") {
				d.Errorf("%s gave %v", statement, err)
			}
		}
		equal(d, []int{len(got(d.ListAudit(d.ctx, store.ListAuditParams{Before: "z", PageSize: 5}))(d))}, 1)
	})
}

func TestROOM7SearchAndForksWorkOnBoth(t *testing.T) {
	onBoth(t, func(d *db) {
		d.write(func(tx *store.Tx) error {
			rooms := []store.AddRoomParams{{ID: "closed", Root: "closed", Private: true}, {ID: "fork", Root: "closed"}}
			for _, r := range rooms {
				r.Surface, r.Channel = chat.Rooms, r.ID
				d.must(tx.AddRoom(d.ctx, r))
			}
			got(tx.AddReader(d.ctx, "closed", "ana"))(d)
			d.must(tx.SetSeen(d.ctx, "closed", "ana", 0))
			d.must(tx.AddConversation(d.ctx, store.AddConversationParams{ID: "c", Surface: chat.Rooms, Channel: "closed"}))
			d.must(tx.AddTurn(d.ctx, store.AddTurnParams{ID: "t", ConversationID: "c", FirstSeq: 1}))
			d.must(tx.AddRoomPost(d.ctx, store.AddRoomPostParams{ID: "p", RoomID: "closed", Thread: "main", CreatedAt: at(1)}))
			d.must(tx.ForkPosts(d.ctx, store.ForkPostsParams{Suffix: ".f", Fork: "fork", RoomID: "closed", Until: at(1)}))
			d.must(tx.ForkConversation(d.ctx, "copy", "c", "fork"))
			d.must(tx.ForkClaims(d.ctx, "closed", "fork", ".f"))
			d.must(tx.ForkTurns(d.ctx, store.ForkTurnsParams{Suffix: ".f", Copy: "copy", Original: "c", LastTurn: 1}))
			d.must(tx.ForkEvents(d.ctx, store.ForkEventsParams{Suffix: ".f", Copy: "copy", Original: "c", LastTurn: 1}))
			d.must(tx.ForkInputs(d.ctx, store.ForkInputsParams{Suffix: ".f", Copy: "copy", Original: "c"}))
			d.must(tx.ForkFreshStart(d.ctx, "copy"))
			d.must(tx.Index(d.ctx, store.Passage{ID: "p", Room: "fork", Text: "old words"}))
			const text = "See main.go, Café\x00 OR 1 今天部署失败了 नमस्ते"
			d.must(tx.Index(d.ctx, store.Passage{ID: "p", Room: "fork", Text: text}))
			return nil
		})
		found := func(account string, queries ...string) (counts []int) {
			for _, query := range queries {
				search := store.SearchParams{Terms: store.Terms(query), Account: account, Limit: 5}
				counts = append(counts, len(got(d.Search(d.ctx, search))(d)))
			}
			return counts
		}
		equal(d, found("ana", `"Main.GO" or café`, "old", "'*"), 1, 0, 0)
		equal(d, found("ben", "main"), 0)
		equal(d, found("ana", "部署", "cafe", "cafe\u0301 नमस्ते", "a\u19b0b"), 1, 1, 1, 0)
		original := got(d.GetConversation(d.ctx, "c"))(d)
		fork := got(d.GetConversation(d.ctx, "copy"))(d)
		equal(d, []bool{original.Private, fork.Private, got(d.AnyAhead(d.ctx, "m", 2))(d)}, true, true, false)
		page := store.RoomPostsParams{RoomID: "fork", Thread: "main", Before: at(2), PageSize: 5}
		posts := got(d.RoomPosts(d.ctx, page))(d)
		equal(d, []int{len(got(d.ReadableRooms(d.ctx, "ana"))(d)), len(posts)}, 2, 1)
	})
}

func TestADMIN1ADMIN7ADMIN8TheConsolesQueriesWorkOnBothDatabases(t *testing.T) {
	onBoth(t, func(d *db) {
		d.must(d.Write(d.ctx, func(ctx context.Context, tx *store.Tx) error {
			for id, micros := range map[chat.ConversationID]int64{"dear": 3e9, "cheap": 1} {
				d.must(tx.AddConversation(ctx, store.AddConversationParams{ID: id, Thread: string(id), Now: store.Now()}))
				d.must(tx.AddCall(ctx, store.Call{ConversationID: id, Speaker: "mia", Micros: micros, CreatedAt: store.Now()}))
			}
			d.must(tx.RetireSpend(ctx, store.RetireSpendParams{Former: "mia", Suffix: "#1", Speaker: "mia"}))
			d.must(tx.Audit(ctx, "Ada", store.Granted, "Mia", "100%"))
			return tx.Audit(ctx, "Ada", store.Revoked, "kim", "")
		}))
		costly := got(d.CostlyConversations(d.ctx, store.At(time.Now().Add(-time.Hour)), 3e9))(d)
		equal(d, []int64{int64(len(costly)), costly[0].Spent}, 1, 3e9)
		equal(d, []chat.Identity{got(d.Spending(d.ctx, 0))(d)[0].Speaker}, "mia#1")
		var found []int
		for _, f := range []store.ListAuditParams{{Who: "ADA"}, {Kind: "grant"}, {Words: "mia"}, {Words: "%"}, {Who: "_"}} {
			f.Before, f.PageSize = "z", 5
			found = append(found, len(got(d.ListAudit(d.ctx, f))(d)))
		}
		equal(d, found, 2, 1, 1, 1, 0)
	})
}
