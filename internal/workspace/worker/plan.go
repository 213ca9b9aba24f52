package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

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

func (l *Launcher) loginsDir() string { return filepath.Join(l.Dir, "open-logins") }

// loginFolder is a login on disk, for as long as one program runs.
type loginFolder struct {
	dir     string
	planner runtime.Planner
}

// maxLoginFile is far more than credentials take.
const maxLoginFile = 256 << 10

func (l *Launcher) openLogin(name string, login []byte) (f loginFolder, err error) {
	var ok bool
	if f.planner, ok = l.Runtimes.Get()[name].(runtime.Planner); !ok {
		return f, fmt.Errorf("%s is not installed, or takes no plans", name)
	}
	var files map[string][]byte
	if err := errors.Join(json.Unmarshal(login, &files), os.MkdirAll(l.loginsDir(), 0o700)); err != nil {
		return f, err
	}
	if f.dir, err = os.MkdirTemp(l.loginsDir(), ""); err != nil {
		return f, err
	}
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(f.dir, filepath.Base(name)), content, 0o600))
	}
	if err != nil {
		f.close()
	}
	return f, err
}

// close erases the folder, and returns the login that was in it, or nil.
func (f loginFolder) close() (login []byte) {
	// What cannot be erased now goes at the next start.
	defer func() { _ = sandbox.Erase(f.dir) }()
	files := map[string][]byte{}
	for _, name := range f.planner.PlanFiles() {
		if files[name] = sandbox.Read(f.dir, name, maxLoginFile); len(files[name]) == 0 {
			return nil
		}
	}
	login, _ = json.Marshal(files)
	return login
}

// SignIn runs a runtime's own sign-in, in a sandbox that reaches its vendor alone.
func (l *Launcher) SignIn(ctx context.Context, name string, ask func(runtime.SignInStep)) (login []byte, err error) {
	folder, err := l.openLogin(name, []byte("{}"))
	if err != nil {
		return nil, err
	}
	spec := sandbox.Spec{Dir: folder.dir + ".box", Login: folder.dir}
	proxy := l.Egress
	proxy.Network, proxy.Refused = folder.planner.PlanHosts(), func(string) {}
	spec.Gateway = egress.New(proxy)
	box, err := l.Sandbox.Open(spec)
	if err == nil {
		err = folder.planner.SignIn(ctx, box, ask)
		box.Close()
	}
	if login = folder.close(); err == nil && login == nil {
		err = errors.New("the sign-in left no login")
	}
	return login, errors.Join(err, sandbox.Erase(spec.Dir))
}
