package turnspec

import "parley/internal/surface"

// IsThreadLink reports whether any of the agent's apps takes an address for a link to a message. It makes no call.
func (g *Guard) IsThreadLink(link string) bool {
	for _, app := range g.resolver.Apps.Get() {
		if reader, ok := app.Surface.(surface.LinkReader); ok && app.Agent == g.spec.Agent.ID && reader.IsLink(link) {
			return true
		}
	}
	return false
}
