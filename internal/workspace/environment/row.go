package environment

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"parley/internal/gateway/git"
	"parley/internal/store"
)

// content is what a base holds. Its JSON is stored.
type content struct {
	// Settings is the digest of what the base was built with.
	Settings string `json:"settings,omitempty"`

	// These describe a root, as in image.Built.
	Empty    bool     `json:"empty,omitempty"`
	Digest   string   `json:"digest,omitempty"`
	OverHost bool     `json:"over_host,omitempty"`
	Env      []string `json:"env,omitempty"`
	Image    string   `json:"image,omitempty"`

	// Tips has a tree's repositories by their URLs.
	Tips map[string]git.Tip `json:"tips,omitempty"`
	// Others are the URLs of the other repositories that the build has read, such as submodules.
	Others []string `json:"others,omitempty"`
	// HasGaps is true if a checkout could not fill in a submodule or a large file.
	HasGaps bool `json:"has_gaps,omitempty"`
	// TipOnly is true if a checkout lacks its history, because threads could not wait for that.
	TipOnly bool `json:"tip_only,omitempty"`
	// Setup is the digest of the setup that has run in a tree. It is empty if the result could not be shared.
	Setup string `json:"setup,omitempty"`
	// Root and RootBase are the environment and the base that a tree was built on.
	Root     string `json:"root,omitempty"`
	RootBase string `json:"root_base,omitempty"`
}

// row is an environment as it is stored.
type row struct {
	store.Environment
	subject subject
	content content
}

func decode(stored store.Environment) (row, error) {
	r := row{Environment: stored}
	if err := json.Unmarshal([]byte(stored.Subject), &r.subject); err != nil {
		return r, fmt.Errorf("read the environment %s: %w", stored.ID, err)
	}
	if stored.Base == "" {
		return r, nil
	}
	if err := json.Unmarshal([]byte(stored.Content), &r.content); err != nil {
		return r, fmt.Errorf("read the environment %s: %w", stored.ID, err)
	}
	return r, nil
}

func (m *Manager) read(ctx context.Context, id string) (row, error) {
	stored, err := m.Store.GetEnvironment(ctx, id)
	if err != nil {
		return row{}, err
	}
	return decode(stored)
}

// use reads an environment's row, which it adds if need be. It notes the use once for each build, and once an hour.
func (m *Manager) use(ctx context.Context, s subject) (row, error) {
	r, err := m.read(ctx, s.id())
	noted := err == nil && r.UsedAt.After(r.EndedAt.Time) && time.Since(r.UsedAt.Time) < time.Hour
	if noted || err != nil && !store.NotFound(err) {
		return r, err
	}
	encoded, err := json.Marshal(s)
	if err != nil {
		return row{}, err
	}
	used := store.UseEnvironmentParams{ID: s.id(), Agent: s.Agent, Subject: string(encoded), UsedAt: store.Now()}
	err = m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.UseEnvironment(ctx, used) })
	if err != nil {
		return row{}, err
	}
	return m.read(ctx, s.id())
}
