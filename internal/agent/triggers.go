package agent

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/tidwall/gjson"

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
	// Review is set, beside Comment, on a run that reviews a pull request. CheckName is the check that it shows as.
	Review    bool   `json:"review,omitempty"`
	CheckName string `json:"check_name,omitempty"`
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

	// The rest is set only for a failed check. Gathering is true until the commit's checks and origin have been looked
	// up. Trigger is the place of its trigger in the agent's list.
	Gathering bool     `json:"gathering,omitempty"`
	Branches  Patterns `json:"wanted_branches,omitempty"`
	Authors   Patterns `json:"wanted_authors,omitempty"`
	Checks    Patterns `json:"wanted_checks,omitempty"`
	Trigger   int      `json:"trigger,omitempty"`
}

// SuitsOrigin applies the filters for a failed check's branch and author, once those have been looked up.
func (c Cause) SuitsOrigin() bool { return suitsOrigin(c.Occurrence, c.Branches, c.Authors) }

// Reaction starts a run when something happens.
type Reaction struct {
	Kind                                                            string
	Actions, Repositories, Branches, Labels, Paths, Authors, Checks Patterns
	// Fields has patterns for a webhook's body, by each field's path.
	Fields map[string]Patterns
	Run
}

// Suits applies the filters that need no look-up.
func (r Reaction) Suits(o chat.Occurrence) bool {
	// A failed check comes from CI, which does not know whose commit it is.
	if o.Kind != chat.FailedCheck && !suitsOrigin(o, r.Branches, r.Authors) {
		return false
	}
	for path, patterns := range r.Fields {
		if !patterns.Match(valuesAt(gjson.Parse(o.Body), strings.Split(path, "."))...) {
			return false
		}
	}
	return r.Kind == o.Kind &&
		r.Actions.Match(o.Action) &&
		r.Repositories.Match(o.Repository) &&
		r.Labels.Match(o.Labels...) &&
		r.Checks.Match(o.Check)
}

func suitsOrigin(o chat.Occurrence, branches, authors Patterns) bool {
	author := o.Post.Sender
	// A bot counts only where it is named, so that agents do not set each other off.
	if author.Bot && !slices.Contains(authors, o.Login) {
		return false
	}
	return branches.Match(o.Branch) && authors.Match(string(author.ID), o.Login)
}

// valuesAt lists the texts, numbers and switches at a path of names. A list on the way stands for each of its items.
func valuesAt(in gjson.Result, path []string) (values []string) {
	switch {
	case in.IsArray():
		for _, item := range in.Array() {
			// A list in a list is passed over, so that a deep one takes no time.
			if !item.IsArray() {
				values = append(values, valuesAt(item, path)...)
			}
		}
	case in.IsObject() && len(path) > 0:
		return valuesAt(in.Get(gjson.Escape(path[0])), path[1:])
	case !in.IsObject() && len(path) == 0 && in.Type != gjson.Null:
		return []string{in.String()}
	}
	return values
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
