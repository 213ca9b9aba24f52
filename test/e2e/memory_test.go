package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

const remembered, unknown = "I remember.", "That is new to me."

func TestTURN1TURN7AFollowUpRemembersAndAnotherThreadDoesNot(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		root := r.ask("{{run echo mari$((1+1))gold | tee kept}}")
		r.want(root, "Output: mari2gold")
		r.want(r.reply(ben, root, "{{recall mari2gold}}"), "Output: mari2gold", remembered)
		r.want(r.ask("{{recall mari2gold}}"), unknown)

		r.must(r.server.Stop())
		asked := r.reply(ana, root, "{{recall mari2gold}}")
		r.start()
		r.want(asked, "Output: mari2gold", remembered, remembered)
		r.want(r.reply(ana, root, "{{run cat kept}}"), "Output: mari2gold", remembered, remembered, "Output: mari2gold")
	})
}

func TestTURN7ALostMemoryIsSeededFromTheTranscript(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		root := r.ask("{{run echo mari$((1+1))gold}}")
		r.settled(root)
		homes, _ := filepath.Glob(filepath.Join(r.server.Dir, "data/conversations/*/home"))
		r.server.Kill()
		r.must(os.RemoveAll(homes[0]))
		r.start()
		r.want(r.reply(ana, root, "{{recall mari2gold}}"), "Output: mari2gold",
			remembered+"\nThe agent's memory could not be reopened, so it carries on from this conversation's transcript.")
	})
}
