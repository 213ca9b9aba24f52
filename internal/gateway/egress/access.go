package egress

import (
	"net/netip"
	"slices"
	"strings"
)

// Rules are what the configuration gives one sandbox.
type Rules struct {
	Network     []string
	Credentials []Credential
}

// access is what the rules allow for one target.
type access struct {
	reach reach
	// listed is true if `network` has the host's own name.
	listed bool
	// writable is true if `network` allows more than reading.
	writable bool
	// opened is true if only Options.Opened allows the target.
	opened bool
	// credentials are those for the target's host and port.
	credentials []Credential
}

// opaque reports whether the proxy has no need to see the requests.
func (a access) opaque() bool { return a.writable && len(a.credentials) == 0 }

// keptBy reports whether what began under a may go on under a later access.
func (a access) keptBy(later access) bool {
	mayWrite := func(c Credential) bool { return c.Write }
	switch {
	case later.reach == unreached, a.writable && !later.writable:
		return false
	case slices.ContainsFunc(a.credentials, mayWrite) && !slices.ContainsFunc(later.credentials, mayWrite):
		return false
	}
	return len(later.credentials) >= len(a.credentials)
}

// access is what both the sandbox's own rules and the current ones allow. changed says when to ask again.
func (p *Proxy) access(t target) (a access, changed <-chan struct{}) {
	now := Rules{Network: p.Network, Credentials: p.Credentials}
	if p.Current != nil {
		now, changed = p.Current()
	}
	credentials := renew(p.Credentials, now.Credentials)
	before, after := accessBy(p.Network, credentials, t), accessBy(now.Network, credentials, t)
	if min(before.reach, after.reach) == unreached && slices.Contains(p.Opened.Get(), t.entry()) {
		return access{reach: asPublic, writable: true, opened: true}, changed
	}
	return access{
		reach:       min(before.reach, after.reach),
		listed:      before.listed && after.listed,
		writable:    before.writable && after.writable,
		credentials: after.credentials,
	}, changed
}

func accessBy(network []string, credentials []Credential, t target) access {
	a := access{reach: match(network, t)}
	lists := func(line string) bool { return line != Registries && matchEntry(line, t) == byName }
	a.listed = slices.ContainsFunc(network, lists)
	a.writable = a.listed || a.reach != unreached && !isRegistry(t)
	for _, c := range credentials {
		a.reach = max(a.reach, matchEntry(c.Host, t))
		if c.target() == t {
			a.credentials = append(a.credentials, c)
		}
	}
	return a
}

// CanBeOpened reports whether a refusal's entry could be of use in Options.Opened: it is neither an address that is not
// public, nor a name that only a private network can have.
func CanBeOpened(entry string) bool {
	t, err := parseTarget(entry, usualPorts["https"])
	if err != nil {
		return false
	}
	if address, err := netip.ParseAddr(t.host); err == nil {
		return public(address)
	}
	dot := strings.LastIndex(t.host, ".")
	return dot > 0 && !slices.Contains([]string{"internal", "local", "localhost"}, t.host[dot+1:])
}

// Reach reports whether the rules allow what a refusal's entry names, whatever its addresses are.
func (r Rules) Reach(entry string) bool {
	t, err := parseTarget(entry, usualPorts["https"])
	return err == nil && accessBy(r.Network, r.Credentials, t).reach != unreached
}
