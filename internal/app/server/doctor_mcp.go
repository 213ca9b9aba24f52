package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"parley/internal/domain/chat"
	"parley/internal/gateway/connector"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/worker"
)

// checkServers leaves out the personal MCP servers, since doctor has nobody's connection. The others start side by
// side, and each gets as long as it would from the server.
func (d *doctor) checkServers(ctx context.Context, boxes sandbox.Sandbox) {
	dialer := newDialer(&worker.Launcher{
		Dir: d.cfg.DataDir, Sandbox: boxes, Transport: http.DefaultTransport, Egress: egressOptions(nil),
	}, quiet)
	shared := slices.DeleteFunc(slices.Clone(d.cfg.Servers), func(s connector.Server) bool { return s.Personal != "" })
	listings := make([]connector.Listing, len(shared))
	errs := make([]error, len(shared))
	var checks sync.WaitGroup
	for i, s := range shared {
		checks.Go(func() { listings[i], errs[i] = dialer.Check(ctx, connector.Access{Server: s}) })
	}
	checks.Wait()
	for i, s := range shared {
		d.report("mcp/"+s.Name, describeListing(listings[i]), errs[i])
	}
}

// describeListing names the tools that are left out, by their reasons.
func describeListing(l connector.Listing) string {
	var reasons []string
	names := map[string][]string{}
	for _, tool := range l.LeftOut {
		why := tool.Why.Error()
		if names[why] == nil {
			reasons = append(reasons, why)
		}
		names[why] = append(names[why], fmt.Sprintf("%.80q", tool.Name))
	}
	parts := []string{fmt.Sprintf("it offers %d tools", len(l.Tools))}
	for _, why := range reasons {
		parts = append(parts, fmt.Sprintf("left out: %s (%s)", chat.Clip(strings.Join(names[why], ", "), 400), why))
	}
	return strings.Join(parts, "; ")
}
