package box

import (
	"context"
	"net"
	"net/http"
	"os"
	"strconv"

	"parley/internal/workspace/sandbox"
)

// probeScript is given a file outside, a port of the server's, and the server's process.
const probeScript = `: > file || exit
breach() { echo "it lets a program $1" >&2; exit 1; }
{ : < "$0"; } 2>/dev/null && breach "read the host's files"
{ : < /dev/tcp/127.0.0.1/$1; } 2>/dev/null && breach "reach the host's ports"
test "$PPID" != 1 && kill -0 $2 2>/dev/null && breach "signal the server"
: < /dev/tcp/127.0.0.1/${http_proxy##*:}`

// Probe runs a program in a real box under dir, which must work inside and get no further.
func Probe(ctx context.Context, s sandbox.Sandbox, dir string) error {
	dir, err := os.MkdirTemp(dir, ".probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	port, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer port.Close()
	b, err := s.Open(ctx, sandbox.Spec{Dir: dir, Gateway: http.NotFoundHandler()})
	if err != nil {
		return err
	}
	defer b.Close()
	hostPort := port.Addr().(*net.TCPAddr).Port
	args := []string{"-c", probeScript, dir, strconv.Itoa(hostPort), strconv.Itoa(os.Getpid())}
	p, err := b.Start(ctx, sandbox.Command{Program: "/bin/bash", Args: args})
	if err != nil {
		return err
	}
	return p.Wait()
}
