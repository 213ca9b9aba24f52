package turnspec

import (
	"fmt"
	"slices"
	"testing"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
	"parley/internal/store"
)

func TestFACT7ARepositoryKeepsItsSettingsUnderANewName(t *testing.T) {
	const was, is = "https://git.example/acme/app.git", "https://git.example/labs/shop.git"
	old, present := git.Repo{URL: was, Dir: "app", Token: "old"}, git.Repo{URL: is, Dir: "shop", Token: "new"}
	pattern := []git.Repo{{URL: "https://git.example/acme/*", Token: "pattern"}}
	for name, c := range map[string]struct {
		agent agent.Agent
		want  string
	}{
		"listed as it was":      {agent.Agent{Repos: []git.Repo{old}}, "app old"},
		"listed as it is":       {agent.Agent{Repos: []git.Repo{present}}, "shop new"},
		"its name is retaken":   {agent.Agent{Repos: []git.Repo{old, present}}, "shop new"},
		"it has left a pattern": {agent.Agent{RepoPatterns: pattern}, "app pattern"},
		"never listed":          {agent.Agent{}, ". "},
	} {
		before := slices.Clone(c.agent.Repos)
		got := forSubject(underNewName(c.agent, is, []string{was}), chat.Work{URL: is}, nil).Repos
		if len(got) != 1 || got[0].URL != is || got[0].Dir+" "+got[0].Token != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
		if !slices.Equal(before, c.agent.Repos) {
			t.Errorf("%s: the configuration was changed", name)
		}
	}
}

func TestFACT7AFollowUpDoesNotBringBackAFormerName(t *testing.T) {
	about := func(url string, f chat.FollowUp) store.Inbound {
		return store.AsJSON(chat.Inbound{Work: chat.Work{URL: url}, FollowUp: f})
	}
	var none chat.FollowUp
	got := addressesIn([]store.Inbound{
		about("first", chat.FollowUp{Tie: "tie"}), about("second", none), about("Second.git", none), about("first", none),
	})
	if fmt.Sprint(got) != "[second first]" {
		t.Errorf("got %q", got)
	}
}
