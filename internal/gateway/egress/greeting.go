package egress

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
)

// TLS records begin with a byte in this range. A host may skip others before the greeting.
const firstRecordType, lastRecordType = 0x14, 0x18

// checkGreeting gives all that a sandbox sends into a tunnel, unless it greets a site that it could not have a tunnel
// to. Sites on one CDN share their addresses, and the name in the TLS greeting picks among them.
func (p *Proxy) checkGreeting(fromNear *bufio.Reader, t target) (io.Reader, error) {
	// An address that the owner lists stands for every site there.
	isAddress := net.ParseIP(t.host) != nil
	granted, _ := p.access(t)
	if t.port != usualPorts["https"] || isAddress && granted.listed {
		return fromNear, nil
	}
	first, _ := fromNear.Peek(1) // with nothing sent, there is nothing to check
	if len(first) == 0 || first[0] < firstRecordType || first[0] > lastRecordType {
		return fromNear, nil
	}
	var greeting bytes.Buffer
	name, err := greetedName(io.TeeReader(fromNear, &greeting))
	if err != nil {
		return nil, err
	}
	if name != "" {
		greeted, err := parseTarget(name, t.port)
		if err != nil {
			return nil, err
		}
		if there, _ := p.access(greeted); !there.opaque() {
			return nil, refusal("this connection is for " + t.entry() + " alone")
		}
	}
	return io.MultiReader(&greeting, fromNear), nil
}

var errGreeted = errors.New("the greeting has been read")

// greetedName reads a TLS client's first message, and gives the server's name in it, which may be empty.
func greetedName(from io.Reader) (name string, _ error) {
	config := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name = hello.ServerName
		return nil, errGreeted
	}}
	err := tls.Server(mute{from: from}, config).Handshake()
	if errors.Is(err, errGreeted) {
		return name, nil
	}
	return "", err
}

// mute is as much of a connection as a handshake uses. It sends nothing.
type mute struct {
	net.Conn
	from io.Reader
}

func (m mute) Read(b []byte) (int, error) { return m.from.Read(b) }
func (m mute) Write([]byte) (int, error)  { return 0, io.ErrClosedPipe }
