package slack_test

import (
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"parley/internal/domain/chat"
	"parley/internal/surface/slack"
	"parley/test/slacktest"
)

// Slack's answers here are composed, from its method reference.

func TestHOME9TheDocumentedManifestIsTheOneThatInitLinksTo(t *testing.T) {
	link, err := url.Parse(slack.CreateLink("echo", "/echo"))
	if err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile("../../../docs/slack.md")
	if err != nil {
		t.Fatal(err)
	}
	_, documented, _ := strings.Cut(string(page), "```yaml\n")
	documented, _, _ = strings.Cut(documented, "```")
	manifest := link.Query().Get("manifest_yaml")
	var got, want yaml.Node
	if yaml.Unmarshal([]byte(manifest), &got) != nil || yaml.Unmarshal([]byte(documented), &want) != nil ||
		!reflect.DeepEqual(words(&got), words(&want)) {
		t.Errorf("init has\n%q, and the page\n%q", words(&got), words(&want))
	}
	for _, needed := range []string{"home_tab_enabled: true", "app_home_opened", "ask_agent", "channel_id_changed"} {
		if !strings.Contains(manifest, needed) {
			t.Errorf("the manifest lacks %s", needed)
		}
	}
}

func words(n *yaml.Node) []string {
	all := []string{n.Value}
	for _, child := range n.Content {
		all = append(all, words(child)...)
	}
	return all
}

func TestHOME9ACheckPassesAnOlderAppAndNamesWhatItLacks(t *testing.T) {
	w := newWorld(t)
	if about, err := w.app.Check(t.Context(), nil); about != "@echo in Example" || err != nil {
		t.Errorf("a new app: %q, %v", about, err)
	}
	w.installed.NoHome = true
	w.installed.Scopes = strings.Replace(w.installed.Scopes, "usergroups:read", "", 1)
	about, err := w.app.Check(t.Context(), nil)
	if !strings.Contains(about, "lacks the Home tab and the scope usergroups:read") || err != nil {
		t.Errorf("an older app: %q, %v", about, err)
	}
}

func TestHOME8ACheckRefusesARotatingToken(t *testing.T) {
	for _, token := range []string{"xoxe.xoxb-1-dummy", "xoxe-1-dummy"} {
		w := newWorld(t, func(o *slack.Options) { o.BotToken = token })
		_, err := w.app.Check(t.Context(), nil)
		if err == nil || !strings.Contains(err.Error(), "create a new app") || strings.Contains(err.Error(), "dummy") {
			t.Errorf("got %v", err)
		}
	}
}

// The fake reports each call that lacks its team_id.
func TestHOME7AnOrganisationsTokenNamesItsWorkspaces(t *testing.T) {
	w := newWorld(t)
	w.installed.OrgWide = true
	if _, err := w.app.Check(t.Context(), []string{"#help", "#private"}); err != nil {
		t.Error(err)
	}
	workflow := w.Workflow("Deploys", slacktest.General, "done")
	if got, err := w.app.Person(t.Context(), chat.Address{}, chat.Person{ID: chat.PersonID(workflow.BotID)}); err != nil {
		t.Error(got, err)
	}
	root := w.Slip(slacktest.Message{User: slacktest.Ben, Channel: slacktest.General})
	asked := chat.Inbound{Address: addressOf(root), Sender: chat.Person{ID: slacktest.Ben}}
	if ben, err := w.app.Person(t.Context(), asked.Address, asked.Sender); !ben.Member {
		t.Errorf("got %+v, %v", ben, err)
	}
	if _, err := w.app.Start(t.Context(), asked, "key", answer); err != nil || len(w.Calls("users.info")) != 1 {
		t.Errorf("got %v, after %d look-ups", err, len(w.Calls("users.info")))
	}
}
