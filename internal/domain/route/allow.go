package route

import (
	"slices"

	"parley/internal/domain/chat"
)

// Allow says whom an agent serves. The zero value serves nobody.
type Allow struct {
	Everyone bool
	Members  bool
	People   []chat.PersonID
	// Linked admits anyone with an account, and Accounts those named.
	Linked   bool
	Accounts []string
}

// Admits reports whether the agent serves p, whose account is empty if they have none.
func (a Allow) Admits(p chat.Person, account string) bool {
	switch {
	case a.Everyone, a.Members && p.Member, slices.Contains(a.People, p.ID):
		return true
	case account == "":
		return false
	default:
		return a.Linked || slices.Contains(a.Accounts, account)
	}
}
