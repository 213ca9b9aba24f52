package store

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
)

// Request is what an input asks of its conversation. It is one of the types below.
type Request interface {
	encode() (InputKind, string)
}

// AnswerRequest asks for a turn. Skill, unless it is empty, names the skill that the turn starts.
type AnswerRequest struct{ Skill string }

// EditRequest asks to give an earlier message the content of this edit.
type EditRequest struct{}

// StopRequest asks to end the running turn.
type StopRequest struct{}

// ForgetRequest asks to drop the agent's memory.
type ForgetRequest struct{}

// UndoRequest asks to take back the last turn. An operator may take back anyone's.
type UndoRequest struct{ ByOperator bool }

// RestartRequest asks to end the worker, so that the next has the current configuration.
type RestartRequest struct{}

// EraseRequest asks to erase the conversation.
type EraseRequest struct{}

// ShareRequest asks to post a private turn's answer in the thread.
type ShareRequest struct{ Turn chat.TurnID }

// ResultRequest asks to put a command's result in the log. A private one is for the command's sender alone.
type ResultRequest struct {
	Text    string
	Private bool
}

// InputKind is how a Request's type is stored.
type InputKind string

// The stored kinds.
const (
	InputMessage InputKind = "message"
	InputEdit    InputKind = "edit"
	InputStop    InputKind = "stop"
	InputForget  InputKind = "forget"
	InputUndo    InputKind = "undo"
	InputRestart InputKind = "restart"
	InputErase   InputKind = "erase"
	InputShare   InputKind = "share"
	InputResult  InputKind = "reply"

	InputPrivateResult InputKind = "private_reply"
)

const byOperator = "operator"

func (r AnswerRequest) encode() (InputKind, string) { return InputMessage, r.Skill }
func (EditRequest) encode() (InputKind, string)     { return InputEdit, "" }
func (StopRequest) encode() (InputKind, string)     { return InputStop, "" }
func (ForgetRequest) encode() (InputKind, string)   { return InputForget, "" }
func (RestartRequest) encode() (InputKind, string)  { return InputRestart, "" }
func (EraseRequest) encode() (InputKind, string)    { return InputErase, "" }
func (r ShareRequest) encode() (InputKind, string)  { return InputShare, string(r.Turn) }

func (r ResultRequest) encode() (InputKind, string) {
	if r.Private {
		return InputPrivateResult, Text(r.Text)
	}
	return InputResult, Text(r.Text)
}

func (r UndoRequest) encode() (InputKind, string) {
	if r.ByOperator {
		return InputUndo, byOperator
	}
	return InputUndo, ""
}

// Request is what the input asks for.
func (in Input) Request() Request {
	detail := in.Detail.text
	switch in.Kind {
	case InputEdit:
		return EditRequest{}
	case InputStop:
		return StopRequest{}
	case InputForget:
		return ForgetRequest{}
	case InputUndo:
		return UndoRequest{ByOperator: detail == byOperator}
	case InputRestart:
		return RestartRequest{}
	case InputErase:
		return EraseRequest{}
	case InputShare:
		return ShareRequest{Turn: chat.TurnID(detail)}
	case InputResult, InputPrivateResult:
		return ResultRequest{Text: detail, Private: in.Kind == InputPrivateResult}
	default:
		return AnswerRequest{Skill: detail}
	}
}

// IsOpen reports whether the input is still to be dealt with.
func (in Input) IsOpen() bool { return in.State == InputNew || in.State == InputWaiting }

// IsDeleted reports whether the input's message has been deleted on its surface.
func (in Input) IsDeleted() bool { return !in.DeletedAt.IsZero() }

// RequestDetail is how a Request's fields are stored. Only Input.Request can read it.
type RequestDetail struct{ text string }

// Value implements driver.Valuer.
func (d RequestDetail) Value() (driver.Value, error) { return d.text, nil }

// Scan implements sql.Scanner.
func (d *RequestDetail) Scan(src any) error {
	var text sql.NullString
	err := text.Scan(src)
	d.text = text.String
	return err
}

// NewInput is an item for a conversation's inbox.
type NewInput struct {
	Conversation chat.ConversationID
	Request      Request
	// Message is what made the request. Its id keeps the input from being added twice, and its time orders the inbox.
	Message chat.Inbound
	Reason  route.Reason
	// Rank is the agent's place among those that answer the message one after another, or 0.
	Rank int64
}

// Row is the input as it is first stored.
func (in NewInput) Row() Input {
	kind, detail := in.Request.encode()
	return Input{
		ID: NewID(), ConversationID: in.Conversation, MessageID: in.Message.ID, Kind: kind, State: InputNew,
		Message: AsJSON(in.Message), Reason: in.Reason, SentAt: At(in.Message.SentAt),
		Detail: RequestDetail{detail}, Rank: in.Rank,
	}
}

// AddInput stores an input, unless the conversation has had its message before.
func (tx *Tx) AddInput(ctx context.Context, in NewInput) error {
	row := in.Row()
	return tx.addInput(ctx, addInputParams{
		ID: row.ID, ConversationID: row.ConversationID, MessageID: row.MessageID, Kind: row.Kind,
		Message: row.Message, Reason: row.Reason, SentAt: row.SentAt, Detail: row.Detail, Rank: row.Rank,
	})
}
