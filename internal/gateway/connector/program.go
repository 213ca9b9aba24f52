package connector

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"parley/internal/gateway/egress"
	"parley/internal/workspace/sandbox"
)

// connectOverPipes starts a server that is a program, in a sandbox of its own.
func (l *Link) connectOverPipes(ctx context.Context, s *session) (_ *mcp.ClientSession, err error) {
	var token string
	if l.Credential != nil {
		if token, err = l.credential(ctx); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(l.dialer.Dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(l.dialer.Dir, "mcp-")
	if err != nil {
		return nil, err
	}
	proxy := l.dialer.Egress
	proxy.Network = l.Network
	proxy.Refused = func(entry string) { l.dialer.Refused(l.Name, entry) }
	spec := sandbox.Spec{Dir: dir, Mounts: l.Mounts, Gateway: egress.New(proxy), Limits: sandbox.DefaultLimits}
	box, err := l.dialer.Sandbox.Open(ctx, spec)
	if err != nil {
		return nil, errors.Join(err, sandbox.Erase(dir))
	}
	s.onHangUp(func() {
		box.Close()
		_ = sandbox.Erase(dir) // what is left goes at the next start
	})
	s.cache = l.openCache(spec.HostFolders().Home, token)
	if err := proxy.Equip(ctx, box); err != nil {
		return nil, err
	}
	p, err := box.Start(ctx, l.command(token))
	if err != nil {
		return nil, err
	}
	pipes := &mcp.IOTransport{Reader: programOutput{p}, Writer: p.Stdin(), MaxLineLength: maxMessage}
	return l.client(s).Connect(ctx, pipes, nil)
}

// command runs the program where the sandbox shows it, or else brings in that one file.
func (s Server) command(token string) sandbox.Command {
	cmd := sandbox.Command{Program: "/bin/bash", Args: append([]string{"-c", `exec "$@"`, s.Name}, s.Command...)}
	if program := s.Command[0]; filepath.IsAbs(program) && !s.shows(program) {
		cmd = sandbox.Command{Program: program, Args: s.Command[1:]}
	}
	for _, pair := range s.Env {
		cmd.Env = append(cmd.Env, strings.ReplaceAll(pair, "{token}", token))
	}
	return cmd
}

// shows reports whether the server's sandbox has a path of the host's.
func (s Server) shows(path string) bool {
	shown := append([]string{"/usr", "/bin"}, s.Mounts...)
	return slices.ContainsFunc(shown, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
}

// programOutput reads a program's output. If the program failed, its error takes the place of io.EOF.
type programOutput struct{ sandbox.Process }

func (p programOutput) Read(b []byte) (int, error) {
	n, err := p.Stdout().Read(b)
	if errors.Is(err, io.EOF) {
		if cause := p.Wait(); cause != nil {
			return n, cause
		}
	}
	return n, err
}

func (p programOutput) Close() error {
	p.Kill()
	return nil
}
