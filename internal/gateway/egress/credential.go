package egress

import (
	"encoding/base64"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Credential is a header that the proxy adds to each request for one host.
type Credential struct {
	// Host is a name, with a port unless that is the scheme's usual one.
	Host string
	// Path limits the credential to what is below it. It is empty, or has a slash at its start and none at its end.
	Path string
	// Plain is true if the header goes over http. Otherwise it goes only over https.
	Plain bool
	// Header and Value are such as "Authorization" and "Bearer …".
	Header, Value string
	// Write is true if the header is also for requests that may change something.
	Write bool
}

var pathPrefix = regexp.MustCompile(`^(/[\w@~+-][\w@~+.-]*)*$`)

// CredentialFor returns a credential with no header yet, for a host's name or a URL. No error quotes the text, since
// that may hold a password.
func CredentialFor(place string) (Credential, error) {
	if !strings.Contains(place, "://") {
		place = "https://" + place
	}
	u, err := url.Parse(place)
	if err != nil || usualPorts[u.Scheme] == 0 || u.User != nil || u.RawQuery+u.Fragment != "" {
		return Credential{}, errors.New("write it like npm.example.com, or like https://example.com:8443/api/packages")
	}
	t, err := parseTarget(u.Host, usualPorts[u.Scheme])
	if err != nil || u.Host == Public || u.Host == Registries {
		return Credential{}, errors.New("give one host's name, with no wildcard")
	}
	c := Credential{Host: t.address(), Path: strings.TrimRight(u.EscapedPath(), "/"), Plain: u.Scheme == "http"}
	if t.port == usualPorts[u.Scheme] {
		c.Host = t.host
	}
	if !pathPrefix.MatchString(c.Path) {
		return Credential{}, errors.New(`its path may have only letters, digits and "@~+._-" between the slashes`)
	}
	return c, nil
}

// Secrets lists the parts of the credential that must never be shown.
func (c Credential) Secrets() []string {
	scheme, token, hasScheme := strings.Cut(c.Value, " ")
	if !hasScheme {
		return []string{c.Value}
	}
	all := []string{c.Value, token}
	if pair, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") {
		_, password, _ := strings.Cut(string(pair), ":")
		all = append(all, password)
	}
	return all
}

// SamePlace reports whether two credentials are for the same requests.
func (c Credential) SamePlace(other Credential) bool {
	return c.Host == other.Host && c.Path == other.Path && c.Plain == other.Plain
}

func (c Credential) scheme() string {
	if c.Plain {
		return "http"
	}
	return "https"
}

func (c Credential) target() target {
	t, _ := parseTarget(c.Host, usualPorts[c.scheme()]) // a wrong host equals no request's target
	return t
}

// renew gives the credentials that a sandbox began with their current values, and leaves out those that are gone.
func renew(began, current []Credential) (renewed []Credential) {
	for _, c := range current {
		if i := slices.IndexFunc(began, c.SamePlace); i >= 0 {
			c.Write = c.Write && began[i].Write
			renewed = append(renewed, c)
		}
	}
	return renewed
}

// leavesFolder matches a decoded path that some server would take for one outside its first folders.
var leavesFolder = regexp.MustCompile(`[/\\]\.\.|%`)

func (c Credential) covers(u *url.URL) bool {
	if u.Scheme != c.scheme() {
		return false
	}
	return c.Path == "" || strings.HasPrefix(u.EscapedPath()+"/", c.Path+"/") && !leavesFolder.MatchString(u.Path)
}

// credentialFor picks the credential with the longest path that covers a URL.
func (a access) credentialFor(u *url.URL) (best Credential, found bool) {
	for _, c := range a.credentials {
		if c.covers(u) && len(c.Path) >= len(best.Path) {
			best, found = c, true
		}
	}
	return best, found
}
