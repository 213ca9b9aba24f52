package event

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

// Others names the Argument that gathers the marked values for which an approval has no room.
const Others = "others"

// Edits are the arguments that an edit changed, with the values that ran.
func (d Decided) Edits() (all []Argument) {
	for _, name := range d.Fields() {
		value := gjson.ParseBytes(d.Changed[name])
		text := value.String()
		if value.Type == gjson.Number {
			// Its own spelling keeps every digit.
			text = value.Raw
		}
		all = append(all, Argument{Name: chat.Visible(name), Value: cmp.Or(chat.Visible(text), "(empty)"), Changed: true})
	}
	return all
}

// After returns the ask with its arguments as the decision left them.
func (a Asked) After(d Decided) Asked {
	edits := d.Edits()
	if len(edits) == 0 {
		return a
	}
	var arguments []Argument
	for _, arg := range a.Arguments {
		i := slices.IndexFunc(edits, func(edit Argument) bool { return edit.Name == arg.Name })
		switch {
		case i >= 0:
			edits[i].Mark = arg.Mark
			arguments = append(arguments, edits[i])
			edits = slices.Delete(edits, i, i+1)
		case arg.Name == Others && arg.Mark != "":
			// It may hold a value that was replaced.
		default:
			arguments = append(arguments, arg)
		}
	}
	a.Arguments = append(arguments, edits...)
	// The cover is of the call as it was asked.
	a.Cover = nil
	return a
}

// Ruling is a call or a question that was put to people.
type Ruling struct {
	// Asked has the arguments as they ran.
	Asked
	// Decided is nil while the call waits.
	Decided *Decided
}

func (s *Summary) addDecision(d Decided) {
	for i, q := range s.Questions {
		if q.ID == d.ID {
			s.Questions[i].Decided = &d
		}
	}
	i := slices.IndexFunc(s.Rulings, func(r Ruling) bool { return r.ID == d.ID })
	if i < 0 {
		return
	}
	asked := s.Rulings[i].Asked
	s.Rulings[i] = Ruling{Asked: asked.After(d), Decided: &d}
	s.replaceArguments(asked, d)
	for _, edit := range d.Edits() {
		for _, old := range asked.Arguments {
			if old.Name == edit.Name {
				s.replaceDetail(asked.Tool, old.Value, edit.Value)
			}
		}
	}
}

// replaceDetail corrects a running call's Detail, which the runtime took from the arguments before the edit.
func (s *Summary) replaceDetail(tool, old, edited string) {
	for i, call := range s.Tools {
		if call.awaits(tool) && chat.Visible(call.Detail) == old {
			s.Tools[i].Detail = edited
			return
		}
	}
}

// replaceArguments gives the running call that was put to people the arguments with which it then ran.
func (s *Summary) replaceArguments(asked Asked, d Decided) {
	i := slices.IndexFunc(s.Tools, func(call Tool) bool { return call.awaits(asked.Tool) && call.agreesWith(asked) })
	if i < 0 || len(d.Changed) == 0 {
		return
	}
	arguments := slices.DeleteFunc(slices.Clone(s.Tools[i].Arguments), func(a CallArgument) bool {
		return d.Changed[a.Name] != nil
	})
	for _, edit := range d.Edits() {
		arguments = append(arguments, CallArgument{Name: edit.Name, Value: edit.Value})
	}
	s.Tools[i].Arguments = arguments
}

// toolSpelling evens out how a name is spelt, since a runtime has bank_pay for bank.pay.
var toolSpelling = strings.NewReplacer(".", "", "_", "", "-", "", "/", "")

func (t Tool) awaits(tool string) bool {
	return t.Result == nil && toolSpelling.Replace(t.Name) == toolSpelling.Replace(tool)
}

// agreesWith tells apart the calls of one tool that run at once. An ask lays out long and nested values in its own
// way, so only short and plain ones are compared.
func (t Tool) agreesWith(asked Asked) bool {
	for _, own := range t.Arguments {
		plain := len(own.Value) <= 100 && !strings.ContainsAny(own.Value, "{[")
		differs := func(a Argument) bool { return a.Name == own.Name && a.Value != chat.Visible(own.Value) }
		if plain && slices.ContainsFunc(asked.Arguments, differs) {
			return false
		}
	}
	return true
}
