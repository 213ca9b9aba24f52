package login

import (
	"context"
	"fmt"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/runtime"
	"parley/internal/store"
)

// signInFor is as long as a vendor's code lasts.
const signInFor = 15 * time.Minute

// signIn is a vendor's flow under way. A person has at most one for each provider.
type signIn struct {
	cancel func()
	// asked is closed once step is set, and done once err is.
	asked, done chan struct{}
	step        runtime.SignInStep
	err         error
}

func (o offer) payerID() string { return payerID(o.holder, string(o.Provider), o.kind) }

func (k *Manager) signingIn(o offer, begin bool) *signIn {
	k.mu.Lock()
	defer k.mu.Unlock()
	s := k.signIns[o.payerID()]
	if !begin || s != nil && !async.IsClosed(s.done) {
		return s
	}
	ctx, cancel := context.WithTimeout(context.Background(), signInFor)
	s = &signIn{cancel: cancel, asked: make(chan struct{}), done: make(chan struct{})}
	k.signIns[o.payerID()] = s
	k.running.Go(func() {
		defer close(s.done)
		defer cancel()
		s.err = panics.Catch(func() error {
			login, err := k.signIn(ctx, o, func(step runtime.SignInStep) {
				s.step = step
				close(s.asked)
			})
			if err != nil {
				return err
			}
			return k.save(ctx, o, login)
		})
		if s.err != nil {
			k.Log.Warn("a sign-in failed", "login", o.payerID(), "err", s.err)
			k.ring(o.payerID(), "")
		}
	})
	return s
}

func (k *Manager) signIn(ctx context.Context, o offer, ask func(runtime.SignInStep)) ([]byte, error) {
	if o.kind == Plan {
		return k.SignIn(ctx, o.Name, ask)
	}
	return k.Dialer.SignIn(ctx, *o.Server, k.ConsoleURL, func(link string, paste func(string)) { ask(runtime.SignInStep{URL: link, Paste: paste}) })
}

const sayFailed = "The sign-in did not succeed. Press the button to start again."

func (k *Manager) beginSignIn(ctx context.Context, o offer) chat.Response {
	s := k.signingIn(o, true)
	select {
	case <-s.asked:
	case <-s.done:
		return chat.Response{Say: sayFailed}
	case <-ctx.Done():
		return chat.Response{Say: "The sign-in is starting. Press the button again in a moment."}
	}
	form := &chat.Form{Ref: o.ref, Title: "Sign in to " + o.Name, Submit: "Done", Link: s.step.URL}
	if s.step.Code != "" {
		form.Intro = fmt.Sprintf("Sign in on the vendor's page, and type the code %s there.", s.step.Code)
	} else {
		form.Intro = "Sign in on the vendor's page, and paste the code that it gives you."
		form.Fields = []chat.Field{{Name: field, Label: "Code"}}
	}
	if o.kind == Plan {
		form.Intro += " Your plan will serve your DMs only."
	}
	return chat.Response{Form: form}
}

func (k *Manager) finishSignIn(ctx context.Context, o offer, code string) chat.Response {
	s := k.signingIn(o, false)
	if len(k.Member.Peers()) > 0 && (s == nil || async.IsClosed(s.done)) {
		return k.relay(ctx, o, code)
	}
	if s == nil || !async.IsClosed(s.asked) {
		return chat.Response{Say: sayFailed}
	}
	if s.step.Paste != nil && !async.IsClosed(s.done) {
		if !keyForm.MatchString(code) {
			return badCode
		}
		s.step.Paste(code)
	}
	select {
	case <-s.done:
	case <-ctx.Done():
		return chat.Response{Say: sayUnfinished}
	}
	if s.err != nil {
		return chat.Response{Say: sayFailed}
	}
	return o.connected()
}

var badCode = chat.Response{Problems: map[string]string{field: "The code is one word. Paste it again."}}

const sayUnfinished = "The sign-in has not finished yet. !connections lists it once it has."

func (o offer) connected() chat.Response {
	if o.kind == OAuth {
		return chat.Response{Say: fmt.Sprintf("%s is connected, for your own turns.", o.Name)}
	}
	return chat.Response{Say: fmt.Sprintf("Your %s plan is connected, for your DMs.", o.Name)}
}

// Close ends the sign-ins under way.
func (k *Manager) Close() {
	k.mu.Lock()
	for _, s := range k.signIns {
		s.cancel()
	}
	k.mu.Unlock()
	k.running.Wait()
}

// Borrow waits until nobody else has a login, since using it may refresh it. release takes it back as it then is, or nil.
func (k *Manager) Borrow(ctx context.Context, p Payer) (login []byte, release func(refreshed []byte) error, err error) {
	free, err := k.lock(ctx, p.ID)
	if err != nil {
		return nil, nil, err
	}
	row, err := k.Store.GetLogin(ctx, p.holder, string(p.Provider), string(p.Kind))
	if err == nil {
		login, err = k.Sealer.Open(p.ID, row.Sealed)
	}
	if err != nil {
		free()
		return nil, nil, err
	}
	return login, func(refreshed []byte) error {
		defer free()
		if refreshed == nil {
			return nil
		}
		return k.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return tx.RefreshLogin(ctx, store.RefreshLoginParams{Identity: row.Identity, Provider: row.Provider, Was: row.Sealed, Sealed: k.Sealer.Seal(p.ID, refreshed)})
		})
	}, nil
}

func (k *Manager) lock(ctx context.Context, id string) (free func(), err error) {
	mine := make(chan struct{})
	for {
		k.mu.Lock()
		theirs, taken := k.held[id]
		if taken = taken && !async.IsClosed(theirs); !taken {
			k.held[id] = mine
		}
		k.mu.Unlock()
		if !taken {
			unlock, err := k.Member.Lock(ctx, "login "+id)
			if err != nil {
				close(mine)
				return nil, err
			}
			return func() {
				unlock()
				close(mine)
			}, nil
		}
		select {
		case <-theirs:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
