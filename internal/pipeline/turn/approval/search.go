package approval

import (
	"context"
	"encoding/json"
	"errors"

	"parley/internal/domain/event"
	"parley/internal/domain/policy"
	"parley/internal/gateway/model"
)

var (
	errNoSearch   = errors.New("this agent has no web search")
	errSearchHeld = errors.New("web search is not available in a private turn. Go on without it")
	errNotCleared = errors.New("the owner's policy has each web search approved first")
	errAddress    = errors.New("the web search opens only its own results, by their ids. Fetch an address with the shell")
)

// searchBarred says why no search may run now, whatever the policy. A query would carry a held turn's words out.
func (a *Approvals) searchBarred() error {
	switch {
	case !a.o.Spec.Agent.WebSearch:
		return errNoSearch
	case a.o.Spec.Audience.Held():
		return errSearchHeld
	}
	return nil
}

// ClearSearch decides a search at the gateway. Codex's comes with its commands, and is put to the policy here. Claude
// Code's has none, since the program has asked for permission already.
func (a *Approvals) ClearSearch(ctx context.Context, commands json.RawMessage) error {
	if commands != nil {
		if model.OpensAddress(commands) {
			return errAddress
		}
		return a.clearSearch(ctx, commands)
	}
	if err := a.searchBarred(); err != nil {
		return err
	}
	if err := a.Denial(event.WebSearch, policy.Allow); err != nil {
		return err
	}
	// The agent's shell can reach the gateway too, so each approval is good for one call.
	if !a.AllowsBuiltIn(event.WebSearch) && !a.takeClearedSearch() {
		return errNotCleared
	}
	return nil
}

func (a *Approvals) clearSearch(ctx context.Context, arguments json.RawMessage) error {
	if err := a.searchBarred(); err != nil {
		return err
	}
	_, err := a.Clear(ctx, Call{
		Tool:      event.WebSearch,
		Does:      "Has the model's provider search the web.",
		Arguments: arguments,
		Usual:     policy.Allow,
		// A held turn is not asked for consent: it is refused.
		StaysInside: true,
		Lasting:     true,
	})
	if err != nil {
		return err
	}
	// The turn may have become held while people decided.
	return a.searchBarred()
}

// decideSearch answers Claude Code's request to search, and lets that search through the gateway.
func (a *Approvals) decideSearch(ctx context.Context, arguments json.RawMessage) error {
	if err := a.clearSearch(ctx, arguments); err != nil {
		return err
	}
	a.searchesMu.Lock()
	defer a.searchesMu.Unlock()
	a.clearedSearches++
	return nil
}

func (a *Approvals) takeClearedSearch() bool {
	a.searchesMu.Lock()
	defer a.searchesMu.Unlock()
	if a.clearedSearches == 0 {
		return false
	}
	a.clearedSearches--
	return true
}
