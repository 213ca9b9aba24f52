package route

import (
	"slices"

	"parley/internal/chat"
)

// Allow says whom an agent serves. The zero value serves nobody.
type Allow struct {
	Everyone bool
	Members  bool
	People   []chat.PersonID
}

// Admits reports whether the agent serves p.
func (a Allow) Admits(p chat.Person) bool {
	return a.Everyone || a.Members && p.Member || slices.Contains(a.People, p.ID)
}
