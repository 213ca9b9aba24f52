package scenario

import (
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/people/account"
)

func TestAUTH5AnAddressThatTwoAccountsHaveSignsNobodyIn(t *testing.T) {
	scenario(t, func(w *world) {
		boss := w.visitor("boss", account.Admin)
		boss.do("/people/invite", "name", "kim", "role", "viewer", "identity", "kim@team.example")
		w.same(w.vouched("1", "mia@team.example"), "mia")

		addresses := []chat.Identity{"email:kim@team.example", "email:mia@team.example"}
		w.users = []account.Account{{Name: "eve", Role: account.Admin, Identities: addresses, Configured: true}}
		w.reload()
		w.wantText(w.vouched("2", "kim@team.example"), "the account kim, and the configuration gives it to eve")
		// The provider's subject says who mia is.
		w.same(w.vouched("1", "mia@team.example"), "mia")

		boss.refused("linked in the configuration", "/people", "name", "eve", "unlink", "email:kim@team.example")
		boss.do("/people", "name", "kim", "unlink", "email:kim@team.example")
		w.same(w.vouched("2", "kim@team.example"), "eve")
	})
}
