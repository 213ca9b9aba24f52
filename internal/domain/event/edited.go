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
	return a
}

// Ruling is a call that was put to people.
type Ruling struct {
	// Asked has the arguments as they ran.
	Asked
	// Decided is nil while the call waits.
	Decided *Decided
}

func (s *Summary) addDecision(d Decided) {
	i := slices.IndexFunc(s.Rulings, func(r Ruling) bool { return r.ID == d.ID })
	if i < 0 {
		return
	}
	asked := s.Rulings[i].Asked
	s.Rulings[i] = Ruling{Asked: asked.After(d), Decided: &d}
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
	// A runtime spells bank.pay as bank_pay.
	plain := strings.NewReplacer(".", "", "_", "", "-", "", "/", "").Replace
	for i, call := range s.Tools {
		if call.Result == nil && plain(call.Name) == plain(tool) && chat.Visible(call.Detail) == old {
			s.Tools[i].Detail = edited
			return
		}
	}
}
