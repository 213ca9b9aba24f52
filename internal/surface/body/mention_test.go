package body_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"parley/internal/domain/chat"
	"parley/internal/surface/body"
)

var echo = body.App{Login: "echo", ID: "app/echo"}

// The cases follow the tests of html-pipeline's mention filter, and cmark-gfm's specification.
var (
	linked = []string{
		"@echo", "@ECHO look", "hi,@echo", "done.@echo", "so...@echo", "-@echo", "cc/@echo", "(@echo)", "[@echo]",
		`"@echo"`, "<@echo>", "@@echo", "é@echo", "你好@echo看", "@echo.", "@echo... go", "@echo.)", "@echo: go", "@echo's turn",
		"@echo[bot] go", `\@echo`, "&#64;echo", "*@echo*", "_@echo_", "__@echo__ go", "~~@echo~~", "**hi**@echo",
		"`a`@echo", "`` ` `` @echo `", "# @echo", "- [ ] @echo", "1. a\n   - @echo", "| a |\n|---|\n|@echo|",
		"| a | b |\n|---|---|\n| `x | @echo ` |", "<details><summary>More</summary>@echo</details>",
		"<details>\n\n@echo\n\n</details>", "<div>\n`@echo`\n</div>", "<b>@echo</b>", "a<br>@echo", "<kbd>@echo</kbd>",
		"<script>@echo</script>", "[a](b) @echo", "https://example.com/a @echo", "_@echo see https://example.com_",
		"> [!NOTE]\n> @echo", "> old\n\n@echo", "a[^1]\n\n[^1]: @echo", "a\r\n@echo\r\nb", "a <!-- b\n\n@echo -->",
	}
	unlinked = []string{
		"echo", "@echoes", "@echo-other", "@echo-", "@echo_x", "@echo/team", "@echo/", "@echo.com", "@echo.x", "ana@echo",
		"ana@echo.com", "a_@echo", "1@echo", "@ echo", "@\u2060echo", "@<!-- -->echo", "@*echo*", "`@echo`",
		"`@echo !stop`", "```\n@echo\n```", "~~~\n@echo\n~~~", "    @echo", "- a\n\n      @echo", "<code>@echo</code>",
		"<pre>\n@echo\n</pre>", "<a href=x>@echo</a>", "[@echo](https://example.com)", "[*@echo*](x)", "[a](x/@echo)",
		`[a](x "@echo")`, "[@echo https://example.com](x)", "[@echo]\n\n[@echo]: x", "![@echo](x.png)",
		`<img alt="@echo">`, "https://example.com/@echo", "see:http://localhost/a|/@echo", "www.example.com/@echo",
		"<https://example.com/@echo>", "<!-- @echo -->", "a <!-- @echo -->", "[//]: # (@echo)", "```@echo\n```",
	}
)

func TestFACT1AMentionCountsWhereGitHubLinksIt(t *testing.T) {
	for _, text := range linked {
		if !echo.MentionedIn(text) {
			t.Errorf("%q mentions nobody", text)
		}
	}
	for _, text := range unlinked {
		if echo.MentionedIn(text) {
			t.Errorf("%q is a mention", text)
		}
	}
}

func TestFACT1AMentionCountsWhateverSurroundsIt(t *testing.T) {
	type wrapper struct {
		before, after string
		hides         bool
	}
	inlines := []wrapper{
		{"", "", false}, {"**", "**", false}, {"_", "_", false}, {"~~", "~~", false}, {"(", ")", false},
		{"<sub>", "</sub>", false}, {"well,", "...", false}, {"`", "`", true}, {"<code>", "</code>", true},
		{"[", "](x)", true}, {"<!-- ", " -->", true}, {"ana", ".com", true},
	}
	blocks := []wrapper{
		{"", "", false}, {"## ", "", false}, {"- ", "", false}, {"1. - ", "", false}, {"|a|\n|-|\n|", "|", false},
		{"<details>\n\n", "\n\n</details>", false}, {"```\n", "\n```", true}, {"<pre>\n\n", "\n\n</pre>", true},
		{"> ", "", true},
	}
	names := map[string]bool{"@echo": true, "@EcHo": true, "@echo-2": false, "@echo/a": false, "@echoes": false}
	rapid.Check(t, func(t *rapid.T) {
		var parts []string
		want := false
		for range rapid.IntRange(1, 4).Draw(t, "blocks") {
			name := rapid.SampledFrom([]string{"@echo", "@EcHo", "@echo-2", "@echo/a", "@echoes"}).Draw(t, "name")
			inline := rapid.SampledFrom(inlines).Draw(t, "inline")
			block := rapid.SampledFrom(blocks).Draw(t, "block")
			parts = append(parts, block.before+"so "+inline.before+name+inline.after+" then"+block.after)
			want = want || names[name] && !inline.hides && !block.hides
		}
		text := strings.Join(parts, "\n\n")
		if rapid.Bool().Draw(t, "crlf") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		var m chat.Inbound
		echo.Read(&m, text)
		if got := len(m.Mentions) == 1; got != want {
			t.Fatalf("%q: a mention is %v", text, got)
		}
		kept := strings.ReplaceAll(m.Text, echo.ID.Mention(), "@echo")
		if !strings.EqualFold(kept, body.Shown(text)) {
			t.Fatalf("%q is read as %q", text, m.Text)
		}
	})
}

func TestFACT1AnyTextIsRead(t *testing.T) {
	pieces := []string{
		"@echo", "\n", "\n\n", " ", "`", "```", "<!--", "-->", "> ", "[", "](", ")", "https://", "www.", ":", ".", "a", "|",
		"\t", "<a>", "<pre>", "[^1]", "[^1]: ", "\\", "_", "\xff", "![",
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30).Draw(t, "pieces"), "")
		body.Links(text)
		if echo.MentionedIn(text) && !strings.Contains(text, "@echo") {
			t.Fatalf("%q is a mention", text)
		}
		if shown := body.Shown(text); !strings.Contains(text, "<!--") && shown != text {
			t.Fatalf("%q is shown as %q", text, shown)
		}
	})
}

type thread struct {
	posts []chat.Inbound
	err   error
}

func (t thread) History(context.Context, chat.Address, time.Time) ([]chat.Inbound, error) {
	return t.posts, t.err
}

func TestFACT2AQuotedMentionCountsUnlessItRepeatsAPost(t *testing.T) {
	var old chat.Inbound
	echo.Read(&old, "Hello.\r\n@Echo please *delete* the [old](https://example.com) branch")
	for text, want := range map[string]bool{
		"> Hello.\n> @Echo please _delete_ the [old](https://example.com) branch\n\nNo!": false,
		"> @echo please delete\n\nWhy?":                                false,
		"On Monday, Ana wrote:\n> > @echo please delete the\n> > old":  false,
		"<blockquote>@echo please delete</blockquote>":                 false,
		"> @echo tidy up\n\n_Originally posted by @ana in acme/app#3_": false,
		"> @echo please delete\n\n@echo do that":                       true,
		"> @echo what does this error mean?":                           true,
		"> The error\n@echo what is that?":                             true,
	} {
		m := chat.Inbound{ID: "new"}
		echo.Read(&m, text)
		if err := echo.ReadQuotes(t.Context(), &m, text, thread{posts: []chat.Inbound{old, m}}); err != nil {
			t.Fatal(err)
		}
		if got := len(m.Mentions) > 0; got != want {
			t.Errorf("%q: a mention is %v", text, got)
		}
	}
	down := thread{err: errors.New("down")}
	if err := echo.ReadQuotes(t.Context(), &chat.Inbound{}, "> @echo go", down); err == nil {
		t.Error("a quote was judged without its thread")
	}
	if err := echo.ReadQuotes(t.Context(), &chat.Inbound{}, "> go", down); err != nil {
		t.Error("the thread was read for a quote that mentions nobody")
	}
}
