// Package event defines the entries of a conversation's log. The screen, the API
// stream and the transcript are all read from that one log.
package event

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"parley/internal/domain/chat"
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

// Bodies has the zero value of each type.
func Bodies() []Body {
	return []Body{
		TurnStarted{}, Message{}, Text{}, Retract{}, ToolStarted{}, ToolEnded{}, Notice{}, Attached{}, Usage{},
		TurnEnded{}, Reply{}, Undone{}, Asked{}, Decided{}, Held{}, Withheld{}, Shared{}, Result{},
		Todos{}, Remark{}, Waiting{},
	}
}

var types = func() map[Kind]reflect.Type {
	all := map[Kind]reflect.Type{}
	for _, b := range Bodies() {
		all[b.Kind()] = reflect.TypeOf(b)
	}
	return all
}()

// Decode reads the JSON of a Body of the given kind.
func Decode(kind Kind, data []byte) (Body, error) {
	if types[kind] == nil {
		return nil, fmt.Errorf("unknown event kind %q", kind)
	}
	body := reflect.New(types[kind])
	err := json.Unmarshal(data, body.Interface())
	return body.Elem().Interface().(Body), err
}
