package worker

import (
	"context"
	"slices"
	"sync"

	"parley/internal/gateway/connector"
	"parley/internal/gateway/tools"
	"parley/internal/lib/panics"
)

// Tools lists the tools of the worker's MCP servers, and says why any server's are missing.
func (w *Worker) Tools(ctx context.Context) (all []tools.Tool, missing map[string]error) {
	lists := make([][]tools.Tool, len(w.links))
	errs := make([]error, len(w.links))
	var listing sync.WaitGroup
	for i, link := range w.links {
		listing.Go(func() {
			defer panics.Recover(&errs[i])
			lists[i], errs[i] = link.Tools(ctx)
		})
	}
	listing.Wait()
	missing = map[string]error{}
	for i, err := range errs {
		if err != nil {
			missing[w.links[i].Name] = err
		}
	}
	return slices.Concat(lists...), missing
}

// Offer sets the tools that the agent's program finds when it starts.
func (w *Worker) Offer(all []tools.Tool) { w.gateway.Offer(all) }

// Link is the way to the server of one of those tools.
func (w *Worker) Link(server string) *connector.Link {
	return w.links[slices.IndexFunc(w.links, func(l *connector.Link) bool { return l.Name == server })]
}

// Credentials are the people's tokens that the worker's servers have been sent.
func (w *Worker) Credentials() (all []string) {
	for _, link := range w.links {
		all = append(all, link.LastToken())
	}
	return all
}
