package login

import (
	"context"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
)

// Pasted is the kind of ring that carries a code, sealed, to the node on which its sign-in began. One with no code says that it failed.
const Pasted = "pasted"

func (k *Manager) ring(id, code string) {
	k.Store.NotifyNodes(Pasted, k.Sealer.Seal(Pasted, []byte(code+"\n"+id)))
}

// relay gives a code to the other nodes, and waits for the login to be stored. A sign-in with no code may have ended already.
func (k *Manager) relay(ctx context.Context, o offer, code string) chat.Response {
	since, failed := o.at, make(chan struct{}, 1)
	k.relays.Store(o.payerID(), failed)
	defer k.relays.CompareAndDelete(o.payerID(), failed)
	if code != "" && !keyForm.MatchString(code) {
		return badCode
	} else if code != "" {
		since = time.Now().Add(-time.Second)
		k.ring(o.payerID(), code)
	}
	for {
		if row, err := k.Store.GetLogin(ctx, o.holder, string(o.Provider), string(o.kind)); err == nil && row.CreatedAt.After(since) {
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

// Paste takes such a ring.
func (k *Manager) Paste(ring string) {
	opened, _ := k.Sealer.Open(Pasted, ring) // what cannot be opened names no sign-in
	code, id, _ := strings.Cut(string(opened), "\n")
	k.mu.Lock()
	s := k.signIns[id]
	k.mu.Unlock()
	if failed, waiting := k.relays.Load(id); waiting && code == "" {
		async.Notify(failed.(chan struct{}))
	} else if s != nil && code != "" && async.IsClosed(s.asked) && !async.IsClosed(s.done) && s.step.Paste != nil {
		go panics.Log(k.Log, func() { s.step.Paste(code) })
	}
}
