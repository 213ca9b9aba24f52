package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const dialFor = 15 * time.Second

// refusal is a request that the rules turn down, as opposed to one that failed.
type refusal string

func (r refusal) Error() string { return string(r) }

// special holds the ranges that netip counts as global and that are not the public internet.
var special = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),    // carrier NAT, tailnets, one cloud's metadata
	netip.MustParsePrefix("168.63.129.16/32"), // another cloud's metadata
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/96"),
	netip.MustParsePrefix("64:ff9b::/32"), // this and the next two wrap an IPv4 address
	netip.MustParsePrefix("2001::/32"),
	netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"),
}

func public(a netip.Addr) bool {
	isSpecial := slices.ContainsFunc(special, func(p netip.Prefix) bool { return p.Contains(a) })
	return a.IsGlobalUnicast() && !a.IsPrivate() && !isSpecial
}

// dial connects to an address that the rules allow. It dials the very addresses that it checked,
// so a name cannot change its answer in between.
func (p *Proxy) dial(ctx context.Context, _, address string) (net.Conn, error) {
	t, ok := parse(address)
	if !ok || t.port == 0 || strings.HasPrefix(t.host, "*") {
		return nil, refusal("that is not a host and a port")
	}
	// A refused name is not looked up, since the look-up would carry it out.
	allowed, exact, _ := p.allows(t)
	if !allowed {
		return nil, p.refuse(t, "is not in this agent's `network`")
	}
	p.mu.Lock()
	untilCut := p.untilCut
	p.mu.Unlock()
	if p.Permit != nil {
		if err := p.Permit(ctx, t.entry()); err != nil {
			return nil, refusal(err.Error())
		}
	}
	ctx, cancel := context.WithTimeout(ctx, dialFor)
	defer cancel()
	addrs, private, err := p.resolve(ctx, t, exact)
	if err != nil {
		return nil, err
	}
	conn, err := p.connect(ctx, addrs)
	if err != nil {
		return nil, err
	}
	return p.watch(untilCut, conn, t, private), nil
}

// resolve looks a host up, and refuses it if any of its addresses is out of bounds.
// exact says whether an entry names the host exactly, and private whether any address is not public.
func (p *Proxy) resolve(ctx context.Context, t target, exact bool) (addrs []netip.AddrPort, private bool, err error) {
	found, err := p.Resolve(ctx, "ip", t.host)
	if err != nil {
		return nil, false, err
	}
	for _, ip := range found {
		addr := netip.AddrPortFrom(ip.Unmap(), t.port)
		if p.Own != nil && p.Own(addr) {
			return nil, false, refusal("Parley's own ports are out of reach")
		}
		if !public(addr.Addr()) {
			if !exact {
				return nil, false, p.refuse(t, "has a private address, so `network` must name it exactly")
			}
			private = true
		}
		addrs = append(addrs, addr)
	}
	return addrs, private, nil
}

// connect tries each address in turn, and gives each a share of the time.
func (p *Proxy) connect(ctx context.Context, addrs []netip.AddrPort) (net.Conn, error) {
	errs := []error{errors.New("no address answered")}
	for _, addr := range addrs {
		attempt, cancel := context.WithTimeout(ctx, dialFor/time.Duration(min(len(addrs), 4)))
		conn, err := p.Dial(attempt, "tcp", addr.String())
		cancel()
		if err == nil {
			return conn, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}

func (p *Proxy) refuse(t target, why string) error {
	p.Refused(t.entry())
	return refusal(fmt.Sprintf("%s %s", t.entry(), why))
}

// allows is match for both the sandbox's entries and the current ones. changed says when to ask again.
func (p *Proxy) allows(t target) (allowed, exact bool, changed <-chan struct{}) {
	allowed, exact = match(p.Network, t)
	if p.Current == nil {
		return allowed, exact, nil
	}
	now, changed := p.Current()
	still, stillExact := match(now, t)
	return allowed && still, exact && stillExact, changed
}

// watched is a connection that is cut when its host is no longer allowed.
type watched struct {
	net.Conn
	stop context.CancelFunc
}

func (p *Proxy) watch(untilCut context.Context, conn net.Conn, t target, private bool) net.Conn {
	open, stop := context.WithCancel(untilCut)
	go func() {
		defer conn.Close()
		for open.Err() == nil {
			allowed, exact, changed := p.allows(t)
			if !allowed || private && !exact {
				return
			}
			select {
			case <-changed:
			case <-open.Done():
			}
		}
	}()
	return watched{conn, stop}
}

func (w watched) Close() error {
	defer w.stop()
	return w.Conn.Close()
}

type halfCloser interface{ CloseWrite() error }

func (w watched) CloseWrite() error {
	if half, ok := w.Conn.(halfCloser); ok {
		return half.CloseWrite()
	}
	return nil
}
