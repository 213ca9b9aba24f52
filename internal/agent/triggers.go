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
	// The answer is posted in Channel, to User, or with Comment where the run's cause is.
	// With none of them, the answer is only in the conversation's log.
	Channel string `json:"channel,omitempty"`
	User    string `json:"user,omitempty"`
	Comment bool   `json:"comment,omitempty"`
	// Cause is nil for a schedule's run.
	Cause *Cause `json:"cause,omitempty"`
}

// Cause is what a run reacts to, with the checks that are still to be made.
type Cause struct {
	App chat.AppID `json:"app"`
	chat.Occurrence
	Paths Patterns `json:"wanted_paths,omitempty"`
	// Vouched is true if the trigger names the event's author. Otherwise the agent must serve the author.
	Vouched bool `json:"vouched,omitempty"`
}

// Reaction starts a run when something happens.
type Reaction struct {
	Kind                                                    string
	Actions, Repositories, Branches, Labels, Paths, Authors Patterns
	Run
}

// Suits applies every filter except Paths.
func (r Reaction) Suits(o chat.Occurrence) bool {
	author := o.Post.Sender
	// A bot counts only where it is named, so that agents do not set each other off.
	if author.Bot && !slices.Contains(r.Authors, o.Login) {
		return false
	}
	return r.Kind == o.Kind &&
		r.Actions.Match(o.Action) &&
		r.Repositories.Match(o.Repository) &&
		r.Branches.Match(o.Branch) &&
		r.Labels.Match(o.Labels...) &&
		r.Authors.Match(string(author.ID), o.Login)
}

// Patterns are texts in which * stands for anything but a slash, and ** for anything. Letter case plays no part.
type Patterns []string

var wildcards = strings.NewReplacer(`\*\*/`, `(.*/)?`, `\*\*`, `.*`, `\*`, `[^/]*`)

// Match reports whether any pattern fits any value. No patterns fit everything.
func (all Patterns) Match(values ...string) bool {
	for _, pattern := range all {
		expression := wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "")))
		if slices.ContainsFunc(values, regexp.MustCompile(`(?is)^`+expression+`$`).MatchString) {
			return true
		}
	}
	return len(all) == 0
}
