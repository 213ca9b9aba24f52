package audience

import "parley/internal/domain/readers"

// Scope and Place are defined in package readers, where commands and stored covers can use them too.
type (
	Scope = readers.Scope
	Place = readers.Place
)

// Each scope includes those before it.
const (
	Speaker = readers.Speaker
	Members = readers.Members
	Team    = readers.Team
	World   = readers.World
)
