package login

import (
	"context"
	"fmt"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/runtime"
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

func (o offer) payerID() string { return payerID(o.holder, o.storedAs(), o.kind) }

// lastSignIn returns the newest sign-in for a payer's id on this node, or nil.
func (k *Manager) lastSignIn(id string) *signIn {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.signIns[id]
}

// ensureSignIn returns the sign-in that is under way for an offer, and starts one if there is none.
func (k *Manager) ensureSignIn(o offer) *signIn {
	k.mu.Lock()
	defer k.mu.Unlock()
	if s := k.signIns[o.payerID()]; s != nil && !async.IsClosed(s.done) {
		return s
	}
	ctx, cancel := context.WithTimeout(context.Background(), signInFor)
	s := &signIn{cancel: cancel, asked: make(chan struct{}), done: make(chan struct{})}
	k.signIns[o.payerID()] = s
	k.running.Go(func() {
		defer close(s.done)
		defer cancel()
		s.err = panics.Catch(func() error { return k.runSignIn(ctx, o, s) })
		if s.err != nil {
			k.Log.Warn("a sign-in failed", "login", o.payerID(), "err", s.err)
			k.notifyNodes(o.payerID(), "")
		}
	})
	return s
}

// runSignIn takes a person through the vendor's flow, and stores the login.
func (k *Manager) runSignIn(ctx context.Context, o offer, s *signIn) error {
	ask := func(step runtime.SignInStep) {
		s.step = step
		close(s.asked)
	}
	var login []byte
	var err error
	if o.kind == Plan {
		login, err = k.SignIn(ctx, o.Name, ask)
	} else {
		login, err = k.Dialer.SignIn(ctx, *o.Server, k.ConsoleURL, func(link string, paste func(string)) {
			ask(runtime.SignInStep{URL: link, Paste: paste})
		})
	}
	if err != nil {
		return err
	}
	return k.save(ctx, o, login)
}

const sayFailed = "The sign-in did not succeed. Press the button to start again."

func (k *Manager) beginSignIn(ctx context.Context, o offer) chat.Response {
	s := k.ensureSignIn(o)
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
	s := k.lastSignIn(o.payerID())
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
