package egress

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// These words stand in `network` for many hosts.
const (
	// Registries allows reading from the main package registries.
	Registries = "registries"
	// Public allows ports 80 and 443 of every host whose addresses are all public.
	Public = "public"
)

// target is a host and a port. In an entry of `network`, the host may begin with "*." and port 0 means 80 and 443.
type target struct {
	host string
	port uint16
}

var hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_]([a-z0-9_-]{0,62}\.)*[a-z0-9_-]{0,63}$`)

// ValidEntry reports whether s can stand in `network`: a host or an address, with "*." before or a port after.
func ValidEntry(s string) bool {
	_, ok := parse(s)
	return ok
}

func parse(s string) (t target, ok bool) {
	if host, port, err := net.SplitHostPort(s); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return t, false
		}
		s = host
		t.port = uint16(number)
	}
	if addr, err := netip.ParseAddr(strings.Trim(s, "[]")); err == nil {
		t.host = addr.Unmap().String()
		return t, addr.Zone() == ""
	}
	t.host = strings.TrimSuffix(strings.ToLower(s), ".")
	return t, len(t.host) <= 253 && hostName.MatchString(t.host) && !strings.HasSuffix(t.host, ".")
}

// parseTarget reads where a request is to go. usualPort holds if the address has none.
func parseTarget(address string, usualPort uint16) (target, error) {
	t, ok := parse(address)
	if t.port == 0 {
		t.port = usualPort
	}
	if !ok || t.port == 0 || strings.HasPrefix(t.host, "*") {
		return t, refusal("that is not a host and a port")
	}
	return t, nil
}

var usualPorts = map[string]uint16{"http": 80, "https": 443}

func (t target) web() bool { return t.port == 80 || t.port == 443 }

func (t target) address() string { return net.JoinHostPort(t.host, strconv.Itoa(int(t.port))) }

// entry is the narrowest line that allows t.
func (t target) entry() string {
	if t.web() {
		return t.host
	}
	return t.address()
}

// reach says how closely an entry describes a target. A closer one allows more.
type reach int

const (
	unreached reach = iota
	asPublic
	byWildcard
	// byName is the only reach that allows a private address.
	byName
)

// match returns the closest reach that any of the entries has.
func match(network []string, t target) (closest reach) {
	for _, line := range network {
		closest = max(closest, matchEntry(line, t))
	}
	return closest
}

func matchEntry(line string, t target) reach {
	switch {
	case line == Public && t.web():
		return asPublic
	case line == Registries:
		return match(registries, t)
	case line == Public:
		return unreached
	}
	e, ok := parse(line)
	portFits := e.port == t.port || e.port == 0 && t.web()
	suffix, wild := strings.CutPrefix(e.host, "*")
	switch {
	case !ok || !portFits:
		return unreached
	case e.host == t.host:
		return byName
	case wild && strings.HasSuffix(t.host, suffix):
		return byWildcard
	}
	return unreached
}
