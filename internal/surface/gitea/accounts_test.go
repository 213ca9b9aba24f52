package gitea_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/gitea"
	"parley/test/forgetest"
	"parley/test/giteatest"
	"parley/test/surfacetest"
)

func serving(accounts ...string) func(*gitea.Options, *surface.Env) {
	return func(o *gitea.Options, _ *surface.Env) { o.Accounts = accounts }
}

func TestGITEA4OnlyTheListedAccountsAreServed(t *testing.T) {
	t.Parallel()
	s := shared.Server(t)
	const stranger = "mallory"
	id, _, _ := strings.Cut(string(s.PersonID(stranger)), "@")
	w := runApp(t, s.NewHostOf(stranger, "bait", true))
	issue := w.OpenIssue(stranger, "Work for me", "@echo now")
	opened := surfacetest.JSON(`{"action": "opened", "issue": {"number": %s, "body": "@echo now"},
		"repository": {"id": %s, "full_name": "acme/app", "owner": {"login": "acme"}}}`, issue, w.repoID())

	same(t, "the delivery's status", w.deliver("issues", opened), http.StatusOK)
	same(t, "a catch-up", w.catchUp(time.Now().Add(-time.Minute)), nil)
	same(t, "messages", w.sink.Received(), nil)
	token, err := new(surface.Tokens).Get(t.Context(), w.app, w.URL(), true)
	must(t, err)
	same(t, "git's token", token, "")
	_, err = w.app.Issue(t.Context(), w.item(issue))
	wantFault(t, err, surface.Refused, `"mallory" is not served; to serve it, add it to gitea.accounts`)

	for _, entry := range []string{"MALLORY", id} {
		listed := runApp(t, w.Host, serving(giteatest.Org, entry))
		same(t, "the delivery's status", listed.deliver("issues", opened), http.StatusOK)
		same(t, "messages with "+entry, len(listed.sink.Received()), 1)
		same(t, "a catch-up with "+entry, len(listed.catchUp(time.Now().Add(-time.Minute))), 1)
		token, err := listed.app.IssueToken(t.Context(), w.URL(), true)
		must(t, err)
		same(t, "git's token", token, w.App().Token)
	}
}

func TestGITEA4AThreadFollowsARenameAndEndsWithATransfer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	issue := w.item(w.OpenIssue(ana, "A question", "@echo where"))
	m := w.message("where")
	_, _, err := w.Admin().EditRepo(w.Owner, w.Name, sdk.EditRepoOption{Name: new(w.Name + "-renamed")})
	must(t, err)
	w.Name += "-renamed"

	_, err = w.app.Post(t.Context(), m.Address, "key", chat.View{Body: "Here."})
	must(t, err)
	same(t, "the answer's thread", w.message("Here.").Thread, m.Thread)
	read, err := w.app.Issue(t.Context(), issue)
	must(t, err)
	same(t, "the issue", read.Item, w.item(issue.Number))

	_, _, err = w.Admin().TransferRepo(w.Owner, w.Name, sdk.TransferRepoOption{NewOwner: giteatest.User})
	must(t, err)
	_, err = w.app.Post(t.Context(), m.Address, "another key", chat.View{Body: "Still here."})
	wantFault(t, err, surface.Gone, "is not served")
	_, err = w.app.IssueToken(t.Context(), w.URL(), true)
	wantFault(t, err, surface.Gone, "is not served")
}

func TestGITEA4TheTokenGoesToNoOtherServerAndIntoNoError(t *testing.T) {
	t.Parallel()
	host := newOrg(t).NewEmptyHost("app")
	const file = "00000000-0000-0000-0000-000000000000"
	mux := http.NewServeMux()
	toBucket := http.RedirectHandler("http://bucket.invalid/file", http.StatusFound)
	mux.Handle("GET /{owner}/{repo}/attachments/"+file, toBucket)
	mux.HandleFunc("GET /file", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Disposition", "attachment; filename=a.txt")
		fmt.Fprintf(w, "signed in as %q", r.Header.Get("Authorization"))
	})
	mux.HandleFunc("GET /api/v1/repos/{owner}/{repo}/issues/1", func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"message": "unknown: %s"}`, r.Header.Get("Authorization"))
	})
	w := runApp(t, host, standIn(mux))

	var content strings.Builder
	_, err := w.app.Fetch(t.Context(), chat.File{Ref: fmt.Sprint(w.repoID(), "/", file)}, &content)
	must(t, err)
	same(t, "at the bucket", content.String(), `signed in as ""`)
	_, err = w.app.Issue(t.Context(), w.item(1))
	wantFault(t, err, surface.Unauthorized, "unknown: token the token")
	_, err = w.app.Fetch(t.Context(), chat.File{Ref: fmt.Sprint(w.repoID(), "/../../../api/v1/user")}, io.Discard)
	wantFault(t, err, surface.Refused, "not an attachment")
}

func addTeam(t *testing.T, host *giteatest.Host, mode sdk.AccessMode, members ...forgetest.User) {
	team, _, err := host.Admin().CreateTeam(host.Owner, sdk.CreateTeamOption{
		Name: string(members[0]) + "s", Permission: mode, IncludesAllRepositories: true,
		Units: []sdk.RepoUnitType{sdk.RepoUnitCode, sdk.RepoUnitIssues, sdk.RepoUnitPulls},
	})
	must(t, err)
	for _, member := range members {
		host.PersonID(member)
		_, err = host.Admin().AddTeamMember(team.ID, string(member))
		must(t, err)
	}
}

func TestGITEA5MembersAreThoseWhoCanWrite(t *testing.T) {
	t.Parallel()
	host := newOrg(t).NewEmptyHost("app")
	host.OpenIssue(ana, "A question", "@echo who")
	addTeam(t, host, sdk.AccessModeWrite, "wendy", giteatest.Bot)
	members := func() (names []forgetest.User) {
		w := runApp(t, host)
		in := w.catchUp(time.Now().Add(-time.Minute))[0].Address
		for _, name := range []forgetest.User{ana, eve, "wendy", "rita"} {
			who, err := w.app.Person(t.Context(), in, chat.Person{ID: host.PersonID(name), Name: string(name)})
			must(t, err)
			if who.Member {
				names = append(names, name)
			}
		}
		for _, login := range []string{"ana", "wendy"} {
			other := host.PersonID(forgetest.User("not-" + login))
			who, err := w.app.Person(t.Context(), in, chat.Person{ID: other, Name: login})
			must(t, err)
			same(t, "someone else by a writer's login", who.Member, false)
		}
		return names
	}
	same(t, "members", members(), []forgetest.User{ana, "wendy"})

	addTeam(t, host, sdk.AccessModeRead, "rita")
	same(t, "members beside a team that only reads", members(), []forgetest.User{"wendy"})
	found, err := openApp(host.Server).Check(t.Context(), nil)
	must(t, err)
	if !strings.Contains(found, `the team "ritas" can only read`) {
		t.Errorf("doctor says %q", found)
	}

	host.Grant(giteatest.Bot, sdk.AccessModeAdmin)
	same(t, "members, to an administrator", members(), []forgetest.User{ana, "wendy"})
}

func TestGITEA5ARepositoryIsPublicIfOutsidersCanReadIt(t *testing.T) {
	t.Parallel()
	type readers struct{ outsiders, visitors bool }
	for visibility, want := range map[sdk.VisibleType]readers{
		sdk.VisibleTypePublic: {true, true}, sdk.VisibleTypeLimited: {true, false}, sdk.VisibleTypePrivate: {},
	} {
		t.Run(string(visibility), func(t *testing.T) {
			org := orgName()
			host := shared.Server(t).InOrg(org, visibility).NewHostOf(org, "app", false)
			host.OpenIssue(ana, "A question", "@echo who")
			w := runApp(t, host)
			m := w.catchUp(time.Now().Add(-time.Minute))[0]
			same(t, "the thread's readers", readers{m.Public, !m.Place.Private}, want)
			public, err := w.app.IsPublic(t.Context(), w.URL())
			must(t, err)
			same(t, "IsPublic", public, want.visitors)
		})
	}
}

func TestGITEA5AReadersPullRequestIsAFork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	commit := w.Git(eve, "git fetch -q origin trunk; git checkout -q FETCH_HEAD; git commit -q --allow-empty -m '@echo'\n"+
		"git push -q origin HEAD:refs/for/trunk/trunk 2>/dev/null; git rev-parse HEAD")
	work := w.occurrence("pull_request", "opened").Post.Work
	if !work.Fork || work.Branch != "" || work.Commit != commit {
		t.Errorf("it is about %+v", work)
	}
	origin, err := w.app.Trace(t.Context(), w.URL(), commit, forgetest.Trunk)
	must(t, err)
	same(t, "its commit's origin", origin, forge.Origin{Pull: work.Number})
}

func TestGITEA6DoctorNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	host := newOrg(t).NewEmptyHost("app")
	s := host.Server
	for name, c := range map[string]struct {
		change func(*gitea.Options)
		want   string
	}{
		"nothing":       {func(*gitea.Options) {}, "@echo on version 1."},
		"a wrong token": {func(o *gitea.Options) { o.Token = "wrong" }, "failed: GET /api/v1/user: 401"},
		"a wrong url":   {func(o *gitea.Options) { o.URL += "/elsewhere" }, "check url"},
		"another name": {
			func(o *gitea.Options) { o.URL = strings.Replace(o.URL, "127.0.0.1", "localhost", 1) },
			"failed: the server calls itself " + s.URL,
		},
		"an administrator": {func(o *gitea.Options) { o.Token = s.Token("all") }, "failed: the token is a server admin"},
		"no repository":    {func(o *gitea.Options) { o.Accounts = []string{"nobody"} }, "failed: the bot can write to no"},
		"an account left out": {
			func(o *gitea.Options) { o.Accounts = []string{"nobody"} }, "not in accounts, and so are ignored: ",
		},
		"issues read only": {
			func(o *gitea.Options) {
				o.Token = s.NewToken(giteatest.Bot, "write:repository", "read:issue", "read:user")
			},
			"failed: the token lacks a scope",
		},
		"code read only": {
			func(o *gitea.Options) {
				o.Token = s.NewToken(giteatest.Bot, "read:repository", "write:issue", "read:user")
			},
			"failed: the token lacks a scope",
		},
	} {
		app := openApp(s, func(o *gitea.Options, _ *surface.Env) { c.change(o) })
		found, err := app.Check(t.Context(), nil)
		if err != nil {
			found += " failed: " + err.Error()
		}
		if !strings.Contains(found, c.want) || (err == nil) != (name == "nothing") {
			t.Errorf("with %s, doctor says %q", name, found)
		}
	}
}
