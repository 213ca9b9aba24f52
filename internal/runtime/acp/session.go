package acp

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"parley/internal/domain/fault"
	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
	"parley/internal/workspace/sandbox"
)

// rpc carries the SDK's messages. The SDK's own connection cannot keep the bounds of package stdio: it ends at a line
// of 10 MiB, ends when 1,024 updates are unread where the program should wait, and does not recover from a panic.
type rpc = stdio.RPC[json.RawMessage]

// session follows one process. The protocol has no steering, so messages wait for the next turn.
type session struct {
	rpc
	id          sdk.SessionId
	takesImages bool
	// preamble has the instructions of a program that takes no file of them. It opens every prompt, since the
	// protocol does not say when a program has compacted earlier prompts away.
	preamble   string
	notes      *notes
	remembered bool
	turn       *turn
	box        sandbox.Box
	// mark follows the id in the memory.
	mark string
}

type turn struct {
	// message is the one whose text is being written, while writing is true.
	message sdk.MessageId
	writing bool
	// written is the start of the passage that is being written.
	written   strings.Builder
	tools     map[sdk.ToolCallId]*toolCall
	cancelled bool
	// cutTools is true if a tool was running when the turn was cancelled.
	cutTools bool
	// withoutImages is the prompt to fall back on. It is nil unless the prompt has images and nothing has come of it.
	withoutImages []sdk.ContentBlock
}

// Prompt implements runtime.Session.
func (s *session) Prompt(_ context.Context, p runtime.Prompt) error {
	s.Lock()
	defer s.Unlock()
	if err := s.Err(); err != nil {
		return err
	}
	// The protocol does not say when the history was last compacted.
	text := strings.TrimSpace(s.preamble + "\n\n" + p.WithLasting().Text)
	// A program takes a leading slash for one of its commands.
	if strings.HasPrefix(text, "/") {
		text = "\u2060" + text
	}
	prompt := []sdk.ContentBlock{sdk.TextBlock(text)}
	for _, image := range p.Images {
		data, err := image.Read()
		if err != nil {
			return err
		}
		if s.takesImages {
			prompt = append(prompt, sdk.ImageBlock(base64.StdEncoding.EncodeToString(data), image.Type))
		}
	}
	s.turn = &turn{tools: map[sdk.ToolCallId]*toolCall{}}
	s.send(prompt)
	return nil
}

func (s *session) send(prompt []sdk.ContentBlock) {
	s.turn.withoutImages = nil
	if len(prompt) > 1 {
		s.turn.withoutImages = prompt[:1]
	}
	request := sdk.PromptRequest{SessionId: s.id, Prompt: prompt}
	stdio.Request(&s.rpc, sdk.AgentMethodSessionPrompt, request, s.answered)
}

// answered takes the reply to a prompt.
func (s *session) answered(reply stdio.Reply[json.RawMessage]) {
	if reply.Error != nil && !s.turn.cancelled && s.turn.withoutImages != nil {
		// One damaged picture can fail a whole prompt. The agent can still open the files.
		s.send(s.turn.withoutImages)
		return
	}
	done := runtime.Done{Failure: failureOf(reply)}
	if done.Failure != nil && s.turn.cancelled {
		// The protocol does not promise that a cancelled tool's processes have ended.
		done = runtime.Done{Interrupted: true, Leftovers: s.turn.cutTools}
	}
	if done.Failure != nil && done.Failure.Cause == fault.Declined && s.turn.writing {
		s.Emit(runtime.Retract{Passages: 1})
	}
	s.turn = nil
	s.Emit(done)
}

// Interrupt implements runtime.Session.
func (s *session) Interrupt(context.Context) error {
	s.Lock()
	defer s.Unlock()
	if s.turn == nil || s.turn.cancelled {
		return nil
	}
	s.turn.cancelled = true
	s.turn.cutTools = len(s.turn.tools) > 0
	stdio.Notify(&s.rpc, sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: s.id})
	return nil
}

// Line implements stdio.Handler.
func (s *session) Line(line []byte) {
	in := stdio.Read[json.RawMessage](&s.rpc, line)
	switch {
	case in.Method == sdk.ClientMethodSessionRequestPermission:
		s.permit(in.ID, in.Params)
	case in.Method != "" && in.ID != nil:
		s.Refuse(in.ID)
	case in.Method == sdk.ClientMethodSessionUpdate && s.turn != nil:
		var notification sdk.SessionNotification
		// Later versions add kinds of update, so one that cannot be read is skipped.
		if err := json.Unmarshal(in.Params, &notification); err == nil && notification.SessionId == s.id {
			s.follow(notification.Update)
		}
	}
}

// follow turns an update into the running turn's events.
func (s *session) follow(u sdk.SessionUpdate) {
	switch {
	case u.AgentMessageChunk != nil:
		s.followText(u.AgentMessageChunk)
	case u.ToolCall != nil:
		s.followTool(u.ToolCall)
	case u.ToolCallUpdate != nil:
		s.followTool(laterUpdate(u.ToolCallUpdate))
	case u.UsageUpdate != nil:
		s.Emit(runtime.ContextSize(u.UsageUpdate.Size))
	case u.Plan != nil:
		s.Emit(todosOf(u.Plan.Entries))
	case u.AgentThoughtChunk != nil:
		s.Emit(runtime.Thinking{})
	default:
		return
	}
	s.turn.withoutImages = nil
	if !s.remembered {
		s.remembered = true
		s.Emit(runtime.Remembered{Memory: string(s.id) + s.mark})
	}
}

func (s *session) followText(chunk *sdk.SessionUpdateAgentMessageChunk) {
	text := valueOf(chunk.Content.Text).Text
	if text == "" {
		return
	}
	message := valueOf(chunk.MessageId)
	if message != s.turn.message {
		s.endPassage()
	}
	s.Emit(runtime.Text{Text: text, Opens: !s.turn.writing})
	if s.turn.written.Len() < maxKept {
		s.turn.written.WriteString(startOf(text))
	}
	s.turn.writing = true
	s.turn.message = message
}

// Ended implements stdio.Handler.
func (s *session) Ended(err error) {
	if s.turn != nil {
		s.turn = nil
		s.Emit(runtime.Done{Failure: &runtime.Failure{Cause: fault.Exited, Err: err}})
	}
}
