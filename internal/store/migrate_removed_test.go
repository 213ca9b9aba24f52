package store_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"

	"parley/internal/lib/live"
	"parley/internal/people/account"
	"parley/internal/store"
)

// removedUnderFormat9 has the rows that format 9 was left with.
//   - mia, Émile and sam2 signed up and were removed. sam is another person.
//   - kim was invited with two addresses and removed. One of them then went to lee.
//   - ana was removed, and invited again with her address.
//   - tok was never removed: only a token of that name was revoked.
const removedUnderFormat9 = `
INSERT INTO accounts (name, role) VALUES ('sam', 'member'), ('lee', 'member'), ('ana', 'member');
INSERT INTO identities (identity, account) VALUES ('email:desk@team.example', 'lee'), ('email:ana@team.example', 'ana');
INSERT INTO audit (id, actor, action, subject, detail, created_at) VALUES
    ('01', 'mia', 'sign_in', 'mia', 'by OIDC', 1),
    ('02', 'boss', 'revocation', 'mia', 'account', 2),
    ('03', 'boss', 'revocation', 'Émile', 'account', 3),
    ('04', 'boss', 'revocation', 'sam2', 'account', 4),
    ('05', 'boss', 'grant', 'kim', 'role member, linked to [slack:U1 email:K.Park@team.example]', 5),
    ('06', 'boss', 'grant', 'kim', 'role as it was, linked to [email:desk@team.example slack:U2]', 6),
    ('07', 'boss', 'revocation', 'kim', 'account', 7),
    ('08', 'boss', 'grant', 'lee', 'role member, linked to [email:desk@team.example]', 8),
    ('09', 'boss', 'revocation', 'ana', 'account', 9),
    ('10', 'boss', 'grant', 'ana', 'role member, linked to [email:ana@team.example]', 10),
    ('11', 'boss', 'revocation', 'tok', 'token', 11);`

func TestAUTH5PeopleRemovedUnderFormat9StayOut(t *testing.T) {
	onBothAfter(t, func(d *db) {
		raw := got(sql.Open(d.driver, d.source))(d)
		defer raw.Close()
		got(got(store.MigratorFor(raw, d.driver))(d).UpTo(d.ctx, 9))(d)
		got(raw.Exec(removedUnderFormat9))(d)
	}, func(d *db) {
		const refused = "was removed"
		for local, want := range map[string]string{
			"mia": refused, "émile": refused, "sam": refused, "k.park": refused,
			"desk": "lee", "ana": "ana", "tok": "tok",
		} {
			if outcome := signInByOIDC(d, local); !strings.Contains(outcome, want) {
				t.Errorf("%s: got %q, want %q", local, outcome, want)
			}
		}
	})
}

// signInByOIDC returns the name of the account that local@team.example lands in, or the refusal.
func signInByOIDC(d *db, local string) (outcome string) {
	accounts := account.Registry{Configured: live.Of([]account.Account{})}
	provider := account.OIDC{Issuer: "https://id.example", Domain: "team.example"}
	person := account.Claims{Subject: local, Email: local + "@team.example"}
	err := d.Write(d.ctx, func(ctx context.Context, tx *store.Tx) error {
		session, err := accounts.SignInByOIDC(ctx, tx, provider, person)
		if err != nil {
			return err
		}
		a, err := accounts.SignedIn(ctx, tx.Queries, session)
		outcome = a.Name
		return err
	})
	if problem, ok := errors.AsType[account.Problem](err); ok {
		return problem.Error()
	}
	return got(outcome, err)(d)
}

// mia was removed on day 2, and another mia has spent since.
const spentUnderFormat9 = `
INSERT INTO audit (id, actor, action, subject, detail, created_at) VALUES
    ('01', 'boss', 'revocation', 'mia', 'account', 172800000005);
INSERT INTO spend (day, agent, speaker, calls, tokens, micros) VALUES
    (1, 'echo', 'api:user:mia', 1, 1, 1), (2, 'echo', 'room:user:mia', 1, 1, 1), (2, 'echo', 'room:user:sam', 1, 1, 1),
    (3, 'echo', 'room:user:mia', 1, 1, 1);`

func TestADMIN7SpendOfPeopleRemovedBeforeTheUpgradeStaysTheirs(t *testing.T) {
	onBothAfter(t, func(d *db) {
		raw := got(sql.Open(d.driver, d.source))(d)
		defer raw.Close()
		got(got(store.MigratorFor(raw, d.driver))(d).UpTo(d.ctx, 9))(d)
		got(raw.Exec(spentUnderFormat9))(d)
	}, func(d *db) {
		var rows []string
		for _, s := range got(d.Spending(d.ctx, 0))(d) {
			rows = append(rows, string(s.Speaker)+" "+s.Former)
		}
		equal(d, rows, "room:user:mia ", "room:user:mia#172800000005 mia", "room:user:sam ",
			"api:user:mia#172800000005 mia")
	})
}
