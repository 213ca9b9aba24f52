package turnspec

import (
	"context"
	"errors"
	"slices"
	"testing"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
	"parley/internal/lib/live"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
	"parley/internal/surface"
)

const lib, open = "https://git.example/acme/lib", "https://git.example/acme/open"

func withPattern() agent.Agent {
	a := configured()
	a.RepoPatterns = []git.Repo{{URL: "https://git.example/acme/*", Token: "first", Branch: "next"}}
	return a
}

// forge calls one repository public.
type forge struct {
	surface.Surface
	surface.Forge
}

func (forge) Hosts(string) bool                                    { return true }
func (forge) IsPublic(_ context.Context, url string) (bool, error) { return url == open, nil }

func guardFor(a agent.Agent, m chat.Inbound) (*Guard, *Resolver) {
	resolver := &Resolver{
		Agents: live.Of(agent.Set{"echo": a}), Apps: live.Of(surface.Apps{"hub": {Agent: "echo", Surface: forge{}}}),
	}
	return resolver.Guard(Spec{
		Request:  Request{Agent: forSubject(a, m.Work, nil), Inputs: []store.Input{{Message: store.AsJSON(m)}}},
		Audience: new(audience.Outlets).For(audience.Turn{Message: m}),
	}), resolver
}

func TestREPO8TheGatewayServesAMatchOnlyToAThreadThatMayHaveIt(t *testing.T) {
	team, outsiders := chat.Inbound{}, chat.Inbound{Public: true}
	fork := chat.Inbound{Work: chat.Work{URL: lib, Fork: true}}
	for i, row := range []struct {
		thread chat.Inbound
		url    string
		want   error
	}{
		{team, lib, nil},
		{team, other, errNotThisThreads},
		{outsiders, open, nil},
		{outsiders, lib, errNotPublic},
		{fork, lib, nil},
		{fork, open, errNotThisThreads},
		{fork, secret, errNotThisThreads},
	} {
		guard, _ := guardFor(withPattern(), row.thread)
		repo, err := guard.Repo(t.Context(), row.url)
		if !errors.Is(err, row.want) || (repo.Token == "first") != (row.want == nil) {
			t.Errorf("row %d: got %+v, %v", i, repo, err)
		}
	}
}

func TestREPO8ARunningTurnGetsAPatternsNewTokenAndLosesThePattern(t *testing.T) {
	guard, resolver := guardFor(withPattern(), chat.Inbound{})
	guard.Add(git.Repo{URL: lib, Branch: "chosen", Dir: "lib"})
	changed := withPattern()
	changed.RepoPatterns[0].Token = "second"
	resolver.Agents.Set(agent.Set{"echo": changed})
	want := git.Repo{URL: lib, Token: "second", Branch: "chosen", Dir: "lib"}
	if got, err := guard.Repo(t.Context(), "https://git.example/acme/LIB.git"); got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	resolver.Agents.Set(agent.Set{"echo": configured()})
	for _, url := range []string{lib, open} {
		if _, err := guard.Repo(t.Context(), url); !errors.Is(err, git.ErrRepoRemoved) {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestREPO8ASubjectThatAPatternMatchesHasItsSettings(t *testing.T) {
	got := forSubject(withPattern(), chat.Work{URL: "https://git.example/acme/app.git"}, nil)
	want := git.Repo{URL: "https://git.example/acme/app", Token: "first", Branch: "next", Dir: "acme-app"}
	if !slices.Equal(got.Repos, append(configured().Repos, want)) || got.Recipe.Setup == nil {
		t.Errorf("got %+v", got.Repos)
	}
	got = forSubject(withPattern(), chat.Work{URL: other}, nil)
	if !slices.Equal(got.Repos, []git.Repo{{URL: other, Dir: "other"}}) {
		t.Errorf("a subject that nothing matches gives %+v", got.Repos)
	}
}

func TestREPO3AFolderStaysItsRepositorysWhenTheOwnerListsMore(t *testing.T) {
	spec := Spec{Request: Request{Agent: configured()}, Added: repolist.List{
		{URL: "https://git.example/acme/app", Dir: "app"}, {URL: secret, Dir: "old-secret"},
	}}
	spec.keepFoldersOfAdded()
	if got := folders(spec.Agent.Repos); !slices.Equal(got, []string{"the-app", "old-secret"}) {
		t.Errorf("got %q", got)
	}
}
