// Package gateway is a sandbox's one door. All that leaves a sandbox comes here as HTTP.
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

// Options describe one sandbox's door.
type Options struct {
	// Token is what the runtime holds in place of a key.
	Token string
	// Transport carries model calls.
	Transport http.RoundTripper
	Egress    egress.Options
	Repos     []git.Repo
	Mirrors   *git.Mirrors
}

// Gateway sends each request to the part that serves it.
type Gateway struct {
	model  *model.Proxy
	egress *egress.Proxy
	tools  *tools.Server
	git    *git.Server
	paths  *http.ServeMux
}

// New returns a door that lets no call through until it is granted.
func New(o Options) *Gateway {
	d := &Gateway{model: model.New(o.Token, o.Transport), egress: egress.New(o.Egress), tools: tools.New(o.Token), paths: http.NewServeMux()}
	d.git = git.New(o.Token, o.Repos, o.Mirrors)
	d.paths.Handle(GitPath+"/", http.StripPrefix(GitPath, d.git))
	d.paths.Handle(ToolsPath, d.tools)
	d.paths.Handle(ModelPath+"/", http.StripPrefix(ModelPath, d.model))
	return d
}

// GrantModel lets one turn call the model. revoke ends its calls and waits until they are metered.
func (d *Gateway) GrantModel(g model.Grant) (revoke func()) { return d.model.Grant(g) }

// Offer sets the tools, before the runtime starts.
func (d *Gateway) Offer(all []tools.Tool) { d.tools.Offer(all) }

// CutConnections ends those that are open to other hosts.
func (d *Gateway) CutConnections() { d.egress.Cut() }

// GrantTools lets one turn call tools. revoke ends the calls under way.
func (d *Gateway) GrantTools(g tools.Grant) (revoke func()) { return d.tools.Grant(g) }

// GrantGit lets one turn fetch and push. revoke ends what is under way.
func (d *Gateway) GrantGit(g git.Grant) (revoke func()) { return d.git.Grant(g) }

func (d *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect || r.URL.IsAbs() {
		d.egress.ServeHTTP(w, r)
		return
	}
	d.paths.ServeHTTP(w, r)
}
