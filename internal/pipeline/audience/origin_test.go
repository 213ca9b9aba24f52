package audience

import (
	"testing"

	"parley/internal/domain/chat"
)

func TestSEE5ALinkIsReadOnlyWhereEveryReaderCouldFollowIt(t *testing.T) {
	here := chat.Thread{Surface: "slack", Workspace: "T1", Channel: "C1"}
	other := chat.Thread{Surface: "slack", Workspace: "T1", Channel: "C2"}
	otherWorkspace := chat.Thread{Surface: "slack", Workspace: "T2", Channel: "C1"}
	// Each row has a letter for a DM, a private channel, an open one and one with outsiders.
	places := []Place{{Direct: true}, {}, {OpenToTeam: true}, {OpenToTeam: true, HasOutsiders: true}}
	for name, row := range map[string]struct {
		from Origin
		want string
	}{
		"a public repository":               {Origin{Public: true}, "yyyy"},
		"the same channel":                  {Origin{Channel: here, SpeakerReads: true}, "yyyy"},
		"an open channel":                   {Origin{Channel: other, OpenToTeam: true, SpeakerReads: true}, "yyyn"},
		"another private channel":           {Origin{Channel: other, SpeakerReads: true}, "ynnn"},
		"another workspace":                 {Origin{Channel: otherWorkspace, OpenToTeam: true, SpeakerReads: true}, "ynnn"},
		"what the speaker cannot read":      {Origin{Channel: here, OpenToTeam: true}, "nnnn"},
		"a place of which nothing is known": {Origin{}, "nnnn"},
	} {
		for i, place := range places {
			a := &Audience{turn: Turn{Message: chat.Inbound{Address: chat.Address{Thread: here}}}, place: place}
			if got := a.MayLearn(row.from); got != (row.want[i] == 'y') {
				t.Errorf("%s, in %+v: got %v", name, place, got)
			}
		}
	}
}
