package scenario

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"testing"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
)

// vouched signs in someone whom the provider of team.example vouches for.
// It returns their account's name, or the refusal.
func (w *world) vouched(subject, email string) (name string) {
	provider := account.OIDC{Issuer: "https://id.example", Domain: "team.example"}
	err := w.node.Store.Write(w.Context(), func(ctx context.Context, tx *store.Tx) error {
		session, err := w.node.Accounts.SignInByOIDC(ctx, tx, provider, account.Claims{Subject: subject, Email: email})
		if err != nil {
			return err
		}
		a, err := w.node.Accounts.SignedIn(ctx, tx.Queries, session)
		name = a.Name
		return err
	})
	if err != nil {
		return err.Error()
	}
	return name
}

// roles lists each account with its role.
func (w *world) roles() (list string) {
	all, err := w.node.Ops.People.Users(w.Context(), ops.Local)
	w.must(err)
	for _, a := range all.Users {
		list += fmt.Sprintf("%s:%s ", a.Name, a.Role)
	}
	return list
}

// wantConflict makes a change as the API and the command line do.
func (w *world) wantConflict(c ops.UserChange, cause string) {
	w.Helper()
	_, err := w.node.Ops.People.ChangeUser(w.Context(), ops.Local, c)
	refusal, ok := errors.AsType[*ops.Refusal](err)
	if !ok || refusal.Fault != ops.Conflict {
		w.Fatalf("%+v: got %v", c, err)
	}
	w.wantText(refusal.Say, cause)
}

func TestAUTH5ARemovedPersonStaysOutUntilInvitedAgain(t *testing.T) {
	const removed = "was removed"
	scenario(t, func(w *world) {
		boss := w.visitor("boss", account.Admin)
		w.same(w.vouched("1", "mia@team.example"), "mia")
		boss.do("/people/remove", "name", "mia")
		w.restart()
		w.wantText(w.vouched("1", "mia@team.example"), removed)
		w.wantText(w.vouched("1", "renamed@team.example"), removed)
		w.wantText(w.vouched("2", "Mia@team.example"), removed)

		// Another person gets the name, which does not let her in.
		boss.do("/people/invite", "name", "mia", "role", "admin")
		w.wantText(w.vouched("1", "mia@team.example"), removed)
		boss.do("/people/invite", "name", "mia.k", "role", "viewer", "identity", "mia@team.example")
		w.same(w.vouched("1", "mia@team.example"), "mia.k")

		// Neither of these ever used single sign-on.
		boss.do("/people/invite", "name", "kim", "role", "member", "identity", "k@team.example")
		boss.do("/people/invite", "name", "Lee", "role", "member")
		boss.do("/people/remove", "name", "kim")
		boss.do("/people/remove", "name", "Lee")
		w.wantText(w.vouched("3", "k@team.example"), removed)
		w.wantText(w.vouched("4", "lee@team.example"), removed)

		// Cy is taken out of the configuration.
		w.same(w.vouched("5", "cy@team.example"), "cy")
		w.users = nil
		w.reload()
		w.wantText(w.vouched("5", "cy@team.example"), removed)
		boss.do("/people/invite", "name", "cy", "role", "member")
		w.wantText(w.vouched("5", "cy@team.example"), removed)

		w.same(w.vouched("6", "new@team.example"), "new")
	}, func(w *world) {
		email := []chat.Identity{"email:cy@team.example"}
		w.users = []account.Account{{Name: "cy", Role: account.Member, Identities: email, Configured: true}}
	})
}

func TestAUTH5AnIdentityInUseMovesOnlyAfterItIsUnlinked(t *testing.T) {
	scenario(t, func(w *world) {
		boss := w.visitor("boss", account.Admin)
		boss.do("/people/invite", "name", "kim", "role", "member", "identity", "kim@team.example")
		boss.do("/people", "name", "kim", "identity", "slack:U0KIM")
		w.same(w.vouched("1", "mia@team.example"), "mia")

		boss.refused("kim has email:kim@team.example already",
			"/people/invite", "name", "eve", "role", "admin", "identity", "Kim@team.example")
		boss.refused("mia has email:mia@team.example already",
			"/people/invite", "name", "eve", "role", "admin", "identity", "mia@team.example")
		boss.refused("kim has slack:U0KIM already", "/people", "name", "mia", "identity", "slack:U0KIM")
		w.wantConflict(ops.UserChange{Name: "eve", Link: []chat.Identity{"email:KIM@team.example"}}, "kim has")
		w.wantAbsent(w.roles(), "eve")
		w.same(w.vouched("2", "kim@team.example"), "kim")

		boss.refused("mia does not have", "/people", "name", "mia", "unlink", "slack:U0KIM")
		boss.do("/people", "name", "kim", "unlink", "slack:U0KIM")
		boss.do("/people", "name", "mia", "identity", "slack:U0KIM")
		holder, err := w.node.Accounts.Of(w.Context(), w.node.Store.Queries, "slack:U0KIM")
		w.must(err)
		w.same(holder.Name, "mia")
	})
}

// formVersion reads what a page's last such form says that it showed.
func (v visitor) formVersion(path, action string) string {
	v.w.Helper()
	const was = `<input type="hidden" name="was" value="(\w+)"`
	pattern := regexp.MustCompile(`action="` + action + `"[^>]*>(?:<input[^>]*>)*?` + was)
	all := pattern.FindAllStringSubmatch(v.get(path), -1)
	if len(all) == 0 {
		v.w.Fatalf("%s has no form that says what it showed", path)
	}
	return all[len(all)-1][1]
}

func TestAUTH5AStalePeoplePageUndoesNothing(t *testing.T) {
	scenario(t, func(w *world) {
		boss := w.visitor("boss", account.Admin)
		w.visitor("zed", account.Admin)
		stale := []string{"name", "zed", "role", "admin", "was", boss.formVersion("/people", "/people")}
		boss.do("/people", "name", "zed", "role", "viewer", "was", "admin")
		boss.refused("is viewer, not admin", "/people", stale...)
		w.wantText(w.roles(), "zed:viewer")

		boss.do("/people/remove", "name", "zed")
		boss.refused("has been removed", "/people", stale...)
		boss.refused("has been removed", "/people", "name", "zed", "role", "admin")
		boss.refused("No account is named", "/people/invite", "name", "zed")
		w.wantConflict(ops.UserChange{Name: "zed", Role: account.Admin, Was: account.Admin}, "has been removed")
		w.wantAbsent(w.roles(), "zed")
	})
}

func TestROOM1AStaleSettingsPageUndoesNothing(t *testing.T) {
	const changed = "have changed since this page was opened"
	scenario(t, func(w *world) {
		boss := w.visitor("boss", account.Admin)
		settings := boss.channel("money") + "/settings"
		was := boss.formVersion(settings, settings)
		boss.do(settings, "name", "money", "intent", "Be brief.", "was", was)
		boss.refused(changed, settings, "name", "cash", "was", was)
		w.wantText(boss.get(settings), "Be brief.")
		boss.do(settings, "name", "cash", "was", boss.formVersion(settings, settings))

		channel := []string{"surface", "slack", "channel", general, "roster", "echo", "was"}
		none := boss.formVersion("/channels", "/channels")
		boss.do("/channels", append(channel, none)...)
		boss.refused(changed, "/channels", append(channel, none)...)
		stored, err := w.node.Store.RoomAt(w.Context(), "slack", general)
		w.must(err)
		w.wantText(boss.get("/channels"), ops.SettingsVersion(stored))
		boss.do("/channels", "surface", "slack", "channel", general, "remove", "true")
		boss.refused(changed, "/channels", append(channel, ops.SettingsVersion(stored))...)
	})
}

func TestAUTH5NamesMustDifferByMoreThanCase(t *testing.T) {
	scenario(t, func(w *world) {
		boss := w.visitor("boss", account.Admin)
		w.visitor("mia", account.Member)
		boss.refused("an account named mia already", "/people/invite", "name", "Mia", "role", "member")
		boss.refused("has that name already", "/people/invite", "name", "mia", "role", "admin")
		w.wantConflict(ops.UserChange{Name: "ＭＩＡ"}, "an account named mia already")
		w.visitor("Élan", account.Member)
		w.same(w.vouched("1", "élan@team.example"), "élan2")

		// Storage format 9 let such names in, and each stays an account of its own.
		w.must(w.node.Store.Write(w.Context(), func(ctx context.Context, tx *store.Tx) error {
			return tx.SetAccount(ctx, "Mia", "viewer")
		}))
		w.wantText(w.visitor("Mia", account.Operator).get("/threads"), "<b>Mia</b><small>operator")
		w.wantText(w.roles(), "Mia:operator", "mia:member")
		boss.do("/people/remove", "name", "Mia")
		w.wantText(w.roles(), "mia:member")
		w.wantAbsent(w.roles(), "Mia")
	})
}
