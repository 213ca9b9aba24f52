package pod

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/hashicorp/yamux"

	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox/box"
)

// channel is one stream of a link, which closes as a connection does.
type channel struct{ *yamux.Stream }

// Close also ends the reads and writes under way, which yamux would leave to the Pod.
func (c channel) Close() error {
	_ = c.SetDeadline(time.Now()) // a stream takes any deadline
	return c.Stream.Close()
}

// caller makes calls to a Pod.
type caller struct{ session *yamux.Session }

// open sends a request, and then runs begin. ctx bounds both. Unless open fails, the caller closes the channel.
func (c caller) open(ctx context.Context, r link.Request, begin func(channel) error) (channel, error) {
	if ctx.Err() != nil {
		return channel{}, context.Cause(ctx)
	}
	stream, err := c.session.OpenStream()
	if err != nil {
		return channel{}, fmt.Errorf("reach the Pod: %w", err)
	}
	opened := channel{stream}
	stop := context.AfterFunc(ctx, func() { opened.Close() })
	err = link.Send(opened, r)
	if err == nil && begin != nil {
		err = begin(opened)
	}
	if !stop() {
		return channel{}, context.Cause(ctx)
	}
	if err != nil {
		opened.Close()
		return channel{}, err
	}
	return opened, nil
}

// ask is open for a call that goes on after its reply.
func (c caller) ask(ctx context.Context, r link.Request) (opened channel, reply link.Reply, err error) {
	opened, err = c.open(ctx, r, func(opened channel) (err error) {
		reply, err = readReply(opened)
		return err
	})
	return opened, reply, err
}

func readReply(from io.Reader) (link.Reply, error) {
	reply, err := link.Read[link.Reply](from)
	if err != nil {
		return reply, fmt.Errorf("the Pod did not answer: %w", err)
	}
	return reply, reply.Err()
}

func (c caller) call(ctx context.Context, r link.Request) (link.Reply, error) {
	opened, reply, err := c.ask(ctx, r)
	if err == nil {
		opened.Close()
	}
	return reply, err
}

// exchange is open for a call that is over once use returns.
func (c caller) exchange(ctx context.Context, r link.Request, use func(channel) error) error {
	opened, err := c.open(ctx, r, use)
	if err == nil {
		opened.Close()
	}
	return err
}

// send makes a call that has a body.
func (c caller) send(ctx context.Context, r link.Request, write func(io.Writer) error) error {
	return c.exchange(ctx, r, func(opened channel) error {
		if err := link.SendBody(opened, write); err != nil {
			return err
		}
		_, err := readReply(opened)
		return err
	})
}

func copyOf(content io.Reader) func(io.Writer) error {
	return func(to io.Writer) error {
		_, err := io.Copy(to, content)
		return err
	}
}

// maxChannels is more than the connections in both directions and the programs take. A channel that the server has
// closed no longer counts as a connection, but keeps its buffer until the Pod closes it too.
const maxChannels = 4 * box.MaxConnections

// gatewayListener takes the channels that the Pod opens. Closing it leaves the link open.
type gatewayListener struct {
	session *yamux.Session
	ctx     context.Context
	cancel  context.CancelFunc
}

func listenForGateway(session *yamux.Session) net.Listener {
	ctx, cancel := context.WithCancel(context.Background())
	return gatewayListener{session: session, ctx: ctx, cancel: cancel}
}

func (l gatewayListener) Accept() (net.Conn, error) {
	stream, err := l.session.AcceptStreamWithContext(l.ctx)
	if err != nil {
		return nil, net.ErrClosed
	}
	if l.session.NumStreams() > maxChannels {
		l.session.Close()
		return nil, net.ErrClosed
	}
	return channel{stream}, nil
}

func (l gatewayListener) Close() error {
	l.cancel()
	return nil
}

func (l gatewayListener) Addr() net.Addr { return l.session.Addr() }
