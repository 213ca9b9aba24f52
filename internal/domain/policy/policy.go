// Package policy says whether a tool may be called.
package policy

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/cmdline"
	"parley/internal/domain/event"
)

// Action is what becomes of a call.
type Action string

// Each action beats those before it.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

var rank = map[Action]int{Allow: 1, Ask: 2, Deny: 3}

const (
	// Deadline is how long people get, unless a rule says otherwise.
	Deadline = time.Hour
	// MaxDeadline is what the runtimes are set to wait for.
	MaxDeadline = 24 * time.Hour
)

// Rule is a line of the policy, or what all the lines for one tool add up to.
type Rule struct {
	// Tool is a name, in which * stands for any text.
	Tool string
	// Commands narrows a rule for the shell to the commands with one of these beginnings.
	Commands []cmdline.Beginning
	Action   Action
	Reason   string
	// Marks are by the argument's name, with dots for one inside another.
	Marks map[string]event.Mark
	// Confirm has the approver type the tool's name. Fixed rules out an edit.
	Confirm, Fixed bool
	// Once rules out "Allow for this thread".
	Once bool
	// Deadline is 0 for the default deadline.
	Deadline time.Duration
	// Needs is set only by DecideLine.
	Needs []Need
}

// Matches reports whether the rule covers a tool. It ignores letter case, so that a slip of case opens no hole.
func (r Rule) Matches(tool string) bool {
	// In path.Match a * stops at a slash, so slashes are swapped for a byte that no name has.
	flat := strings.NewReplacer("/", "\x00")
	ok, _ := path.Match(flat.Replace(strings.ToLower(r.Tool)), flat.Replace(strings.ToLower(tool)))
	return ok
}

// And returns the stricter action, with every condition of both.
func (r Rule) And(other Rule) Rule {
	if rank[other.Action] > rank[r.Action] {
		r, other = other, r
	}
	if other.Action == r.Action {
		r.Reason = cmp.Or(r.Reason, other.Reason)
	}
	r.Confirm = r.Confirm || other.Confirm
	r.Fixed = r.Fixed || other.Fixed
	r.Once = r.Once || other.Once
	r.Needs = slices.Concat(r.Needs, other.Needs)
	if r.Deadline == 0 || other.Deadline != 0 && other.Deadline < r.Deadline {
		r.Deadline = other.Deadline
	}
	marks := map[string]event.Mark{}
	maps.Copy(marks, other.Marks)
	maps.Copy(marks, r.Marks)
	r.Marks = marks
	return r
}

// Rules is a policy.
type Rules []Rule

// Decide adds up the rules for a tool. With none, usual holds. A tool that is usually denied must be named exactly.
// For the shell it gives what holds for a command that could be any.
func (all Rules) Decide(tool string, usual Action) Rule {
	if tool == event.Shell && slices.ContainsFunc(all, func(r Rule) bool { return len(r.Commands) > 0 }) {
		return all.DecideLine(cmdline.Unknown())
	}
	return all.decideTool(tool, usual)
}

// decideTool adds up the rules that are for a tool as a whole.
func (all Rules) decideTool(tool string, usual Action) (sum Rule) {
	for _, r := range all {
		if r.Matches(tool) && len(r.Commands) == 0 {
			sum = sum.And(r)
		}
	}
	named := slices.ContainsFunc(all, func(r Rule) bool { return strings.EqualFold(r.Tool, tool) })
	if sum.Action == "" || usual == Deny && !named {
		sum.Action = usual
		sum.Reason = ""
	}
	sum.Tool = tool
	return sum
}

func (all Rules) String() string {
	var lines []string
	for _, r := range all {
		lines = append(lines, r.describe())
	}
	return strings.Join(lines, "; ")
}

// Subject names what the rule is about.
func (r Rule) Subject() string {
	words := []string{r.Tool}
	for _, b := range r.Commands {
		words = append(words, "`"+b.String()+"`")
	}
	return strings.Join(words, " ")
}

func (r Rule) describe() string {
	parts := []string{r.Subject() + ": " + string(r.Action)}
	if r.Once {
		parts = append(parts, "never remembered")
	}
	if r.Confirm {
		parts = append(parts, "typed")
	}
	if r.Fixed {
		parts = append(parts, "not editable")
	}
	if r.Deadline > 0 {
		parts = append(parts, "within "+r.Deadline.String())
	}
	if len(r.Marks) > 0 {
		var marks []string
		for _, name := range slices.Sorted(maps.Keys(r.Marks)) {
			marks = append(marks, fmt.Sprintf("%s as %s", name, r.Marks[name]))
		}
		parts = append(parts, "marks "+strings.Join(marks, ", "))
	}
	return strings.Join(parts, ", ")
}

// Escalation is a step of escalation: whom to notify once an approval has waited so long.
type Escalation struct {
	After time.Duration
	// Notify holds people, and channels with their "#".
	Notify []string
}
