// Package pulls follows the pull requests that conversations have opened. Each is tied to its conversation by a row.
//
// A webhook, the end of a turn and the sweep only ask for a look. A look is a job: it reads the pull request, compares
// that with the row, and in one transaction stores what is new, updates the thread's line and adds at most one input.
// So a webhook that is lost or repeated, or a crash, does nothing twice.
package pulls

import (
	"encoding/json"
	"log/slog"

	"parley/internal/agent"
	"parley/internal/lib/live"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/pipeline/deliver"
	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
	"parley/internal/surface"
)

// Service ties pull requests to conversations, and looks at them.
type Service struct {
	Store    *store.Store
	Agents   *live.Value[agent.Set]
	Apps     *live.Value[surface.Apps]
	Accounts account.Registry
	Logins   *login.Manager
	Outbox   *deliver.Outbox
	Inbox    followup.Inbox
	Masker   *secret.Masker
	Log      *slog.Logger
}

// Progress is all that the looks at one pull request remember, besides its comments.
type Progress struct {
	Dealt   Dealt   `json:"dealt,omitzero"`
	Waiting Waiting `json:"waiting,omitzero"`
	// Asked is nil unless a follow-up has been added, and no look has seen its end yet.
	Asked *Asked `json:"asked,omitempty"`
	// Link, Status and Title are what the thread's line has. Title is empty until the pull request is given a new one.
	Link   string `json:"link,omitempty"`
	Status string `json:"status,omitempty"`
	Title  string `json:"title,omitempty"`
	// Conflicts is the forge's last word on whether the branches merge.
	Conflicts bool `json:"conflicts,omitempty"`
}

func progressOf(tie store.Pull) (p Progress, err error) {
	err = json.Unmarshal([]byte(tie.Progress), &p)
	return p, err
}

// LinkOf is the address of a tie's page on its forge, or "" while that is not known.
func LinkOf(tie store.Pull) string {
	p, _ := progressOf(tie) // a list can do without the link
	return p.Link
}

func (p Progress) encode() (string, error) {
	text, err := json.Marshal(p)
	return string(text), err
}

// followsTie reports whether what happens to one of a conversation's pull requests is to start turns.
func followsTie(c store.Conversation, a agent.Agent, tie store.Pull) bool {
	if a.Unavailable() != "" || followup.OneShot(c, a) {
		return false
	}
	on := c.FollowPulls == store.On || c.FollowPulls == "" && !a.LeavesPulls
	_, matches := repolist.Match(a.RepoPatterns, tie.Repository)
	isSubject := sameRepository(tie.Repository, tie.Message.V.Work.URL)
	return on && (matches || isSubject || repolist.Among(a.Repos, tie.Repository))
}

func (s *Service) hasForge() bool {
	for _, app := range s.Apps.Get() {
		if _, ok := app.Surface.(surface.Forge); ok {
			return true
		}
	}
	return false
}

func (s *Service) forgeOf(tie store.Pull) (surface.ForgeApp, bool) {
	return s.Apps.Get().ForgeApp(tie.Agent, tie.URL)
}
