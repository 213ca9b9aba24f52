package event

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Heading says in a few words what is wanted.
func (a Asked) Heading() string { return a.Named(a.wanted()) }

// Named opens a line with the name of the child that asks, if one does.
func (a Asked) Named(line string) string {
	if a.Child == "" {
		return line
	}
	return a.Child + ": " + line
}

func (a Asked) wanted() string {
	switch a.Sort {
	case Approval:
		return "Approval needed: " + a.Tool
	case Consent:
		return "This leaves your private turn: " + a.Tool
	case Note:
		return "Save this note?"
	case Share:
		return "Only you can see this answer"
	case RefusedHost:
		return "Host refused"
	case Schedule:
		return "Set this schedule?"
	}
	return "Question"
}

// Label is an argument's name, with its mark and whether an edit changed it.
func (a Argument) Label() string {
	var notes []string
	if a.Mark != "" && string(a.Mark) != a.Name {
		notes = append(notes, string(a.Mark))
	}
	if a.Changed {
		notes = append(notes, "changed")
	}
	if len(notes) == 0 {
		return a.Name
	}
	return a.Name + " (" + strings.Join(notes, ", ") + ")"
}

// Fields lists the arguments that an edit changed.
func (d Decided) Fields() []string { return slices.Sorted(maps.Keys(d.Changed)) }

// Say is the outcome in a sentence.
func (d Decided) Say() string {
	switch {
	case d.Allowed != nil:
		return "Allowed for this thread by " + d.By + ": " + d.Allowed.What() + "."
	case d.Outcome == Approved && len(d.Changed) > 0:
		return "Approved by " + d.By + ", who changed " + strings.Join(d.Fields(), ", ") + "."
	case d.Outcome == Approved:
		return "Approved by " + d.By + "."
	case d.Outcome == Replied:
		return "Answered by " + d.By + ": " + d.Text
	case d.Outcome == Denied && d.By != "" && d.Text != "":
		return "Denied by " + d.By + ": " + d.Text
	case d.Outcome == Denied:
		return cmp.Or(d.Text, "Denied by "+d.By+".")
	case d.Outcome == Expired:
		return "Nobody decided in time, which counts as a no."
	}
	return "Withdrawn, since the agent is no longer waiting for it."
}
