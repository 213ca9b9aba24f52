package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"time"

	"parley/internal/gateway/egress"
	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
)

// Plan is a person's subscription, lent to one worker.
type Plan struct {
	// Login is what SignIn returned. Parley does not look inside its files.
	Login []byte
	// URL stands in for the vendor's address, unless it is empty.
	URL string
	// Release is called once, with the login as the program left it, or nil if that is unusable.
	Release func(login []byte) error
}

func (p Plan) hosts(planner runtime.Planner) []string {
	if u, err := url.Parse(p.URL); err == nil && u.Host != "" {
		return append(planner.PlanHosts(), u.Host)
	}
	return planner.PlanHosts()
}

const (
	// maxLoginFile is far more than credentials take.
	maxLoginFile = 256 << 10
	// loginReadTimeout bounds the reading of a login, which must not end with the turn's context.
	loginReadTimeout = 30 * time.Second
)

// openLogin is a login that is on disk for as long as one program runs.
type openLogin struct {
	planner runtime.Planner
	// dir is lent to the box for its Login place.
	dir   string
	files map[string][]byte
	// encoded is the newest form of the login, or nil if the program has left it unusable.
	encoded []byte
}

func (l *Launcher) openLogin(runtimeName string, encoded []byte) (*openLogin, error) {
	planner, ok := l.Runtimes.Get()[runtimeName].(runtime.Planner)
	if !ok {
		return nil, fmt.Errorf("%s is not installed, or takes no plans", runtimeName)
	}
	var files map[string][]byte
	if err := json.Unmarshal(encoded, &files); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(l.loginsDir(), 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(l.loginsDir(), "")
	if err != nil {
		return nil, err
	}
	return &openLogin{planner: planner, dir: dir, files: files, encoded: encoded}, nil
}

func (o *openLogin) writeTo(ctx context.Context, box sandbox.Files) error {
	for name, content := range o.files {
		if err := box.WriteFile(ctx, sandbox.Login, path.Base(name), content); err != nil {
			return err
		}
	}
	return nil
}

// readFrom takes the login as the program left it. If the box cannot be reached, the login stays as it was.
func (o *openLogin) readFrom(box sandbox.Files) {
	ctx, cancel := context.WithTimeout(context.Background(), loginReadTimeout)
	defer cancel()
	files := map[string][]byte{}
	for _, name := range o.planner.PlanFiles() {
		content, err := box.ReadFile(ctx, sandbox.Login, name, maxLoginFile)
		if err != nil && !errors.Is(err, sandbox.ErrNoFile) {
			return
		}
		if len(content) == 0 {
			o.encoded = nil
			return
		}
		files[name] = content
	}
	o.encoded, _ = json.Marshal(files) // a map of bytes cannot fail
}

func (o *openLogin) erase() {
	_ = sandbox.Erase(o.dir) // what is left goes at the next start
}

// SignIn runs a runtime's own sign-in, in a sandbox that reaches its vendor alone.
func (l *Launcher) SignIn(ctx context.Context, name string, ask func(runtime.SignInStep)) ([]byte, error) {
	login, err := l.openLogin(name, []byte("{}"))
	if err != nil {
		return nil, err
	}
	defer login.erase()
	login.encoded = nil
	proxy := l.Egress
	proxy.Network = login.planner.PlanHosts()
	spec := sandbox.Spec{Dir: login.dir + ".box", Login: login.dir, Gateway: egress.New(proxy)}
	signInErr := l.runSignIn(ctx, spec, proxy, login, ask)
	eraseErr := sandbox.Erase(spec.Dir)
	return login.encoded, errors.Join(signInErr, eraseErr)
}

func (l *Launcher) runSignIn(
	ctx context.Context, spec sandbox.Spec, proxy egress.Options, login *openLogin, ask func(runtime.SignInStep),
) error {
	box, err := l.openBox(ctx, spec, proxy, nil)
	if err != nil {
		return err
	}
	defer box.Close()
	if err := login.planner.SignIn(ctx, box, ask); err != nil {
		return err
	}
	box.Stop()
	login.readFrom(box)
	if login.encoded == nil {
		return errors.New("the sign-in left no login")
	}
	return nil
}
