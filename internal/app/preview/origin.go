// Package preview shows people the servers that run in a sandbox. The pages are hostile, so each port of each
// conversation has an origin of its own. The package names those origins and has the proxy. It checks no access.
package preview

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"parley/internal/domain/chat"
)

// Target is one port of one conversation's sandbox.
type Target struct {
	Conversation chat.ConversationID
	Port         int
}

// String is the first label of the target's host.
func (t Target) String() string { return fmt.Sprintf("%d-%s", t.Port, t.Conversation) }

// ParsePort reads a number from 1 to 65535.
func ParsePort(text string) (port int, ok bool) {
	number, err := strconv.ParseUint(text, 10, 16)
	return int(number), err == nil && number > 0
}

// Origin is the address of a target's preview.
type Origin struct {
	Target
	scheme string
	// rest is the host after its first label, with any port.
	rest string
}

// String has no final slash.
func (o Origin) String() string { return o.scheme + "://" + o.Target.String() + "." + o.rest }

// Secure reports whether the origin has TLS.
func (o Origin) Secure() bool { return o.scheme == "https" }

// Origins names an installation's previews.
type Origins struct {
	// Domain is `preview_domain`, which has TLS. Without one, previews are under localhost.
	Domain string
	// Console is where people reach the console.
	Console *url.URL
}

// For gives a target's origin, for a browser that has reached the console at a host. There is none without a domain,
// unless that browser's localhost is this server.
func (all Origins) For(t Target, consoleHost string) (_ Origin, ok bool) {
	reached := &url.URL{Host: consoleHost}
	if all.Domain != "" {
		return Origin{Target: t, scheme: "https", rest: withPort(all.Domain, all.Console.Port())}, true
	}
	// A proxy may have put its own way to the server in the place of the host.
	if !isLocal(reached.Hostname()) || !isLocal(all.Console.Hostname()) || all.Console.Scheme != "http" {
		return Origin{}, false
	}
	return Origin{Target: t, scheme: "http", rest: withPort("localhost", reached.Port())}, true
}

var label = regexp.MustCompile(`^([1-9][0-9]{0,4})-([a-z0-9]{1,40})$`)

// Of gives the origin that a request's host names, if it is a preview's.
func (all Origins) Of(host string) (_ Origin, ok bool) {
	reached := &url.URL{Host: strings.ToLower(host)}
	first, domain, _ := strings.Cut(reached.Hostname(), ".")
	if domain != cmp.Or(all.Domain, "localhost") || strings.EqualFold(reached.Hostname(), all.Console.Hostname()) {
		return Origin{}, false
	}
	parts := label.FindStringSubmatch(first)
	if parts == nil {
		return Origin{}, false
	}
	port, ok := ParsePort(parts[1])
	if !ok {
		return Origin{}, false
	}
	return all.For(Target{Conversation: chat.ConversationID(parts[2]), Port: port}, reached.Host)
}

func withPort(host, port string) string {
	if port == "" || port == "443" && host != "localhost" {
		return host
	}
	return net.JoinHostPort(host, port)
}

func isLocal(host string) bool {
	address := net.ParseIP(host)
	return address.IsLoopback() || address.IsUnspecified() || strings.HasSuffix("."+host, ".localhost")
}

// FromElsewhere reports whether a browser says that a page of another origin caused a request, be that page on the same
// site or not. A browser may say nothing but Origin, as for a WebSocket, and own is then the origin to expect.
func FromElsewhere(r *http.Request, own string) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "":
		origin := r.Header.Get("Origin")
		_, host, _ := strings.Cut(origin, "://")
		return origin != "" && origin != own && host != r.Host
	default:
		return true
	}
}
