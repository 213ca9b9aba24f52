package e2e

import (
	"strings"
	"testing"

	"parley/test/slacktest"
)

func TestEDIT2EDIT7ARunningAgentFollowsAnEditAndADeletion(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		begin := func(orders string) message {
			calls := len(r.model.Requests())
			root := r.ask(orders)
			r.until("the model is called", func() bool { return len(r.model.Requests()) > calls })
			return root
		}
		says := func(m message, piece string) func() bool {
			return func() bool { return strings.Contains(r.parley("why", m.Link()), piece) }
		}
		// The edit comes before a tool's call, and then while the answer is being written.
		for _, orders := range []string{"{{run echo production}}", "{{say For production.}}"} {
			root := begin("{{pause}} " + orders)
			r.slack.Edit(root, r.app.Mention()+" {{say For staging.}}")
			r.until("the turn has the edit", says(root, "was passed to echo"))
			r.model.Resume()
			r.want(root, "For staging.")
		}

		root := begin("{{say Looking.}} {{hang}}")
		r.until("the answer has begun", func() bool { return len(r.app.Posts(root)) > 0 })
		r.slack.Delete(root)
		r.until("the turn is stopped", says(root, `ended as "stopped"`))
		r.until("nothing is left", func() bool { return len(r.app.Posts(root))+len(r.app.TopPosts(slacktest.General)) == 0 })
	})
}
