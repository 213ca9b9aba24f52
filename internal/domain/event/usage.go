package event

import "time"

// Usage is what one turn used. It comes just before the turn's end.
type Usage struct {
	// Model answered the last call.
	Model string `json:"model,omitempty"`
	Calls int    `json:"calls"`
	Tokens
	// Context is the size of the last call, and ContextSize the most that it could be, if that is known.
	Context     int64 `json:"context,omitempty"`
	ContextSize int64 `json:"context_size,omitempty"`
	// Cost is in US dollars. It is 0 when a model has no known price, or a plan paid.
	Cost       float64     `json:"cost,omitempty"`
	Allowances []Allowance `json:"allowances,omitempty"`
	// Fallback names the provider that answered the last call, unless that is the turn's first choice.
	Fallback string `json:"fallback,omitempty"`
	// Payer says in words whose login paid.
	Payer      string     `json:"payer"`
	Statusline Statusline `json:"statusline,omitempty"`
}

// Tokens are counted so that the four never overlap.
type Tokens struct {
	Input      int64 `json:"input"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
	Output     int64 `json:"output"`
}

// Total is the sum of the four counts.
func (t Tokens) Total() int64 { return t.Input + t.CacheRead + t.CacheWrite + t.Output }

// Plus adds two counts.
func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{
		Input:      t.Input + u.Input,
		CacheRead:  t.CacheRead + u.CacheRead,
		CacheWrite: t.CacheWrite + u.CacheWrite,
		Output:     t.Output + u.Output,
	}
}

// Allowance is how much of a usage window is spent.
type Allowance struct {
	Minutes int `json:"minutes"`
	// Used is a fraction of 1.
	Used     float64   `json:"used"`
	ResetsAt time.Time `json:"resets_at,omitzero"`
}

// Statusline is how much of the usage shows under an answer. Empty means Small.
type Statusline string

// The choices.
const (
	None  Statusline = "none"
	Small Statusline = "small"
	Full  Statusline = "full"
)

// Attached is a file that goes with the answer.
type Attached struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Size int64  `json:"size"`
}

func (Usage) Kind() Kind    { return "usage" }
func (Attached) Kind() Kind { return "attached" }
