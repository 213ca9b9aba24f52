package client

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
)

// Remote is a server on the web, and the token that is for it.
type Remote struct {
	Address string `json:"address"`
	Token   string `json:"token"`
	// AllowHTTP is set if the person has asked for the token to cross a network in the clear.
	AllowHTTP bool `json:"allow_http,omitempty"`
}

// ErrInTheClear refuses an address at which others on the network could read the token.
var ErrInTheClear = errors.New("is not encrypted, so others on the network could read the token")

// Address gives the one spelling of a server's address. It assumes https for a bare host.
func Address(typed string) (string, error) {
	if !strings.Contains(typed, "://") {
		typed = "https://" + typed
	}
	u, err := parseAddress(typed)
	if err != nil {
		return "", err
	}
	return u.String(), nil
}

var usualPorts = map[string]string{"http": ":80", "https": ":443"}

func parseAddress(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || usualPorts[u.Scheme] == "" {
		return nil, fmt.Errorf("%q is not a web address; begin it with https://", address)
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("a server's address has no user, password, ? or #")
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), usualPorts[u.Scheme])
	return &url.URL{Scheme: u.Scheme, Host: host, Path: strings.TrimRight(u.Path, "/")}, nil
}

// isLoopback trusts no name but localhost, since any other may resolve to another machine.
func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}
