// Package gateway is a sandbox's only way out. All that leaves a sandbox comes here as HTTP.
package gateway

import (
	"net/http"

	"parley/internal/gateway/egress"
	"parley/internal/gateway/git"
	"parley/internal/gateway/model"
	"parley/internal/gateway/tools"
)

const (
	// ModelPath stands in for the provider's base URL.
	ModelPath = "/model"
	// ToolsPath is the MCP server.
	ToolsPath = "/tools"
	// GitPath leads to the agent's repositories.
	GitPath = "/git"
)

// Options describe one sandbox's gateway.
type Options struct {
	// Token is what the runtime holds in place of a key.
	Token string
	// Transport carries model calls.
	Transport http.RoundTripper
	// Scratch is a folder for large model calls.
	Scratch string
	Egress  egress.Options
	// Repos has the repositories, and then the patterns.
	Repos   []git.Repo
	Mirrors *git.Mirrors
}

// Gateway sends each request to the part that serves it.
type Gateway struct {
	model  *model.Proxy
	egress *egress.Proxy
	tools  *tools.Server
	git    *git.Server
	paths  *http.ServeMux
}

// New returns a gateway that lets no call through until it is granted.
func New(o Options) *Gateway {
	g := &Gateway{
		model:  model.New(o.Token, o.Transport),
		egress: egress.New(o.Egress),
		tools:  tools.New(o.Token),
		git:    git.New(o.Token, o.Repos, o.Mirrors),
		paths:  http.NewServeMux(),
	}
	g.model.Scratch = o.Scratch
	g.paths.Handle(GitPath+"/", http.StripPrefix(GitPath, g.git))
	g.paths.Handle(ToolsPath, g.tools)
	g.paths.Handle(ModelPath+"/", http.StripPrefix(ModelPath, g.model))
	return g
}

// GrantModel lets one turn call the model. revoke ends its calls and waits until they are metered.
func (g *Gateway) GrantModel(grant model.Grant) (revoke func()) { return g.model.Grant(grant) }

// Offer sets the tools.
func (g *Gateway) Offer(all []tools.Tool) { g.tools.Offer(all) }

// ToolsFollowed reports whether the runtime hears of changes to the tools.
func (g *Gateway) ToolsFollowed() bool { return g.tools.Followed() }

// CutConnections ends the connections that are open to other hosts.
func (g *Gateway) CutConnections() { g.egress.Cut() }

// GrantTools lets one turn call tools. revoke ends the calls under way.
func (g *Gateway) GrantTools(grant tools.Grant) (revoke func()) { return g.tools.Grant(grant) }

// GrantGit lets one turn fetch and push. revoke ends what is under way.
func (g *Gateway) GrantGit(grant git.Grant) (revoke func()) { return g.git.Grant(grant) }

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect || r.URL.IsAbs() {
		g.egress.ServeHTTP(w, r)
		return
	}
	g.paths.ServeHTTP(w, r)
}
