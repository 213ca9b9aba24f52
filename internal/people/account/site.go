package account

import (
	"net"
	"net/url"
	"strings"
)

// Site is the one address at which the console's passkeys work. The zero Site means that there is none.
type Site struct {
	// Origin is as a browser writes it, and Host is its host with no port.
	Origin, Host string
}

// SiteOf gives the site of a console at an address. Browsers offer passkeys only to a name, and only over HTTPS or on
// localhost. So a console that listens on this machine's own address has its passkeys at localhost.
func SiteOf(address string) Site {
	u, err := url.Parse(address)
	if err != nil {
		return Site{}
	}
	host := strings.ToLower(u.Hostname())
	ip := net.ParseIP(host)
	isOwn := ip.IsUnspecified() || ip.Equal(net.IPv4(127, 0, 0, 1)) || ip.Equal(net.IPv6loopback)
	switch {
	case u.Scheme == "http" && isOwn:
		host = "localhost"
	case ip != nil, u.Scheme != "https" && host != "localhost":
		return Site{}
	}
	origin := u.Scheme + "://" + host
	if port := u.Port(); port != "" && port != usualPorts[u.Scheme] {
		origin += ":" + port
	}
	return Site{Origin: origin, Host: host}
}

var usualPorts = map[string]string{"http": "80", "https": "443"}

// ErrNoSite says why a console has no passkeys.
const ErrNoSite Problem = "passkeys do not work at this address: browsers allow them only on localhost, or over " +
	"HTTPS at a name and not an IP address. The owner can set public_url to such an address"
