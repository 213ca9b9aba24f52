package command

import (
	"regexp"
	"strings"
	"testing"

	"parley/internal/domain/chat"
)

var plainWords = regexp.MustCompile(`^\pL+( [\pL\pN][\pL\pN./:-]*)*$`)

func FuzzCMD2ACommandIsTheSameHoweverItIsDressed(f *testing.F) {
	for _, text := range []string{"model opus-4.5", "Skill deploy a b", "<@U1> @echo: `!new`", "[x](y)", "！ｓ “a”"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parse := func(text string) (Call, bool) { return Parse(chat.Inbound{Text: text}) }
		if _, ok := parse("so " + text); ok {
			t.Fatal("a sentence is a command")
		}
		if _, ok := parse("![" + text); ok {
			t.Fatal("an image is a command")
		}
		if call, _ := parse(text); strings.ContainsAny(call.Name, " \t\r\n") || call.Name != strings.ToLower(call.Name) {
			t.Fatalf("got %q", call)
		}
		if !plainWords.MatchString(text) {
			return
		}
		name, args, _ := strings.Cut(text, " ")
		for _, dress := range []string{"!%", " `!%` ", "**!%**", "```\n!%\n```", "<@U1>:\u00a0_!%_", "@echo, ！%"} {
			call, ok := parse(strings.Replace(dress, "%", text, 1))
			if !ok || call.Name != strings.ToLower(name) || call.Args != args {
				t.Fatalf("as %q it is %q, %v", dress, call, ok)
			}
		}
	})
}
