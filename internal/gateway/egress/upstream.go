package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/proxy"
)

// This file reaches hosts through the server's own proxy, which the owner chose and the guard does not check.

// upstreamRefusal is the status with which the server's proxy turned a request down.
type upstreamRefusal int

func (status upstreamRefusal) Error() string {
	return fmt.Sprintf("the server's proxy answered %d %s", int(status), http.StatusText(int(status)))
}

func (p *Proxy) upstreamFor(r *http.Request) (*url.URL, error) { return p.Upstream(r.URL) }

// relaysPlain reports whether a plain request is handed to the server's proxy as it is. That is better than a tunnel,
// which most proxies open only to port 443, but it leaves the look-up to the proxy.
func (p *Proxy) relaysPlain(r *http.Request) (bool, error) {
	through, err := p.upstreamFor(r)
	if err != nil || through == nil {
		return false, err
	}
	t, err := parseTarget(r.URL.Host, usualPorts["http"])
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), dialFor)
	defer cancel()
	checked, err := p.route(ctx, "http", t)
	return len(checked.addresses) == 0, err
}

// dialThrough connects to an address through a proxy, or directly if that is nil.
func (p *Proxy) dialThrough(ctx context.Context, through *url.URL, address string) (net.Conn, error) {
	if through == nil {
		return p.Dial(ctx, "tcp", address)
	}
	if usualPorts[through.Scheme] == 0 {
		socks, err := proxy.FromURL(through, dialer(p.Dial))
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
	}
	at, err := parseTarget(through.Host, usualPorts[through.Scheme])
	if err != nil {
		return nil, fmt.Errorf("the server's proxy has no usable address: %s", through.Host)
	}
	conn, err := p.Dial(ctx, "tcp", at.address())
	if err != nil {
		return nil, err
	}
	if through.Scheme == "https" {
		config := p.verifying()
		config.ServerName = at.host
		conn = tls.Client(conn, config)
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	opened, err := openTunnel(conn, through.User, address)
	if err != nil {
		conn.Close()
	}
	return opened, err
}

func openTunnel(conn net.Conn, user *url.Userinfo, address string) (net.Conn, error) {
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{},
	}
	if user != nil {
		password, _ := user.Password()
		pair := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+pair)
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // what follows the header is the tunnel
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		return nil, upstreamRefusal(response.StatusCode)
	}
	return bufferedConn{conn, reader}, nil
}

// bufferedConn is a connection of which a reader may have taken the first bytes.
type bufferedConn struct {
	net.Conn
	reader io.Reader
}

func (c bufferedConn) Read(b []byte) (int, error) { return c.reader.Read(b) }
func (c bufferedConn) CloseWrite() error          { return closeWrite(c.Conn) }

// dialer implements proxy.Dialer and proxy.ContextDialer.
type dialer func(ctx context.Context, network, address string) (net.Conn, error)

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d(context.Background(), network, address)
}

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return d(ctx, network, address)
}
