package surface

import (
	"fmt"
	"strings"
	"testing"

	"parley/internal/domain/chat"
)

func read(text string) (m chat.Inbound) {
	ReadText(&m, text, AtName, func(mention string) ([]chat.PersonID, bool) {
		if name := strings.ToLower(mention[1:]); name == "echo" || name == "scout" {
			return []chat.PersonID{chat.PersonID(name)}, false
		}
		return nil, false
	})
	return m
}

func TestADDR6AMentionCountsOnlyInProse(t *testing.T) {
	for text, want := range map[string]string{
		"@Echo, ask (@scout).": "[echo scout]", "**@scout** @echo @scout": "[scout echo]",
		"`@echo !status`": "[echo]", "```\n@echo !new\n```": "[echo]",
		"| a |\n|---|\n| @echo |": "[echo]", "- one\n  - @echo": "[echo]", "> old\n\n@echo new": "[echo]",
		"see `@echo` there": "[]", "> @echo said": "[]", "> - @echo\nlazy @scout": "[]",
		"x\n```\n@echo\n```": "[]", "x\n\n    @echo": "[]",
		"me@echo": "[]", "https://x.example/@echo": "[]", "@echo-two": "[]", "@echo/team": "[]", "@echo.com": "[]",
	} {
		if got := fmt.Sprint(read(text).Mentions); got != want {
			t.Errorf("%q mentions %s, want %s", text, got, want)
		}
	}
}

func FuzzADDR6Mentions(f *testing.F) {
	f.Add("@echo `@scout`\n> @scout\n\n| a |\n|-|\n| @echo |")
	f.Fuzz(func(t *testing.T, text string) {
		m := read(text)
		for _, id := range m.Mentions {
			if !strings.Contains(m.Text, id.Mention()) {
				t.Errorf("%s is not in %q", id, m.Text)
			}
		}
		if fenced := read("x\n~~~~\n" + strings.ReplaceAll(text, "~", "") + "\n~~~~"); len(fenced.Mentions) > 0 {
			t.Errorf("a code block mentions %s", fenced.Mentions)
		}
	})
}
