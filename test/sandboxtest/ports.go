package sandboxtest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"parley/internal/workspace/sandbox"
)

// greeter prints the port that it has been given at an address, or "none", and then greets each connection.
const greeter = `perl -MIO::Socket::IP -e '$| = 1;
	$l = IO::Socket::IP->new(Listen => 16, LocalHost => $ARGV[0], LocalPort => 0) or print("none\n"), exit;
	print $l->sockport, "\n"; while ($c = $l->accept) { print $c "hello"; close $c }' `

// nextPort reads a greeter's port. It is 0 if the box does not have the address.
func nextPort(t *testing.T, output *bufio.Reader) int {
	t.Helper()
	line, err := output.ReadString('\n')
	must(t, err)
	port, _ := strconv.Atoi(strings.TrimSpace(line))
	return port
}

func greet(t *testing.T, box sandbox.Box, address string) (int, sandbox.Process) {
	t.Helper()
	p := start(t, box, greeter+address)
	return nextPort(t, bufio.NewReader(p.Stdout())), p
}

func hearGreeting(t *testing.T, box sandbox.Box, port int) error {
	conn, err := box.Dial(t.Context(), port)
	if err != nil {
		return err
	}
	defer conn.Close()
	if said, _ := io.ReadAll(conn); string(said) != "hello" {
		return fmt.Errorf("port %d said %q", port, said)
	}
	return nil
}

func wantPorts(t *testing.T, box sandbox.Box, want ...int) {
	t.Helper()
	got, err := box.Ports(t.Context())
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the box has the ports %v (%v), want %v", got, err, want)
	}
}

func wantNoListener(t *testing.T, box sandbox.Box, ports ...int) {
	t.Helper()
	for _, port := range ports {
		if _, err := box.Dial(t.Context(), port); !errors.Is(err, sandbox.ErrNoListener) {
			t.Errorf("port %d gave %v", port, err)
		}
	}
}

func runPorts(t *testing.T, s sandbox.Sandbox) {
	subtest(t, s, "VIEW-1 a program's port is listed and reached, at each address of localhost", func(t *testing.T) {
		box := Open(t, s, sandbox.Spec{})
		for _, address := range []string{"127.0.0.1", "127.0.0.2", "0.0.0.0", "::1", "::"} {
			port, server := greet(t, box, address)
			if port == 0 && strings.Contains(address, ":") {
				continue // there is no IPv6
			}
			wantPorts(t, box, port)
			must(t, hearGreeting(t, box, port))
			server.Kill()
			wantPorts(t, box)
			wantNoListener(t, box, port)
		}
	})

	subtest(t, s, "VIEW-1 a port takes connections side by side, until the box stops", func(t *testing.T) {
		box := Open(t, s, sandbox.Spec{})
		port, _ := greet(t, box, "127.0.0.1")
		var all errgroup.Group
		for range 8 {
			all.Go(func() error { return hearGreeting(t, box, port) })
		}
		must(t, all.Wait())
		box.Stop()
		if err := hearGreeting(t, box, port); err == nil {
			t.Error("a stopped box answered")
		}
	})

	subtest(t, s, "VIEW-1 the ports of the gateway, the host and another box are not reached", func(t *testing.T) {
		box := Open(t, s, sandbox.Spec{})
		gateway, err := url.Parse(box.GatewayURL())
		must(t, err)
		gatewayPort, _ := strconv.Atoi(gateway.Port())
		theirs, _ := greet(t, Open(t, s, sandbox.Spec{}), "127.0.0.1")
		// The test's own listeners stand for the host's.
		for _, address := range []string{"127.0.0.1:0", ":0"} {
			host, err := net.Listen("tcp", address)
			must(t, err)
			defer host.Close()
			wantNoListener(t, box, host.Addr().(*net.TCPAddr).Port)
		}
		wantNoListener(t, box, gatewayPort, theirs)
		wantPorts(t, box)
	})

	subtest(t, s, "VIEW-1 a program can hide its own port, and its commands' ports still show", func(t *testing.T) {
		box := Open(t, s, sandbox.Spec{})
		script := "read < <(" + greeter + "127.0.0.1 < /dev/null); echo $REPLY; exec " + greeter + "127.0.0.1"
		p, err := box.Start(t.Context(), sandbox.Command{
			Program: "/bin/bash", Inside: true, Args: []string{"-c", script}, HidePorts: true,
		})
		must(t, err)
		output := bufio.NewReader(p.Stdout())
		commands := nextPort(t, output)
		own := nextPort(t, output)
		wantPorts(t, box, commands)
		must(t, hearGreeting(t, box, commands))
		wantNoListener(t, box, own)
	})
}
