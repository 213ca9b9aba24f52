package agent

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"parley/internal/domain/chat"
)

// Schedule starts a run at set times.
type Schedule struct {
	// Cron is the schedule as it is written, and Times as it is read.
	Cron  string
	Zone  *time.Location
	Times cron.Schedule
	Run
}

// Run is what a trigger starts. Its JSON is stored.
type Run struct {
	Text string `json:"text"`
	// The answer is posted in Channel, to User, or with Comment where its cause is. With none it is only in the conversation's log.
	Channel string `json:"channel,omitempty"`
	User    string `json:"user,omitempty"`
	Comment bool   `json:"comment,omitempty"`
	// Cause is nil for a schedule's.
	Cause *Cause `json:"cause,omitempty"`
}

// Cause is what a run reacts to, with the checks that are still to be made.
type Cause struct {
	App chat.AppID `json:"app"`
	chat.Occurrence
	Paths Patterns `json:"wanted_paths,omitempty"`
	// Vouched is set if the trigger names its author. Otherwise the agent must serve them.
	Vouched bool `json:"vouched,omitempty"`
}

// Reaction starts a run when something happens.
type Reaction struct {
	Kind                                                    string
	Actions, Repositories, Branches, Labels, Paths, Authors Patterns
	Run
}

// Suits applies every filter but that on paths. A bot counts only where it is named, so that agents do not set each other off.
func (r Reaction) Suits(o chat.Occurrence) bool {
	by := o.Post.Sender
	return r.Kind == o.Kind && r.Actions.Match(o.Action) && r.Repositories.Match(o.Repository) && r.Branches.Match(o.Branch) && r.Labels.Match(o.Labels...) &&
		r.Authors.Match(string(by.ID), o.Login) && (!by.Bot || slices.Contains(r.Authors, o.Login))
}

// Patterns are texts in which * stands for anything but a slash, and ** for anything. Letter case plays no part.
type Patterns []string

var wildcards = strings.NewReplacer(`\*\*/`, `(.*/)?`, `\*\*`, `.*`, `\*`, `[^/]*`)

// Match reports whether any pattern fits any value. No patterns fit everything.
func (all Patterns) Match(values ...string) bool {
	return len(all) == 0 || slices.ContainsFunc(all, func(p string) bool {
		return slices.ContainsFunc(values, regexp.MustCompile(`(?is)^`+wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(p, "")))+`$`).MatchString)
	})
}
