package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
)

// ErrTerminalLost means that a terminal's connection ended before its shell did.
var ErrTerminalLost = errors.New("the connection to the terminal was lost, which ends its shell; the files stay")

// silentFor is three times the time between the server's pings.
const silentFor = 45 * time.Second

// Terminal is a shell in a conversation's sandbox. It must be closed.
type Terminal struct {
	conn *websocket.Conn
	// silence closes the connection when the server has not been heard for too long.
	silence *time.Timer
}

// Terminal opens one. A refusal that takes the server some time to find comes from Show.
func (c *Client) Terminal(ctx context.Context, id chat.ConversationID, rows, columns int) (*Terminal, error) {
	t := &Terminal{}
	address := fmt.Sprintf("%s/v1/conversations/%s/terminal?rows=%d&columns=%d",
		c.base, url.PathEscape(string(id)), rows, columns)
	conn, resp, err := websocket.Dial(ctx, address, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
		HTTPClient: c.http,
		HTTPHeader: http.Header{"Authorization": {"Bearer " + c.token}},
		OnPingReceived: func(context.Context, []byte) bool {
			t.silence.Reset(silentFor)
			return true
		},
	})
	if err != nil && resp != nil {
		return nil, c.readProblem(resp)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err
	}
	if err != nil {
		return nil, err
	}
	t.conn = conn
	t.silence = time.AfterFunc(silentFor, t.Close)
	return t, nil
}

// Type sends keys.
func (t *Terminal) Type(ctx context.Context, keys []byte) error {
	for part := range slices.Chunk(keys, resource.MaxTerminalMessage) {
		if err := t.conn.Write(ctx, websocket.MessageBinary, part); err != nil {
			return err
		}
	}
	return nil
}

// Resize tells the shell of a new size.
func (t *Terminal) Resize(ctx context.Context, rows, columns int) error {
	return wsjson.Write(ctx, t.conn, resource.TerminalControl{Rows: uint16(rows), Columns: uint16(columns)})
}

// Show copies the output to a screen until the terminal ends.
func (t *Terminal) Show(ctx context.Context, screen io.Writer) (end resource.TerminalEnd, _ error) {
	for {
		kind, data, err := t.conn.Read(ctx)
		if ctx.Err() != nil {
			return end, ctx.Err()
		}
		if err != nil {
			return end, ErrTerminalLost
		}
		if kind == websocket.MessageText {
			err := json.Unmarshal(data, &end)
			return end, err
		}
		if _, err := screen.Write(data); err != nil {
			return end, err
		}
		_ = wsjson.Write(ctx, t.conn, resource.TerminalControl{Shown: len(data)}) // the next read says what is wrong
	}
}

// Close ends the shell.
func (t *Terminal) Close() {
	_ = t.conn.CloseNow() // it may be closed already
}
