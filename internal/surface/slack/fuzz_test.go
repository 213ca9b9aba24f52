package slack

import (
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
