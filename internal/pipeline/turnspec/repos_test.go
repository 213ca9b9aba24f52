package turnspec

import (
	"slices"
	"testing"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/domain/recipe"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/git"
	"parley/internal/lib/live"
	"parley/internal/store"
)

const app, secret, other = "https://git.example/app", "https://git.example/secret", "https://git.example/other"

func configured() agent.Agent {
	return agent.Agent{
		ID: "echo", Recipe: withSetup, Servers: []connector.Server{{Name: "bank"}},
		Repos:  []git.Repo{{URL: app, Dir: "app", Branch: "develop"}, {URL: secret, Dir: "secret"}},
		Policy: policy.Rules{{Tool: "*", Action: policy.Allow}},
	}
}

func TestLIFE8APullRequestsTreeIsItsHead(t *testing.T) {
	before := configured()
	got := forSubject(before, chat.Work{URL: app, Ref: "refs/pull/1/head"}, nil)
	own := got.Repos[0]
	if own.Head != "refs/pull/1/head" || own.Branch != "" || len(got.Repos) != 2 || got.Recipe.Setup == nil {
		t.Errorf("got %+v", got)
	}
	if before.Repos[0].Head != "" {
		t.Error("the configured agent was changed")
	}
}

func TestLIFE8ASetupScriptDoesNotRunOnARepositoryThatItWasNotWrittenFor(t *testing.T) {
	got := forSubject(configured(), chat.Work{URL: other}, nil)
	if len(got.Repos) != 1 || got.Repos[0].URL != other || got.Recipe.Setup != nil {
		t.Errorf("got %+v", got)
	}
	if got := forSubject(agent.Agent{Recipe: withSetup}, chat.Work{URL: other}, nil); got.Recipe.Setup == nil {
		t.Error("an agent with no repositories of its own lost its script")
	}
}

func TestLIFE10AForkGetsOneRepositoryAndNoWayToWrite(t *testing.T) {
	got := forSubject(configured(), chat.Work{URL: app, Fork: true}, []string{"new_tool"})
	if len(got.Repos) != 1 || got.Repos[0].URL != app || got.Recipe.Setup != nil || got.Servers != nil {
		t.Errorf("got %+v", got)
	}
	actions := map[string]policy.Action{"push": policy.Deny, "new_tool": policy.Deny, "attach": policy.Allow}
	for tool, want := range actions {
		if action := got.Policy.Decide(tool, policy.Allow).Action; action != want {
			t.Errorf("%s: got %s, want %s", tool, action, want)
		}
	}
}

func TestLIFE4OnlyATighterConfigurationReachesARunningTurn(t *testing.T) {
	began := configured()
	began.Policy = policy.Rules{{Tool: "send", Action: policy.Deny}}
	latest := agent.Agent{ID: "echo", Policy: policy.Rules{
		{Tool: "send", Action: policy.Allow}, {Tool: "push", Action: policy.Ask},
	}}
	resolver := &Resolver{Agents: live.Of(agent.Set{"echo": latest})}
	about := store.Input{Message: store.AsJSON(chat.Inbound{Work: chat.Work{URL: app}})}
	guard := resolver.Guard(Spec{Request: Request{Agent: began, Inputs: []store.Input{about}}})

	if guard.Rule("send", policy.Ask).Action != policy.Deny || guard.Rule("push", policy.Allow).Action != policy.Ask {
		t.Error("the looser rule won")
	}
	if guard.HasServer("bank") {
		t.Error("a server that was taken away is still there")
	}
	if _, err := guard.Repo(t.Context(), secret); err == nil {
		t.Error("a repository that was taken away is still there")
	}
	if _, err := guard.Repo(t.Context(), app); err != nil {
		t.Errorf("the thread's own repository: %v", err)
	}
}

func TestLIFE8ARepositoryThatIsListedByItsSSHAddressKeepsItsSetup(t *testing.T) {
	for _, listed := range []string{"git@git.example:app.git", "ssh://git@git.example:2222/App"} {
		before := configured()
		before.Repos[0].URL = listed
		before.Repos[0].Token = "for that address alone"
		before.RepoPatterns = []git.Repo{{URL: "https://git.example/*"}}
		got := forSubject(before, chat.Work{URL: app}, nil)
		want := []git.Repo{{URL: app, Dir: "app", Branch: "develop"}, {URL: secret, Dir: "secret"}}
		if !slices.Equal(got.Repos, want) {
			t.Errorf("%s with a pattern: got %+v", listed, got.Repos)
		}
		before.RepoPatterns = nil
		if got := forSubject(before, chat.Work{URL: app}, nil); !slices.Equal(got.Repos, want) || got.Recipe.Setup == nil {
			t.Errorf("%s: got %+v and %+v", listed, got.Repos, got.Recipe)
		}

		want[0].URL = other
		got = forSubject(underNewName(before, other, []string{app}), chat.Work{URL: other}, nil)
		if !slices.Equal(got.Repos, want) || got.Recipe.Setup == nil {
			t.Errorf("%s after a rename: got %+v and %+v", listed, got.Repos, got.Recipe)
		}
	}
}

var withSetup = recipe.Recipe{Setup: []recipe.Script{{Dir: ".", Text: "make"}}}
