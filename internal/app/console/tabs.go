package console

import (
	"cmp"
	"strings"

	"github.com/a-h/templ"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
)

// tab is one of a conversation's pages.
type tab struct {
	Name string
	// Path follows the conversation's own address.
	Path string
	// Offered says whether the tab is shown, and is nil for one that always is. It is no access check.
	Offered func(ops.Caller, resource.Conversation) bool
}

// tabs are a conversation's pages, in the order in which they are shown.
var tabs = []tab{
	{Name: "Transcript"},

	{Name: "Changes", Path: "/changes"},

	{Name: "Files", Path: "/files", Offered: mayWrite},
	{Name: "Terminal", Path: "/terminal", Offered: mayWrite},

	{Name: "Preview", Path: "/preview"},

	{Name: "Allowed", Path: "/allowed"},
}

func (t tab) offered(by ops.Caller, c resource.Conversation) bool {
	return t.Offered == nil || t.Offered(by, c)
}

// holds reports whether an address, after the conversation's own, belongs to the tab.
func (t tab) holds(rest string) bool {
	return rest == t.Path || t.Path != "" && strings.HasPrefix(rest, t.Path+"/")
}

// showTab draws a page under the title and tabs of the conversation that the address names, unless err says that
// its content could not be had. The frame's title is the tab's own, such as "Changes".
func (v *visit) showTab(f frame, content templ.Component, err error) error {
	if err != nil {
		return err
	}
	c, err := v.Ops.Conversation(v.ctx, v.by, v.conversationID())
	if err != nil {
		return err
	}
	f.Title = strings.TrimPrefix(f.Title+" · "+titleOf(c.Thread), " · ")
	f.Live = cmp.Or(f.Live, withQuery(threadPath(c.ID)+"/live", "only", "heading"))
	rest := strings.TrimPrefix(v.r.URL.Path, threadPath(c.ID))
	return v.show(f, conversationFrame(v.by, c, rest, content), nil)
}

// liveHeading keeps the title and the state current, above a tab that has no stream of its own.
func liveHeading(v *visit) error {
	return v.stream(v.conversationID(), func() (update, error) {
		c, err := v.Ops.Conversation(v.ctx, v.by, v.conversationID())
		return update{parts: []templ.Component{conversationTitle(c), conversationFacts(c)}}, err
	})
}

// titleOf also names a conversation that has no title yet.
func titleOf(t resource.Thread) string {
	return cmp.Or(t.Title, t.Agent+" in "+cmp.Or(t.Place, "a conversation"))
}
