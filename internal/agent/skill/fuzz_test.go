package skill

import (
	"strings"
	"testing"
)

func FuzzASkillsTextIsWhatFollowsItsFrontMatter(f *testing.F) {
	f.Add("---\nname: a\ndescription: 'b: c'\n---\nText.\n---\n")
	f.Add("---\r\n# nothing\r\n---\r\n")
	f.Add("---\nname: &a [*a]\n...\nname: b\n---")
	f.Fuzz(func(t *testing.T, text string) {
		head, rest, err := splitFrontMatter(text)
		if err != nil {
			return
		}
		if !strings.HasSuffix(text, rest) || !strings.Contains(text, "---") && (rest != text || head != header{}) {
			t.Errorf("got %+v and %q", head, rest)
		}
	})
}
