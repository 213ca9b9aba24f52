package codex

import (
	"context"
	"errors"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
	"parley/internal/workspace/sandbox"
)

var _ runtime.Planner = Runtime{}

// PlanHosts implements runtime.Planner.
func (Runtime) PlanHosts() []string { return []string{"chatgpt.com", "auth.openai.com"} }

// PlanFiles implements runtime.Planner.
func (Runtime) PlanFiles() []string { return []string{"auth.json"} }

// signIn waits for the end of a device-code login.
type signIn struct {
	rpc
	done chan error
}

// SignIn implements runtime.Planner.
func (r Runtime) SignIn(ctx context.Context, box sandbox.Box, ask func(runtime.SignInStep)) error {
	const settings = `cli_auth_credentials_store = "file"` + "\n" + quiet
	if err := box.WriteFile(ctx, sandbox.Login, "config.toml", []byte(settings)); err != nil {
		return err
	}
	connection, err := r.launch(ctx, box, box.Inside().Login)
	if err != nil {
		return err
	}
	s := &signIn{rpc: connection, done: make(chan error, 1)}
	s.Listen(s)
	defer s.Close()
	if err := greet(ctx, &s.rpc); err != nil {
		return err
	}
	begun, err := stdio.Call(ctx, &s.rpc, "account/login/start", loginParams{Type: "chatgptDeviceCode"})
	if err != nil {
		return err
	}
	ask(runtime.SignInStep{URL: begun.VerificationURL, Code: begun.UserCode})
	select {
	case err := <-s.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

var _ stdio.Handler = (*signIn)(nil)

func (s *signIn) Line(line []byte) {
	in := stdio.Read[notification](&s.rpc, line)
	if in.Method != "account/login/completed" {
		return
	}
	if in.Params.Success {
		s.Ended(nil)
	} else {
		s.Ended(errors.New("the vendor did not confirm the sign-in"))
	}
}

func (s *signIn) Ended(err error) {
	if len(s.done) == 0 {
		s.done <- err
	}
}
