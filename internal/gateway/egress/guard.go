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
	netip.MustParsePrefix("168.63.129.16/32"), // another's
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
	return a.IsGlobalUnicast() && !a.IsPrivate() && !slices.ContainsFunc(special, func(p netip.Prefix) bool { return p.Contains(a) })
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
	era := p.era
	p.mu.Unlock()
	if p.Permit != nil {
		if err := p.Permit(ctx, t.entry()); err != nil {
			return nil, refusal(err.Error())
		}
	}
	ctx, cancel := context.WithTimeout(ctx, dialFor)
	defer cancel()
	addrs, err := p.Resolve(ctx, "ip", t.host)
	if err != nil {
		return nil, err
	}
	var private bool
	for i := range addrs {
		addrs[i] = addrs[i].Unmap()
		if p.Own != nil && p.Own(netip.AddrPortFrom(addrs[i], t.port)) {
			return nil, refusal("Parley's own ports are out of reach")
		}
		if private = private || !public(addrs[i]); private && !exact {
			return nil, p.refuse(t, "has a private address, so `network` must name it exactly")
		}
	}
	errs := []error{errors.New("no address answered")}
	for _, addr := range addrs {
		attempt, cancel := context.WithTimeout(ctx, dialFor/time.Duration(min(len(addrs), 4)))
		conn, err := p.Dial(attempt, "tcp", netip.AddrPortFrom(addr, t.port).String())
		if cancel(); err == nil {
			return p.watch(era, conn, t, private), nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}

func (p *Proxy) refuse(t target, why string) error {
	p.Refused(t.entry())
	return refusal(fmt.Sprintf("%s %s", t.entry(), why))
}

func (p *Proxy) allows(t target) (allowed, exact bool, changed <-chan struct{}) {
	if allowed, exact = match(p.Network, t); p.Now == nil {
		return allowed, exact, nil
	}
	now, changed := p.Now()
	still, stillExact := match(now, t)
	return allowed && still, exact && stillExact, changed
}

// watched is a connection that is cut when its host is no longer allowed.
type watched struct {
	net.Conn
	stop context.CancelFunc
}

func (p *Proxy) watch(era context.Context, conn net.Conn, t target, private bool) net.Conn {
	open, stop := context.WithCancel(era)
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
