package githubtest

import (
	"fmt"
	"strings"

	st "parley/test/surfacetest"
)

// Transfer moves an issue with its comments to another repository, and returns its number there.
func (r *Repo) Transfer(by User, number int, to *Repo) (there int) {
	r.hub.act(func() {
		old := r.issue(number)
		moved := *old
		moved.repo = to
		moved.Number = len(to.issues) + 1
		to.issues = append(to.issues, &moved)
		for _, m := range old.comments() {
			m.on = &moved
		}
		old.deleted = true
		old.movedTo = &moved
		old.tell(by, "transferred", st.JSON(`{"changes":{"new_issue":%s,"new_repository":%s}}`, moved.asIssue(), to.json()))
		moved.tell(by, "opened", st.JSON(`{"changes":{"old_issue":%s,"old_repository":%s}}`, old.asIssue(), r.json()))
		there = moved.Number
	})
	return there
}

// leadOn answers a call about an issue that has been transferred.
func (i *Issue) leadOn(c call) st.Answer {
	_, rest, _ := strings.Cut(c.URL.RequestURI(), fmt.Sprint("/issues/", i.Number))
	to := i.movedTo
	return redirect(c, fmt.Sprint(i.repo.hub.URL, "/repos/", to.repo.fullName, "/issues/", to.Number, rest))
}

// Unarchive undoes Archive.
func (r *Repo) Unarchive() {
	r.hub.act(func() {
		r.archived = false
		r.emit("repository", Ana, action("unarchived"))
	})
}
