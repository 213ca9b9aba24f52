package store_test

import (
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"parley/internal/chat"
	"parley/internal/event"
	"parley/internal/store"
)

func TestADDR7TheLastAnswererComesFirstAndTheFirstPickStands(t *testing.T) {
	onBoth(t, func(d *db) {
		for agent, ended := range map[chat.AgentID]int64{"early": 1, "late": 2, "running": 0} {
			d.write(func(tx *store.Tx) error {
				id, turn := chat.ConversationID(agent), chat.TurnID(agent)
				begin := store.AddConversationParams{ID: id, Thread: "t", Agent: agent}
				err := errors.Join(tx.AddConversation(d.ctx, begin), tx.AddTurn(d.ctx, store.AddTurnParams{ID: turn, ConversationID: id}))
				if begin.ID = "again"; ended > 0 {
					err = errors.Join(err, tx.EndTurn(d.ctx, turn, event.Answered, at(ended)))
				}
				return errors.Join(err, tx.AddConversation(d.ctx, begin))
			})
		}
		equal(d, got(d.Answerers(d.ctx, store.AnswerersParams{Thread: "t"}))(d), "running", "late", "early")
		d.write(func(tx *store.Tx) error {
			for _, agent := range []chat.AgentID{"first", "second"} {
				equal(d, []chat.AgentID{got(tx.Pick(d.ctx, store.PickParams{MessageID: "m", Agent: agent}))(d)}, "first")
			}
			return errors.Join(tx.PrunePicks(d.ctx, at(0)), tx.Withhold(d.ctx, "c", "m"), tx.Withhold(d.ctx, "c", "m"), tx.Forget(d.ctx, "late", 7, at(3)))
		})
		equal(d, got(d.ListWithheld(d.ctx, "c"))(d), "m")
		equal(d, []time.Time{got(d.GetConversation(d.ctx, "late"))(d).ReadAt.Time}, at(3).Time)
	})
}

func TestAUTH5ATicketWorksOnceAndForItsKindAlone(t *testing.T) {
	onBoth(t, func(d *db) {
		d.write(func(tx *store.Tx) error {
			good, expired := got(tx.Issue(d.ctx, store.Link, "ana", "", time.Hour))(d), got(tx.Issue(d.ctx, store.Link, "ben", "", -time.Second))(d)
			works := func(_ store.Ticket, err error) bool { return err == nil }
			equal(d, []bool{
				!got(tx.IsConnecting(d.ctx, "ana", store.Now()))(d), works(tx.Ticket(d.ctx, store.Link, expired)), works(tx.Spend(d.ctx, store.SignIn, good)),
				works(tx.Spend(d.ctx, store.Link, good)), works(tx.Spend(d.ctx, store.Link, good)),
			}, true, false, false, true, false)
			return errors.Join(tx.SetAccount(d.ctx, "ana", "member"), tx.SetAccount(d.ctx, "ana", "owner"), tx.SetIdentity(d.ctx, "s:1", "ben"), tx.SetIdentity(d.ctx, "s:1", "ana"))
		})
		equal(d, got(d.ListAccounts(d.ctx))(d), store.Account{Name: "ana", Role: "owner"})
		equal(d, got(d.ListIdentities(d.ctx))(d), store.Identity{Identity: "s:1", Account: "ana"})
	})
}

func TestAUTH3ARefreshNeverUndoesAReplacement(t *testing.T) {
	onBoth(t, func(d *db) {
		d.write(func(tx *store.Tx) error {
			return errors.Join(
				tx.SetLogin(d.ctx, store.SetLoginParams{Sealed: "first"}), tx.SetLogin(d.ctx, store.SetLoginParams{Sealed: "second"}),
				tx.RefreshLogin(d.ctx, store.RefreshLoginParams{Was: "second", Sealed: "refreshed"}), tx.RefreshLogin(d.ctx, store.RefreshLoginParams{Was: "first", Sealed: "stale"}),
				tx.SetPayer(d.ctx, "p", false, store.AsJSON([]event.Allowance{{Minutes: 300}})), tx.SetPayer(d.ctx, "p", true, store.Allowances{}))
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
				return errors.Join(tx.AddCall(d.ctx, store.AddCallParams{ConversationID: "c", Speaker: speaker, Micros: 3e9, CreatedAt: at(int64(i))}),
					tx.AddFile(d.ctx, store.AddFileParams{ID: string(rune('a' + i)), ExpiresAt: at(int64(i))}))
			})
		}
		equal(d, []int64{got(d.ConversationSpend(d.ctx, "c"))(d).Spent, got(d.ConversationSpend(d.ctx, "none"))(d).Spent}, 9e9, 0)
		equal(d, []store.AgentSpendRow{got(d.AgentSpend(d.ctx, "", at(1), "ana"))(d)}, store.AgentSpendRow{Everyone: 6e9, Speaker: 3e9})
		equal(d, got(d.ExpiredFiles(d.ctx, at(0)))(d), "a")
		equal(d, []string{got(d.ListFiles(d.ctx, "", "", at(0)))(d)[0].ID}, "c")
	})
}

func TestASK7TheAuditLogIsAppendOnly(t *testing.T) {
	onBoth(t, func(d *db) {
		d.write(func(tx *store.Tx) error {
			return errors.Join(tx.AuditSetting(d.ctx, store.PolicyChanged, "echo", "a"), tx.AuditSetting(d.ctx, store.PolicyChanged, "echo", "a"))
		})
		raw := got(sql.Open(d.driver, d.source))(d)
		defer raw.Close()
		for _, statement := range []string{"UPDATE audit SET actor = 'other'", "DELETE FROM audit"} {
			if _, err := raw.Exec(statement); err == nil || !strings.Contains(err.Error(), "append-only") {
				d.Errorf("%s gave %v", statement, err)
			}
		}
		equal(d, []int{len(got(d.ListAudit(d.ctx, "z", 5))(d))}, 1)
	})
}
