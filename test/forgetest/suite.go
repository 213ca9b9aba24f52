package forgetest

import "parley/internal/surface"

// Adapter is a forge that is a surface too.
type Adapter interface {
	surface.Surface
	surface.Forge
}

// World is an adapter that is running, with a new repository on its forge.
type World struct {
	Adapter Adapter
	Host    Host
}
