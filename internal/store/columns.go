package store

import (
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"encoding/base32"
	"encoding/json"
	"strings"
	"time"

	"github.com/google/uuid"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// NewID returns an id that sorts after those this process made before.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// NewConversationID returns an id that is short enough to type, with 60 random bits.
func NewConversationID() chat.ConversationID {
	return chat.ConversationID(strings.ToLower(rand.Text()[:12]))
}

// ConversationIDFor returns a conversation id that is always the same for the same key.
func ConversationIDFor(key string) chat.ConversationID {
	sum := sha256.Sum256([]byte(key))
	return chat.ConversationID(strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:12]))
}

// Text makes s fit for a column that is not JSON.
func Text(s string) string { return strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", ""), "\ufffd") }

// Time is stored as microseconds, the precision at which surfaces order messages. The zero time is 0.
type Time struct{ time.Time }

// Now returns the current time.
func Now() Time { return At(time.Now()) }

// At converts t.
func At(t time.Time) Time { return Time{t.Truncate(time.Microsecond)} }

// Value implements driver.Valuer.
func (t Time) Value() (driver.Value, error) {
	if t.IsZero() {
		return int64(0), nil
	}
	return t.UnixMicro(), nil
}

// Scan implements sql.Scanner.
func (t *Time) Scan(src any) error {
	var micros sql.NullInt64
	err := micros.Scan(src)
	*t = Time{}
	if micros.Int64 != 0 {
		t.Time = time.UnixMicro(micros.Int64)
	}
	return err
}

// JSON is a value stored as JSON text, whose escapes keep out the bytes that PostgreSQL refuses.
// Without a value it is the empty string.
type JSON[T any] struct {
	V     T
	Valid bool
}

// The JSON columns.
type (
	Inbound    = JSON[chat.Inbound]
	Person     = JSON[chat.Person]
	Buttons    = JSON[[]chat.Button]
	Allowances = JSON[[]event.Allowance]
	Asked      = JSON[event.Asked]
	Cover      = JSON[event.Cover]
	Outcome    = JSON[event.Decided]
	Words      = JSON[[]string]
)

// AsJSON wraps v for storing.
func AsJSON[T any](v T) JSON[T] { return JSON[T]{V: v, Valid: true} }

// Value implements driver.Valuer.
func (j JSON[T]) Value() (driver.Value, error) {
	if !j.Valid {
		return "", nil
	}
	data, err := json.Marshal(j.V)
	return string(data), err
}

// Scan implements sql.Scanner.
func (j *JSON[T]) Scan(src any) error {
	var text sql.NullString
	*j = JSON[T]{}
	if err := text.Scan(src); err != nil || text.String == "" {
		return err
	}
	j.Valid = true
	return json.Unmarshal([]byte(text.String), &j.V)
}

// State is where a conversation's files are.
type State string

const (
	// Asleep means that the conversation is only rows and snapshots.
	Asleep State = "asleep"
	// Warm means that an owner is working on a copy, or was when the owner died.
	Warm State = "warm"
	// Unsaved means that the conversation is at rest, in a copy that could not be saved yet.
	Unsaved State = "unsaved"
)

// InputState is how far an item in a conversation's inbox has come.
type InputState string

const (
	// InputNew has not been looked at.
	InputNew InputState = "new"
	// InputWaiting waits for a turn.
	InputWaiting InputState = "waiting"
	// InputTaken was given to a turn, or carried out.
	InputTaken InputState = "taken"
	// InputDeclined was turned away.
	InputDeclined InputState = "declined"
)

// DeliveryKind is what a delivery puts on screen.
type DeliveryKind string

const (
	// DeliverAnswer follows a turn.
	DeliverAnswer DeliveryKind = "answer"
	// DeliverNotice is a line in the thread.
	DeliverNotice DeliveryKind = "notice"
	// DeliverClosing tells a speaker that their long turn is over.
	DeliverClosing DeliveryKind = "closing"
	// DeliverRefusal is a line in the thread that turns a message away.
	DeliverRefusal DeliveryKind = "refusal"
	// DeliverLink is a link for a surface to keep beside the thread. It is the delivery's one button.
	DeliverLink DeliveryKind = "link"
	// DeliverPrivateNotice is a line for one person.
	DeliverPrivateNotice DeliveryKind = "whisper"
	// DeliverPrivately is a private turn's answer, for its speaker.
	DeliverPrivately DeliveryKind = "private_answer"
	// DeliverMessage is Markdown by the agent, outside any answer.
	DeliverMessage DeliveryKind = "message"
	// DeliverAsk is a question or an approval.
	DeliverAsk DeliveryKind = "ask"
	// DeliverFile is an upload. Its remark is the file's id.
	DeliverFile DeliveryKind = "file"
	// DeliverWithdrawal takes the Continue button off a turn's answer.
	DeliverWithdrawal DeliveryKind = "withdrawal"
	// DeliverLine is Markdown by Parley that is kept up to date in one message.
	DeliverLine DeliveryKind = "line"
	// DeliverMilestone is a DeliverLine that is worth a new message if the old one is gone.
	DeliverMilestone DeliveryKind = "milestone"
)

// Lane names one app's side of one thread. Work in a lane is done in order.
func Lane(app chat.AppID, t chat.Thread) string {
	return strings.Join([]string{string(app), t.Channel, t.ID}, " ")
}

// Continuable reports whether a turn was cut short in a way that its agent can go on from.
func (t Turn) Continuable() bool { return t.Ending.Continuable() && !t.Private }

// RunningOrAnswered reports whether a turn is running or was answered. Any other turn may have asked for its message
// again.
func (t Turn) RunningOrAnswered() bool { return t.Ending == "" || t.Ending == event.Answered }
