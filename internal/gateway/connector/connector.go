// Package connector reaches the MCP servers that the owner has configured, from outside the agent's sandbox.
package connector

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"parley/internal/gateway/egress"
	"parley/internal/workspace/sandbox"
)

// Server has a URL or a Command.
type Server struct {
	Name string
	URL  string
	// Token is a bearer token for a shared server.
	Token   string
	Headers map[string]string

	// Command runs in a sandbox of its own. In Env, {token} stands for a person's token.
	Command, Env    []string
	Network, Mounts []string

	// Personal is empty for a shared server.
	Personal Personal
	// ClientID is for an OAuth server that does not register clients by itself.
	ClientID, ClientSecret string
	// Timeout bounds a call, less the time for which the server waits for people.
	Timeout time.Duration
}

// Personal is how each person connects to a server.
type Personal string

// The ways in which a person can connect.
const (
	ByToken Personal = "token"
	ByOAuth Personal = "oauth"
)

// Access is a server, and whose credential is used for it.
type Access struct {
	Server
	// Person is empty for a shared server.
	Person string
	// Since is when the holder connected.
	Since time.Time
	// Credential gives a token that is good now. It is nil for a shared server.
	Credential func(context.Context) (string, error)
}

// ErrRefused means that the server did not take the credential.
var ErrRefused = errors.New("the server refused the credential")

// maxMessage bounds what a server sends at once.
const maxMessage = 16 << 20

// Dialer makes links, and remembers what servers offer.
type Dialer struct {
	Transport http.RoundTripper
	Sandbox   sandbox.Sandbox
	Egress    egress.Options
	// Dir takes the folders of the servers that are programs, and CacheDir what they have downloaded.
	Dir, CacheDir string
	// Refused is told of a host that such a program may not reach.
	Refused func(server, entry string)

	// listings has the first Listing of a server's latest session, and firstTries the time at which a server's tools
	// were first wanted. Their keys are Access.key's.
	listings, firstTries sync.Map
}

// key tells apart servers, their settings, and people's connections to them.
func (a Access) key() string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v %q %d", a.Server, a.Person, a.Since.UnixMicro())))
}

// Check lists a server's tools, on a connection of its own. It waits as long as the server may take to start.
func (d *Dialer) Check(ctx context.Context, a Access) (Listing, error) {
	l := d.Link(a)
	defer l.Close()
	s := l.session()
	defer s.release()
	if err := s.await(ctx); err != nil {
		return Listing{}, err
	}
	listing, _ := l.Known()
	return listing, nil
}
