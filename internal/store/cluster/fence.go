package cluster

import (
	"context"
	"net"
)

// Dial makes a connection, as net.Dialer.DialContext does.
type Dial = func(ctx context.Context, network, address string) (net.Conn, error)

// Fence keeps a node whose lease has run out from sending another byte on the connections that dial makes.
func (m *Member) Fence(dial Dial) Dial {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return fenced{Conn: conn, member: m}, nil
	}
}

type fenced struct {
	net.Conn
	member *Member
}

func (c fenced) Write(p []byte) (int, error) {
	if err := c.member.Check(); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
