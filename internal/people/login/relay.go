package login

import (
	"context"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
)

// Pasted is the kind of notification that carries a code, sealed, to the node on which its sign-in began. A
// notification with no code says that the sign-in failed.
const Pasted = "pasted"

func (k *Manager) notifyNodes(id, code string) {
	k.Store.NotifyNodes(Pasted, k.Sealer.Seal(Pasted, []byte(code+"\n"+id)))
}

// relay gives a code to the other nodes, and waits for the login to be stored.
func (k *Manager) relay(ctx context.Context, o offer, code string) chat.Response {
	failed := make(chan struct{}, 1)
	k.relays.Store(o.payerID(), failed)
	defer k.relays.CompareAndDelete(o.payerID(), failed)

	// A sign-in with no code may have ended already, so any login since the offer counts.
	since := o.at
	if code != "" {
		if !keyForm.MatchString(code) {
			return badCode
		}
		since = time.Now().Add(-time.Second)
		k.notifyNodes(o.payerID(), code)
	}
	for {
		row, err := k.Store.GetLogin(ctx, o.holder, o.storedAs(), string(o.kind))
		if err == nil && row.CreatedAt.After(since) {
			return o.connected()
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-failed:
			return chat.Response{Say: sayFailed}
		case <-ctx.Done():
			return chat.Response{Say: sayUnfinished}
		}
	}
}

// Paste takes a notification of the kind Pasted.
func (k *Manager) Paste(sealed string) {
	opened, _ := k.Sealer.Open(Pasted, sealed) // what cannot be opened names no sign-in
	code, id, _ := strings.Cut(string(opened), "\n")
	if code == "" {
		if failed, waiting := k.relays.Load(id); waiting {
			async.Notify(failed.(chan struct{}))
		}
		return
	}
	s := k.lastSignIn(id)
	if s != nil && async.IsClosed(s.asked) && !async.IsClosed(s.done) && s.step.Paste != nil {
		go panics.Log(k.Log, func() { s.step.Paste(code) })
	}
}
