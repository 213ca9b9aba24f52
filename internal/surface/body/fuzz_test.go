package body

import (
	"strings"
	"testing"

	"parley/internal/domain/chat"
)

func FuzzOnlyABodyThatNamesTheAppMentionsIt(f *testing.F) {
	f.Add("@echo see ![a](/x.png) www.example.com) <!-- hidden -->\r\n> @echo\n\n`@echo` [^1]\n\n[^1]: <video src=y>")
	f.Add("<!-- never closed\n\n| a |\n|-|\n| @Echo. |")
	f.Fuzz(func(t *testing.T, raw string) {
		var m chat.Inbound
		App{Login: "echo", ID: "1"}.Read(&m, raw)
		// An entity can spell any letter.
		if len(m.Mentions) > 0 && !strings.Contains(raw, "&") && !strings.Contains(raw, "@") {
			t.Error("it mentions the app")
		}
		if shown := Shown(raw); !strings.Contains(raw, "<!--") && shown != strings.ReplaceAll(raw, "\r\n", "\n") {
			t.Errorf("it has no comment, and shows as %q", shown)
		}
		listed := map[string]bool{"": true}
		for _, link := range Links(raw) {
			if listed[link.URL] {
				t.Errorf("%q is empty or listed twice", link.URL)
			}
			listed[link.URL] = true
		}
	})
}
