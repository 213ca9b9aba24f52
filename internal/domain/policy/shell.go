package policy

import (
	"fmt"
	"slices"

	"parley/internal/domain/cmdline"
	"parley/internal/domain/event"
)

// Need is a command of a line that the policy asks about.
type Need struct {
	Command cmdline.Command
	// askedBy holds the beginnings of the rules that ask about this command in particular.
	askedBy []cmdline.Beginning
}

// MetBy reports whether people, in allowing a beginning, have allowed the command. They have not if a rule asks about
// something narrower: to allow `git push` is not to allow `git push --force`.
func (n Need) MetBy(allowed cmdline.Beginning) bool {
	narrower := func(rule cmdline.Beginning) bool { return !rule.Includes(allowed) }
	return allowed.Covers(n.Command) && !slices.ContainsFunc(n.askedBy, narrower)
}

// DecideLine adds up the rules for a shell's command line. The strictest of its commands counts.
//
// A rule that allows a command makes an exception to one that asks about the whole shell, and to no other. Once any
// rule allows a command, the shell asks about the others unless a rule says otherwise.
func (all Rules) DecideLine(line cmdline.Line) Rule {
	usual := Allow
	if slices.ContainsFunc(all, func(r Rule) bool { return len(r.Commands) > 0 && r.Action == Allow }) {
		usual = Ask
	}
	whole := all.decideTool(event.Shell, usual)
	if whole.Action == Deny {
		return whole
	}
	sum := Rule{Action: Allow}
	if !line.Plain {
		sum = whole
	}
	for _, c := range line.Commands {
		sum = sum.And(all.decideCommand(c, whole))
	}
	sum.Tool = event.Shell
	return sum
}

// decideCommand decides one simple command. whole is what holds for the shell as a whole.
func (all Rules) decideCommand(c cmdline.Command, whole Rule) Rule {
	covers := func(b cmdline.Beginning) bool { return b.Covers(c) }
	allowed := slices.ContainsFunc(all, func(r Rule) bool {
		return r.Action == Allow && slices.ContainsFunc(r.Commands, covers)
	})
	sum, need := Rule{Action: Allow}, Need{Command: c}
	for _, r := range all {
		for _, b := range r.Commands {
			match := b.Match(c)
			if c.Opaque && !allowed {
				match = max(match, cmdline.Maybe)
			}
			if r.Action != Allow && match != cmdline.No {
				sum = sum.And(r.about(b, match))
				need.askedBy = append(need.askedBy, b)
			}
		}
	}
	if sum.Action == Allow && allowed {
		return sum
	}
	sum = sum.And(whole)
	if sum.Action == Ask {
		sum.Needs = []Need{need}
	}
	return sum
}

// about is a rule as it bears on a command that matches one of its beginnings.
func (r Rule) about(b cmdline.Beginning, match cmdline.Match) Rule {
	r.Commands = []cmdline.Beginning{b}
	if r.Action == Deny && match == cmdline.Maybe {
		r.Action = Ask
		r.Reason = fmt.Sprintf("Parley cannot tell whether this runs `%s`, which the policy denies", b)
		r.Once = true
	}
	return r
}
