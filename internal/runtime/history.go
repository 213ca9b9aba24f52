package runtime

import (
	"context"

	"parley/internal/workspace/sandbox"
)

// Editor is a Session whose memory can be changed. Rewind and Drop are for a session that is closed, while no other
// runs on its memory. Their box may be a later one.
type Editor interface {
	// Mark names the place in the memory at which the last prompt or compaction began. It may be empty.
	Mark() string
	// Rewind takes everything from a mark on out of the memory.
	Rewind(ctx context.Context, box sandbox.Box, mark string) error
	// Drop takes one sort of item out of the memory, and reports whether there was any.
	Drop(ctx context.Context, box sandbox.Box, item Item) (bool, error)
}

// Item is a part of a memory that the conversation can do without.
type Item int

const (
	// Reasoning is sealed by its provider, and may be refused by any other login.
	Reasoning Item = iota
	// Media are pictures and documents.
	Media
)

// Compacter is a Session that has to be told to compact when the provider finds its context full.
type Compacter interface {
	// Compact has the program replace its history by a summary. It runs as a turn, which ends in Done.
	Compact(ctx context.Context) error
}
