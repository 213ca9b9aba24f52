package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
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

// admit checks that the rules and the turn let the sandbox reach t. The context that it returns ends at the next Cut,
// and when the configuration allows less than it does now. A refused name is not looked up, since the look-up would
// carry it out.
func (p *Proxy) admit(ctx context.Context, t target) (access, context.Context, context.CancelFunc, error) {
	granted, _ := p.access(t)
	if granted.reach == unreached {
		return granted, nil, nil, p.refuse(t, "is not in this agent's `network`")
	}
	untilCut := p.untilNextCut()
	if p.Permit != nil {
		if err := p.Permit(ctx, t.entry()); err != nil {
			return granted, nil, nil, refusal(err.Error())
		}
	}
	if granted.opened {
		if err := p.UseOpened(ctx, t.entry()); err != nil {
			return granted, nil, nil, refusal(err.Error())
		}
	}
	allowed, stop := p.while(untilCut, t, granted.keptBy)
	return granted, allowed, stop, nil
}

// while returns a context that ends once the access to t fails a test.
func (p *Proxy) while(ctx context.Context, t target, holds func(access) bool) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		for ctx.Err() == nil {
			_, reopened := p.Opened.Watch()
			now, changed := p.access(t)
			if !holds(now) {
				return
			}
			select {
			case <-changed:
			case <-reopened:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, stop
}

func (p *Proxy) refuse(t target, why string) error {
	p.Refused(t.entry())
	return refusal(fmt.Sprintf("%s %s", t.entry(), why))
}

// route is a way to a target that the guard has checked.
type route struct {
	// proxy is the server's own proxy, or nil.
	proxy *url.URL
	// addresses are those that were checked. There are none if the proxy is to look the name up.
	addresses []netip.AddrPort
	// needs is the least reach that allows this route.
	needs reach
}

// route looks a target up, and refuses it if any of its addresses is out of bounds.
func (p *Proxy) route(ctx context.Context, scheme string, t target) (route, error) {
	granted, _ := p.access(t)
	if granted.reach == unreached {
		return route{}, p.refuse(t, "is not in this agent's `network`")
	}
	proxy, err := p.Upstream(&url.URL{Scheme: scheme, Host: t.address()})
	if err != nil {
		return route{}, err
	}
	// A named host may have any address, so it works where only the proxy can look names up.
	portIsOwn := p.Own(netip.AddrPortFrom(netip.IPv6Loopback(), t.port))
	if proxy != nil && granted.reach == byName && !portIsOwn {
		return route{proxy: proxy, needs: byName}, nil
	}
	found, err := p.Resolve(ctx, "ip", t.host)
	if err != nil && proxy != nil {
		return route{}, p.refuse(t, "has no address that the server can check, so `network` must name it exactly")
	}
	if err != nil {
		return route{}, err
	}
	r := route{proxy: proxy, needs: asPublic}
	for _, ip := range found {
		address := netip.AddrPortFrom(ip.Unmap(), t.port)
		if p.Own(address) {
			return route{}, refusal("Parley's own ports are out of reach")
		}
		if !public(address.Addr()) {
			r.needs = byName
		}
		r.addresses = append(r.addresses, address)
	}
	if granted.reach < r.needs {
		return route{}, p.refuse(t, "has a private address, so `network` must name it exactly")
	}
	// Proxies filter by name, so they get the name where the owner chose its domain. Any other name may be an
	// attacker's, and give the proxy another answer than it gave here.
	if proxy != nil && granted.reach >= byWildcard {
		return route{proxy: proxy, needs: max(r.needs, byWildcard)}, nil
	}
	return r, nil
}

// dial connects to a target, for as long as the rules allow its route. It dials the very addresses that were checked,
// so a name cannot change its answer in between.
func (p *Proxy) dial(ctx context.Context, scheme string, t target) (net.Conn, error) {
	untilCut := p.untilNextCut()
	ctx, cancel := context.WithTimeout(ctx, dialFor)
	defer cancel()
	r, err := p.route(ctx, scheme, t)
	if err != nil {
		return nil, err
	}
	conn, err := p.connect(ctx, r, t)
	if err != nil {
		return nil, err
	}
	open, stop := p.while(untilCut, t, func(now access) bool { return now.reach >= r.needs })
	context.AfterFunc(open, func() { conn.Close() })
	return watched{conn, stop}, nil
}

// connect tries each address in turn, and gives each a share of the time.
func (p *Proxy) connect(ctx context.Context, r route, t target) (net.Conn, error) {
	if r.proxy != nil && len(r.addresses) == 0 {
		return p.dialThrough(ctx, r.proxy, t.address())
	}
	errs := []error{errors.New("no address answered")}
	for _, address := range r.addresses {
		attempt, cancel := context.WithTimeout(ctx, dialFor/time.Duration(min(len(r.addresses), 4)))
		conn, err := p.dialThrough(attempt, r.proxy, address.String())
		cancel()
		if err == nil {
			return conn, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}

// watched is a connection that is cut when its host is no longer allowed.
type watched struct {
	net.Conn
	stop context.CancelFunc
}

func (w watched) Close() error {
	defer w.stop()
	return w.Conn.Close()
}

func (w watched) CloseWrite() error { return closeWrite(w.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}
