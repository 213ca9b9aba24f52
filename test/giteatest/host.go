package giteatest

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/tidwall/gjson"

	"parley/internal/domain/forge"
	"parley/test/forgetest"
)

// Host is a repository on which a test plays people and CI. Bot and Ana can write to it, and Eve can read it.
type Host struct {
	*Server
	Owner, Name string

	clone *Repo
	// hook is where the repository's events go.
	hook string
}

var _ forgetest.Host = (*Host)(nil)

// InOrg makes an organisation, and gives the server with that in place of Org for App and for new hosts.
func (s *Server) InOrg(name string, visibility sdk.VisibleType) *Server {
	s.t.Helper()
	_, _, err := s.Admin().CreateOrg(sdk.CreateOrgOption{Name: name, Visibility: visibility})
	must(s.t, err)
	own := *s
	own.org = name
	return &own
}

// NewHost makes a private repository in Org, with one commit on forgetest.Trunk.
func (s *Server) NewHost(name string) *Host {
	s.t.Helper()
	return s.newHost(s.org, sdk.CreateRepoOption{Name: name, Private: true, AutoInit: true, Readme: "Default"})
}

// NewEmptyHost is NewHost with no commit, which is quicker and enough for issues.
func (s *Server) NewEmptyHost(name string) *Host {
	s.t.Helper()
	return s.newHost(s.org, sdk.CreateRepoOption{Name: name, Private: true})
}

// NewHostOf is NewEmptyHost for any user or organisation that is there.
func (s *Server) NewHostOf(owner, name string, private bool) *Host {
	s.t.Helper()
	return s.newHost(owner, sdk.CreateRepoOption{Name: name, Private: private})
}

func (s *Server) newHost(owner string, repo sdk.CreateRepoOption) *Host {
	s.t.Helper()
	repo.DefaultBranch = forgetest.Trunk
	_, _, err := s.Admin().AdminCreateRepo(owner, repo)
	must(s.t, err)
	h := &Host{Server: s, Owner: owner, Name: repo.Name}
	h.Grant(Bot, sdk.AccessModeWrite)
	h.Grant(forgetest.Ana, sdk.AccessModeWrite)
	h.Grant(forgetest.Eve, sdk.AccessModeRead)
	return h
}

// Grant makes a user a collaborator.
func (h *Host) Grant(user forgetest.User, mode sdk.AccessMode) {
	h.t.Helper()
	h.account(user)
	if string(user) == h.Owner {
		return
	}
	_, err := h.Admin().AddCollaborator(h.Owner, h.Name, string(user), sdk.AddCollaboratorOption{Permission: &mode})
	must(h.t, err)
}

// Hook sends the repository's events to an address, and those of each repository that Another makes later.
func (h *Host) Hook(address string) {
	h.t.Helper()
	h.hook = address
	_, _, err := h.Admin().CreateRepoHook(h.Owner, h.Name, sdk.CreateHookOption{
		Type: sdk.HookTypeGitea, Active: true,
		Config: map[string]string{"url": address, "content_type": "json", "secret": WebhookSecret},
		Events: []string{"push", "issues", "pull_request", "status", "workflow_job"},
	})
	must(h.t, err)
}

// URL implements forgetest.Host.
func (h *Host) URL() string { return h.Server.URL + "/" + h.Owner + "/" + h.Name }

// Another implements forgetest.Host.
func (h *Host) Another(name string) forgetest.Host {
	h.t.Helper()
	other := h.NewHost(h.Name + "-" + name)
	if h.hook != "" {
		other.Hook(h.hook)
	}
	return other
}

// SmallPage is the size of page to give the adapter for forgetest. The server's own pages are smaller still.
const (
	SmallPage  = 10
	serverPage = 8
)

// everyPage reads one of the server's lists to its end.
func everyPage[T any](t testing.TB, read func(sdk.ListOptions) ([]T, *sdk.Response, error)) (all []T) {
	t.Helper()
	for page := 1; ; page++ {
		items, response, err := read(sdk.ListOptions{Page: page, PageSize: serverPage})
		if response != nil && response.StatusCode == http.StatusNotFound {
			return nil
		}
		must(t, err)
		all = append(all, items...)
		if len(items) < serverPage {
			return all
		}
	}
}

// Traits implements forgetest.Host. The only logs are those of Actions, which a Runner plays.
func (*Host) Traits() forgetest.Traits { return forgetest.Traits{SlowPage: SmallPage} }

// Git runs a bash script in a clone, as a user. The script must succeed.
func (h *Host) Git(by forgetest.User, script string) string {
	h.t.Helper()
	if h.clone == nil {
		h.clone = &Repo{Dir: h.t.TempDir(), server: h.Server, home: h.t.TempDir()}
		h.clone.Run("git init -q")
	}
	const signIn = "git config http.extraHeader 'Authorization: token %s'; git config remote.origin.url %s\n" +
		"export GIT_AUTHOR_NAME=%[3]s GIT_COMMITTER_NAME=%[3]s EMAIL=%[3]s@example.com\n"
	return h.clone.Run(fmt.Sprintf(signIn, h.account(by).token, h.URL(), by) + script)
}

// Push implements forgetest.Host.
func (h *Host) Push(by forgetest.User, c forgetest.Commit) string {
	h.t.Helper()
	branch := cmp.Or(c.Branch, forgetest.Trunk)
	start := branch
	if h.Tip(branch) == "" {
		start = forgetest.Trunk
	}
	h.Git(by, "git fetch -q origin '"+start+"'; git checkout -qf --detach FETCH_HEAD")
	for name, content := range c.Files {
		path := filepath.Join(h.clone.Dir, name)
		must(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(h.t, os.WriteFile(path, []byte(content), 0o644))
	}
	commit := h.Git(by, "git add -A; git commit -q --allow-empty -m 'Change "+branch+"'\n"+
		"git push -q origin 'HEAD:refs/heads/"+branch+"' 2>/dev/null; git rev-parse HEAD")
	if start == forgetest.Trunk {
		return commit
	}
	// The server moves a pull request's own ref in the background.
	for _, pull := range h.Pulls() {
		if pull.State == forge.Open && pull.Head == branch {
			ref := fmt.Sprintf("/git/refs/pull/%d/head", pull.Number)
			h.await("the pull request's new head", func() bool { return strings.Contains(string(h.read(ref)), commit) })
		}
	}
	return commit
}

func (h *Host) read(path string) []byte { return h.get("/repos/" + h.Owner + "/" + h.Name + path) }

func (h *Host) await(what string, done func() bool) {
	h.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for !done() {
		if time.Now().After(deadline) {
			h.t.Fatalf("Gitea never had %s", what)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Tip implements forgetest.Host.
func (h *Host) Tip(branch string) string {
	h.t.Helper()
	ref := "refs/heads/" + branch
	for _, found := range gjson.ParseBytes(h.read("/git/refs")).Array() {
		if found.Get("ref").Str == ref {
			return found.Get("object.sha").Str
		}
	}
	return ""
}

// OpenIssue implements forgetest.Host.
func (h *Host) OpenIssue(by forgetest.User, title, body string, labels ...string) int64 {
	h.t.Helper()
	option := sdk.CreateIssueOption{Title: title, Body: body}
	for _, name := range labels {
		option.Labels = append(option.Labels, h.Label(name))
	}
	issue, _, err := h.As(by).CreateIssue(h.Owner, h.Name, option)
	must(h.t, err)
	return issue.Index
}

// Label gives a label's id, and makes the label if need be.
func (h *Host) Label(name string) int64 {
	h.t.Helper()
	labels := everyPage(h.t, func(page sdk.ListOptions) ([]*sdk.Label, *sdk.Response, error) {
		return h.Admin().ListRepoLabels(h.Owner, h.Name, sdk.ListLabelsOptions{ListOptions: page})
	})
	if i := slices.IndexFunc(labels, func(l *sdk.Label) bool { return l.Name == name }); i >= 0 {
		return labels[i].ID
	}
	label, _, err := h.Admin().CreateLabel(h.Owner, h.Name, sdk.CreateLabelOption{Name: name, Color: "#00aabb"})
	must(h.t, err)
	return label.ID
}

const draftPrefix = "WIP: "

// OpenPull implements forgetest.Host.
func (h *Host) OpenPull(by forgetest.User, p forgetest.Pull) int64 {
	h.t.Helper()
	base := cmp.Or(p.Base, forgetest.Trunk)
	option := sdk.CreatePullRequestOption{Title: p.Title, Body: p.Body, Head: p.Head, Base: base}
	if p.Draft {
		option.Title = draftPrefix + p.Title
	}
	pull, _, err := h.As(by).CreatePullRequest(h.Owner, h.Name, option)
	must(h.t, err)
	return pull.Index
}

// Pulls implements forgetest.Host.
func (h *Host) Pulls() (all []forgetest.Pull) {
	h.t.Helper()
	pulls := everyPage(h.t, func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		option := sdk.ListPullRequestsOptions{State: sdk.StateAll, ListOptions: page}
		return h.Admin().ListRepoPullRequests(h.Owner, h.Name, option)
	})
	for _, p := range pulls {
		pull := forgetest.Pull{
			Title: strings.TrimPrefix(p.Title, draftPrefix), Body: p.Body, Head: p.Head.Name, Base: p.Base.Name,
			Draft: strings.HasPrefix(p.Title, draftPrefix), Number: p.Index, State: forge.State(p.State),
		}
		if p.HasMerged {
			pull.State = forge.Merged
		}
		all = append(all, pull)
	}
	slices.SortFunc(all, func(a, b forgetest.Pull) int { return cmp.Compare(a.Number, b.Number) })
	return all
}

// Comment implements forgetest.Host.
func (h *Host) Comment(by forgetest.User, number int64, body string) {
	h.t.Helper()
	_, _, err := h.As(by).CreateIssueComment(h.Owner, h.Name, number, sdk.CreateIssueCommentOption{Body: body})
	must(h.t, err)
}

var statusStates = map[forge.CheckState]sdk.StatusState{
	forge.Pending: sdk.StatusPending, forge.Passed: sdk.StatusSuccess,
	forge.Failed: sdk.StatusFailure, forge.Neutral: sdk.StatusWarning,
}

// SetCheck implements forgetest.Host, with a status and no log.
func (h *Host) SetCheck(c forgetest.Check) {
	h.t.Helper()
	_, _, err := h.Admin().CreateStatus(h.Owner, h.Name, c.Commit, sdk.CreateStatusOption{
		State: statusStates[c.State], Context: c.Name, Description: c.Summary, TargetURL: "https://ci.example.com/run",
	})
	must(h.t, err)
}

// Merge implements forgetest.Host.
func (h *Host) Merge(by forgetest.User, number int64) {
	h.t.Helper()
	// The server refuses a merge while it is checking for conflicts.
	h.await("the pull request merged", func() bool {
		option := sdk.MergePullRequestOption{Style: sdk.MergeStyleMerge}
		merged, _, err := h.As(by).MergePullRequest(h.Owner, h.Name, number, option)
		must(h.t, err)
		return merged
	})
}

// Close implements forgetest.Host.
func (h *Host) Close(by forgetest.User, number int64) {
	h.t.Helper()
	_, _, err := h.As(by).EditIssue(h.Owner, h.Name, number, sdk.EditIssueOption{State: new(sdk.StateClosed)})
	must(h.t, err)
}

// Pinged implements forgetest.Host, from the server's own record of mentions. People's mentions of Eve count too.
func (h *Host) Pinged() bool {
	h.t.Helper()
	return gjson.GetBytes(h.read("/issues?state=all&mentioned_by="+string(forgetest.Eve)), "#").Int() > 0
}
