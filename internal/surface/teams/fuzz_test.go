package teams

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

func FuzzOnlyAMentionThatTeamsListsNamesAnyone(f *testing.F) {
	f.Add(`<p><at>Echo</at> <b>a</b>&nbsp;<a href="https://example.com">b</a></p>` +
		`<ol><li><pre>c</pre></ol><table><tr><td>d`)
	f.Add(`<blockquote itemtype="http://schema.skype.com/Reply">` +
		`<b itemprop="mri" itemid="1">Ana</b><img src=x></blockquote>`)
	f.Add(`{"body":[{"type":"TextBlock","text":"<at>Echo</at>"},{"type":"Image","url":"x"},{"inlines":["a"]}]}`)
	f.Fuzz(func(t *testing.T, source string) {
		c := &content{mentioned: map[string]chat.PersonID{"Echo": "28:echo"}}
		text := c.readHTML(source)
		if text != strings.TrimSpace(text) {
			t.Errorf("got %q", text)
		}
		for _, person := range c.markers {
			if person != (chat.Person{ID: "28:echo", Name: "Echo"}) || !strings.Contains(source, "<") {
				t.Errorf("it names %v", person)
			}
		}
		card := &content{sender: "29:ana", mentioned: c.mentioned}
		card.addCard(gjson.Parse(source))
		if card.words != "" {
			t.Errorf("a person's card became their own words, %q", card.words)
		}
	})
}

func FuzzALinkGivesOnlyIdsThatAreSafeInAPath(f *testing.F) {
	f.Add("https://teams.microsoft.com/l/message/19:a@thread.tacv2/17?parentMessageId=16&tenantId=other")
	f.Add("https://teams.microsoft.com/l/message/19:a@thread.v2/17?parentMessageId=../x")
	f.Fuzz(func(t *testing.T, link string) {
		thread, id, ok := (&App{}).parseLink(link)
		if ok && (strings.ContainsAny(thread.Channel+thread.ID+id, "/?#% \n") || thread.Workspace != "") {
			t.Errorf("got %+v and %q", thread, id)
		}
	})
}
