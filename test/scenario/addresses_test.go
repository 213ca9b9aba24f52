package scenario

import (
	"testing"
	"time"

	gh "parley/test/githubtest"
	lt "parley/test/lineartest"
	"parley/test/markdowntest"
)

func TestCOMMIT20AnAnswersAddressesReachGitHubAndLinearWhole(t *testing.T) {
	scenario(t, func(w *world) {
		const order = "{say " + markdowntest.Addresses + "}"
		issue := w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo `" + order + "`"})
		w.linear.Begin(lt.Ana, "issue", order)
		w.pass(4 * time.Second)
		inLinear := w.linear.On("issue")
		for _, answer := range []string{w.github.Answers(issue)[0], inLinear[len(inLinear)-1].Body} {
			for _, page := range markdowntest.Forges(w, answer) {
				markdowntest.WantAddresses(w, page)
			}
		}
	}, onGitHub, onLinear)
}
