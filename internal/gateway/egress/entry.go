package egress

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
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

func (t target) web() bool { return t.port == 80 || t.port == 443 }

// entry is the narrowest line that allows t.
func (t target) entry() string {
	if t.web() {
		return t.host
	}
	return net.JoinHostPort(t.host, strconv.Itoa(int(t.port)))
}

// match reports whether an entry allows t, and whether one names its host exactly.
func match(network []string, t target) (allowed, exact bool) {
	for _, line := range network {
		e, ok := parse(line)
		portFits := e.port == t.port || e.port == 0 && t.web()
		if !ok || !portFits {
			continue
		}
		if e.host == t.host {
			return true, true
		}
		if suffix, wild := strings.CutPrefix(e.host, "*"); wild && strings.HasSuffix(t.host, suffix) {
			allowed = true
		}
	}
	return allowed, false
}
