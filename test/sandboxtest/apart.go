package sandboxtest

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"parley/internal/lib/unixsock"
)

// ServeApart runs a web server that others wrote until the test ends, and gives the way to it. The server has
// namespaces of its own, and can write only to dir, where it starts. It must listen on the Unix socket in $PORT.
func ServeApart(t *testing.T, dir string, command ...string) *http.Transport {
	t.Helper()
	confinement := []string{
		"--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", dir, dir, "--chdir", dir,
	}
	cmd := exec.Command("bwrap", append(confinement, command...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "PORT=./socket"}
	cmd.Stderr = t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()         // it was killed
	})
	socket := filepath.Join(dir, "socket")
	Eventually(t, "the server listens", func() bool {
		_, err := os.Stat(socket)
		return err == nil
	})
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return unixsock.Dial(ctx, socket) }
	return &http.Transport{DialContext: dial, DisableKeepAlives: true}
}
