package worker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"parley/internal/gateway/connector"
	"parley/internal/gateway/tools"
	"parley/internal/lib/panics"
)

// Chooser gives all the tools that an agent gets, from those that its MCP servers have.
type Chooser func(fromServers []tools.Tool) []tools.Tool

// offer is what a worker's agent has been offered. A server can change its tools at any time.
type offer struct {
	mu     sync.Mutex
	choose Chooser
	tools  []tools.Tool
	// instructed has the servers whose instructions the agent has been given.
	instructed []string
}

// Offer gives the agent its tools, and chooses them again whenever a server's change, or a slow server has started.
// It says why any server's are missing for now.
func (w *Worker) Offer(ctx context.Context, choose Chooser) (missing map[string]error) {
	w.offer.mu.Lock()
	w.offer.choose = choose
	w.offer.mu.Unlock()
	errs := make([]error, len(w.links))
	var listing sync.WaitGroup
	for i, link := range w.links {
		link.OnChange(w.offerKnown)
		listing.Go(func() {
			defer panics.Recover(&errs[i])
			_, errs[i] = link.Tools(ctx)
		})
	}
	listing.Wait()
	w.offerKnown()
	missing = map[string]error{}
	for i, err := range errs {
		if _, known := w.links[i].Known(); !known {
			missing[w.links[i].Name] = err
		}
	}
	return missing
}

func (w *Worker) offerKnown() {
	w.offer.mu.Lock()
	defer w.offer.mu.Unlock()
	var fromServers []tools.Tool
	for _, link := range w.links {
		listing, _ := link.Known()
		fromServers = append(fromServers, listing.Tools...)
	}
	w.offer.tools = w.offer.choose(fromServers)
	w.gateway.Offer(w.offer.tools)
}

// FollowsTools reports whether the agent's program hears of changes to its tools. If not, it has to start again.
func (w *Worker) FollowsTools() bool { return w.gateway.ToolsFollowed() }

// aboutServers tells a program that is starting which servers it has, with the shared ones' instructions.
// A personal server's may be about its person, so they wait for a call, which makes the turn private.
func (w *Worker) aboutServers() string {
	w.offer.mu.Lock()
	defer w.offer.mu.Unlock()
	// The program may be starting again, on a memory that lacks what it was given before.
	w.offer.instructed = nil
	var servers, instructions []string
	for _, t := range w.offer.tools {
		if t.Server == "" || slices.Contains(servers, t.Server) {
			continue
		}
		servers = append(servers, t.Server)
		if w.Link(t.Server).Person == "" {
			w.offer.instructed = append(w.offer.instructed, t.Server)
			instructions = append(instructions, t.Instructions)
		}
	}
	if len(servers) == 0 {
		return ""
	}
	const about = "\n\nYou have tools from these MCP servers: %s. Each tool's name starts with its server's. " +
		"Search for the tools that you do not see.\n%s"
	return fmt.Sprintf(about, strings.Join(servers, ", "), strings.Join(instructions, ""))
}

// Instruct reports, once, that the agent has yet to get a server's instructions.
func (w *Worker) Instruct(server string) bool {
	w.offer.mu.Lock()
	defer w.offer.mu.Unlock()
	if slices.Contains(w.offer.instructed, server) {
		return false
	}
	w.offer.instructed = append(w.offer.instructed, server)
	return true
}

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
