package slack

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzWhatWasTypedComesBackAndNoEscapedTextIsAToken(f *testing.F) {
	f.Add("a <@U1> &lt; <https://e.example|b> && <!here> ```c```")
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	bare := func(s string) string { return strings.Join(strings.Fields(s), "") }
	f.Fuzz(func(t *testing.T, typed string) {
		typed = strings.ToValidUTF8(typed, "")
		if got := fromMrkdwn(escape.Replace(typed)); bare(got) != bare(typed) {
			t.Fatalf("got %q", got)
		}
		if got := fromMrkdwn("<@U1> " + typed); !strings.HasPrefix(got, "<@U1>") {
			t.Fatalf("the mention is lost in %q", got)
		}
	})
}

func FuzzAnyPartsAreReadAndNoneThatIsForwardedAddressesAnyone(f *testing.F) {
	f.Add(`[{"type":"rich_text","elements":[{"type":"rich_text_list","indent":-1,"elements":[
		{"type":"rich_text_section","elements":[{"type":"user","user_id":"U1"}]}]}]},
		{"type":"table","rows":[[{"type":"mrkdwn","text":"<@U1>"}]]},{"type":"markdown","text":"<@U1>"},
		{"type":"layout","rows":[{"items":[{"block":{"type":"static_select","option_groups":[{"options":[1]}]}}]}]}]`,
		`[{"text":"<@U1>","ts":"1e99","actions":[{"type":"select"}],"attachments":[{"is_share":true,"text":"<!date^1 2|x>"}],
		"files":[{"id":"F1","subtype":"slack_audio"},{"mode":"email","plain_text":"x"}],"list_record":{"schema":[{}]}}]`)
	f.Fuzz(func(t *testing.T, blocks, attachments string) {
		if !json.Valid([]byte(blocks)) {
			t.Skip("an event is JSON")
		}
		m := &message{Channel: "C1", TS: "1.000001", BotID: "B1", Blocks: json.RawMessage(blocks)}
		_ = json.Unmarshal([]byte(attachments), &m.Attachments) // as in an event, what does not fit is left empty
		in, err := identity{}.decode(m)
		if err != nil || len(in.Omitted) > maxOmissions {
			t.Fatalf("got %+v, %v", in, err)
		}

		forward := attachment{IsShare: true, Blocks: m.Blocks, Attachments: m.Attachments}
		in, err = identity{}.decode(&message{Channel: "C1", TS: "1.000001", Attachments: []attachment{forward}})
		if err != nil || len(in.Mentions) > 0 || strings.Count(in.Text, "\n") != strings.Count(in.Text, "\n> ") {
			t.Fatalf("forwarded, it gives %+v, %v", in, err)
		}
	})
}
