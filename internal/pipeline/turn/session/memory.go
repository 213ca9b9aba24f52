package session

import (
	"context"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// Memory knows where the runtime keeps the conversation, for one turn.
type Memory struct {
	Conversation chat.ConversationID
	// Runtime is the turn's.
	Runtime string
	Session *Session
	Store   *store.Queries
	Claim   *store.Claim

	row store.Conversation
}

func (m *Memory) read(ctx context.Context) (err error) {
	m.row, err = m.Store.GetConversation(ctx, m.Conversation)
	return err
}

// Row is the conversation's row as it stands after the working tree was opened, with the present memory.
func (m *Memory) Row() store.Conversation { return m.row }

// HandedOut has the trees that people have taken with `parley checkout`. Unlike Row, a tool call may use it.
func (m *Memory) HandedOut() []string { return strings.Fields(m.row.HandedOut) }

// resumable is the memory to start the program on. It is empty if another runtime wrote that.
func (m *Memory) resumable() string {
	if m.row.Runtime != m.Runtime {
		return ""
	}
	return m.row.Memory
}

// Keep stores where the program says that it keeps the conversation.
func (m *Memory) Keep(ctx context.Context, memory string) error {
	m.Session.remembers = true
	if m.row.Runtime == m.Runtime && m.row.Memory == memory {
		return nil
	}
	m.row.Runtime = m.Runtime
	m.row.Memory = memory
	return m.save(ctx)
}

// SetAside has the next program start with no memory. The stored one stays until that program reports its own.
func (m *Memory) SetAside() { m.row.Memory = "" }

// Restore gives the conversation back the memory of an earlier Row.
func (m *Memory) Restore(ctx context.Context, earlier store.Conversation) error {
	m.row = earlier
	return m.save(ctx)
}

func (m *Memory) save(ctx context.Context) error {
	return m.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.SetMemory(ctx, tx.ID, m.row.Runtime, m.row.Memory)
	})
}
