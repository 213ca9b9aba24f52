package console

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/app/shell"
)

// mayWrite offers a tab to those whose role lets them speak to agents.
func mayWrite(by ops.Caller, _ resource.Conversation) bool { return by.Can(resource.Write) }

func showTerminal(v *visit) error {
	id := v.conversationID()
	if err := v.Ops.Visits.MayBrowse(v.ctx, v.by, id); err != nil {
		return err
	}
	f := frame{Title: "Terminal", Styles: []string{"sandbox.css"}}
	if err := v.Ops.Visits.MayUseTerminal(v.ctx, v.by, id); err != nil {
		return v.showTab(f, empty("lock", sentence(v.refusalFor(err).Say)), nil)
	}
	if v.xterm() == nil {
		return v.showTab(f, noXterm(id), nil)
	}
	f.Scripts = []string{"terminal.js"}
	return v.showTab(f, terminalPage(id), nil)
}

func terminalSocket(v *visit) error {
	// A browser always names the page that opens a WebSocket, and sends the cookie whichever page that is.
	if v.r.Header.Get("Origin") == "" {
		return &ops.Refusal{Fault: ops.Forbidden, Say: "a terminal opens only from the console's own page"}
	}
	own := v.ownURL()
	return shell.Request{
		Ops: v.Ops, Conversation: v.conversationID(), Origin: own.Scheme + "://" + own.Host, Log: v.Log,
		Caller: func(ctx context.Context) (ops.Caller, error) {
			now := visit{Console: v.Console, ctx: ctx, r: v.r}
			err := now.identify()
			return now.by, err
		},
	}.Serve(v.w, v.r)
}

func (c Console) xterm() map[string]string {
	if c.Xterm == nil {
		return nil
	}
	return c.Xterm()
}

func xtermFile(v *visit) error {
	file, known := v.xterm()[v.path("name")]
	if !known {
		return noSuchPage(v)
	}
	v.w.Header().Set("Cache-Control", "no-cache")
	// npm gives every version's files the same time.
	v.w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256([]byte(file))))
	http.ServeFile(v.w, v.r, file)
	return nil
}
