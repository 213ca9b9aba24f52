package login

import (
	"context"
	"strings"
	"time"

	"parley/internal/bell"
	"parley/internal/chat"
)

// Pasted is the kind of ring that carries a code, sealed, to the node on which its sign-in began.
const Pasted = "pasted"

// relay gives a code to every node, and waits for the login to be stored.
func (k *Keeper) relay(ctx context.Context, o offer, code string) chat.Response {
	if code != "" {
		ring := k.Sealer.Seal(Pasted, []byte(code+"\n"+o.payerID()))
		k.Paste(ring)
		k.Store.Shout(Pasted, ring)
	}
	for ctx.Err() == nil {
		if row, err := k.Store.GetLogin(ctx, o.holder, string(o.Provider), string(o.kind)); err == nil && row.CreatedAt.After(o.at) {
			return o.connected()
		}
		time.Sleep(100 * time.Millisecond)
	}
	return chat.Response{Say: sayUnfinished}
}

// Paste takes such a ring.
func (k *Keeper) Paste(ring string) {
	opened, _ := k.Sealer.Open(Pasted, ring) // what cannot be opened names no sign-in
	code, id, _ := strings.Cut(string(opened), "\n")
	k.mu.Lock()
	s := k.signIns[id]
	k.mu.Unlock()
	if s != nil && keyForm.MatchString(code) && bell.Closed(s.asked) && !bell.Closed(s.done) && s.step.Paste != nil {
		go s.step.Paste(code)
	}
}
