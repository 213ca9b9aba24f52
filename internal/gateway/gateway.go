// Package gateway is a sandbox's one door. All that leaves a sandbox comes here as HTTP.
package gateway

import (
	"net/http"

	"parley/internal/gateway/egress"
	"parley/internal/gateway/model"
)

// ModelPath stands in for the provider's base URL.
const ModelPath = "/model"

// Options describe one sandbox's door.
type Options struct {
	// Token is what the runtime holds in place of a key.
	Token string
	// Transport carries model calls.
	Transport http.RoundTripper
	Egress    egress.Options
}

// Door sends each request to the part that serves it.
type Door struct {
	model  *model.Gateway
	egress *egress.Proxy
	paths  *http.ServeMux
}

// New returns a door that lets no model call through until Grant.
func New(o Options) *Door {
	d := &Door{model: model.New(o.Token, o.Transport), egress: egress.New(o.Egress), paths: http.NewServeMux()}
	d.paths.Handle(ModelPath+"/", http.StripPrefix(ModelPath, d.model))
	return d
}

// Grant lets one turn call the model. revoke ends its calls and waits until they are metered.
func (d *Door) Grant(g model.Grant) (revoke func()) { return d.model.Grant(g) }

func (d *Door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect || r.URL.IsAbs() {
		d.egress.ServeHTTP(w, r)
		return
	}
	d.paths.ServeHTTP(w, r)
}
