// Package event defines the entries of a conversation's log. The screen, the API
// stream and the transcript are all read from that one log.
package event

import (
	"encoding/json"
	"fmt"
	"time"

	"parley/internal/chat"
)

// Event is one entry. Seq counts from 1 in each conversation, without gaps.
type Event struct {
	Seq int64
	// Turn is empty for what happens outside a turn.
	Turn chat.TurnID
	At   time.Time
	Body Body
}

// Body is one of the types in this package. Its JSON is stored and served, so fields are only ever added.
type Body interface {
	Kind() Kind
}

// Kind names a Body's type in storage and in the API.
type Kind string

var decoders = map[Kind]func([]byte) (Body, error){
	TurnStarted{}.Kind(): decode[TurnStarted],
	Message{}.Kind():     decode[Message],
	Text{}.Kind():        decode[Text],
	Retract{}.Kind():     decode[Retract],
	ToolStarted{}.Kind(): decode[ToolStarted],
	ToolEnded{}.Kind():   decode[ToolEnded],
	Notice{}.Kind():      decode[Notice],
	TurnEnded{}.Kind():   decode[TurnEnded],
	Usage{}.Kind():       decode[Usage],
	Attached{}.Kind():    decode[Attached],
	Reply{}.Kind():       decode[Reply],
}

// Decode reads the JSON of a Body of the given kind.
func Decode(kind Kind, data []byte) (Body, error) {
	d, ok := decoders[kind]
	if !ok {
		return nil, fmt.Errorf("unknown event kind %q", kind)
	}
	return d(data)
}

func decode[B Body](data []byte) (Body, error) {
	var b B
	err := json.Unmarshal(data, &b)
	return b, err
}
