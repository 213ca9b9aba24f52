package event

import (
	"encoding/json"
	"time"

	"parley/internal/domain/chat"
)

// wire is an event as the API serves it.
type wire struct {
	Seq  int64           `json:"seq"`
	Turn chat.TurnID     `json:"turn,omitempty"`
	At   time.Time       `json:"at"`
	Kind Kind            `json:"kind"`
	Body json.RawMessage `json:"body"`
}

// MarshalJSON implements json.Marshaler.
func (e Event) MarshalJSON() ([]byte, error) {
	body, err := json.Marshal(e.Body)
	if err != nil {
		return nil, err
	}
	return json.Marshal(wire{Seq: e.Seq, Turn: e.Turn, At: e.At.UTC(), Kind: e.Body.Kind(), Body: body})
}

// UnmarshalJSON implements json.Unmarshaler. A kind that only a newer Parley knows leaves Body nil.
func (e *Event) UnmarshalJSON(data []byte) (err error) {
	var w wire
	if err := json.Unmarshal(data, &w); err != nil {
		return err
	}
	*e = Event{Seq: w.Seq, Turn: w.Turn, At: w.At}
	if types[w.Kind] != nil {
		e.Body, err = Decode(w.Kind, w.Body)
	}
	return err
}
