package egress

import (
	"bufio"
	"crypto/tls"
	"net"
	"net/http"
	"time"
)

// tlsHandshake is the first byte that a TLS client sends.
const tlsHandshake = 0x16

// intercept answers a tunnel in its host's place, and checks each request in it. Some clients open a tunnel for plain
// HTTP too. Nothing else gets through.
func (p *Proxy) intercept(near net.Conn, fromNear *bufio.Reader, t target) {
	first, err := fromNear.Peek(1)
	if err != nil {
		near.Close()
		return
	}
	scheme := "http"
	near = bufferedConn{near, fromNear}
	if first[0] == tlsHandshake {
		scheme = "https"
		near = tls.Server(near, &tls.Config{
			NextProtos:     []string{"h2", "http/1.1"},
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return p.certificate(t) },
		})
	}
	serveOne(near, func(w http.ResponseWriter, r *http.Request) {
		// Many sites may share an address, where the Host header alone picks one.
		if named, err := parseTarget(r.Host, t.port); err != nil || named != t {
			fail(w, r, refusal("this connection is for "+t.entry()+" alone"))
			return
		}
		if r.URL.Opaque != "" {
			fail(w, r, refusal("that is not a path"))
			return
		}
		r.URL.Scheme = scheme
		r.URL.Host = t.address()
		p.forward(w, r)
	})
}

func (p *Proxy) certificate(t target) (*tls.Certificate, error) {
	store, err := p.store()
	if err != nil {
		return nil, err
	}
	return store.Certificate(t.host)
}

// serveOne has a connection served in the background, and closed when its client is done.
func serveOne(conn net.Conn, handle http.HandlerFunc) {
	server := http.Server{Handler: handle, ReadHeaderTimeout: time.Minute, ErrorLog: discardLog}
	_ = server.Serve(&oneConn{conn: conn}) // it returns as soon as it has the connection
}

// oneConn is a listener with one connection.
type oneConn struct {
	conn     net.Conn
	accepted bool
}

func (l *oneConn) Accept() (net.Conn, error) {
	if l.accepted {
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }
