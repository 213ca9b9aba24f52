package markdown

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"parley/test/markdowntest"
)

func TestCOMMIT20AnAnswerComesOutWholeAndQuiet(t *testing.T) {
	t.Parallel()
	const same = ""
	for _, c := range []struct{ text, shown, link string }{
		{text: "see npmjs.com/package/@scope/name."},
		{text: "(https://npmjs.com/package/@scope/name).", link: "https://npmjs.com/package/@scope/name"},
		{text: "www.npmjs.com/package/@scope/name", link: "http://www.npmjs.com/package/@scope/name"},
		{"[https://medium.com/@ana](https://medium.com/@ana)", "https://medium.com/@ana", "https://medium.com/@ana"},
		{"<https://medium.com/@ana>", "https://medium.com/@ana", "https://medium.com/@ana"},
		{"[the post](https://a.example/@ana/x_(y))", "the post", "https://a.example/@ana/x_%28y%29"},
		{text: "https://a.example/profiles/ana", link: "https://a.example/profiles/ana"},
		{text: "https://linear.app/acme/Profiles/ana said so"},
		{"[Ana](https://linear.app/acme/profiles/ana)", "[Ana](https://linear.app/acme/profiles/ana)", ""},
		{text: "go get golang.org/x/net@v0.1.0"},
		{text: "write to ana@example.com, or Ben <ben@example.com>", link: "mailto:ana@example.com"},
		{text: "josé@example.com, 请@ana看"},
		{text: "@ana, @acme/team and (@ben)."},
		{"**@ana** _@ben_ \\@cy &#64;di", "@ana @ben @cy @di", ""},
		{text: "Vec<T> and Map<K, V> if a < b"},
		{"<details>\n<summary>More</summary>\n\nx <!-- y -->", "<details> <summary>More</summary> x <!-- y -->", ""},
		{"`@ana <b>` and `` ` `` and ` @ben", "@ana <b> and ` and ` @ben", ""},
		{"```go\n// @ana <b> ![a](b)\n```", "// @ana <b> ![a](b)", ""},
		{"- ```go and more\n  x\n  ```", "(and more) x", ""},
		{"![a chart](https://a.example/c.png)", "Image: a chart", "https://a.example/c.png"},
		{"[](https://a.example/c)", "https://a.example/c", "https://a.example/c"},
		{`[a](https://a.example/c "hint")`, `a "hint"`, "https://a.example/c"},
		{text: "vec![1, 2] and [[https://a.example/c.png]] and [[ -f x ]]"},
		{text: "[//]: # (a secret)"},
		{text: "[^1]: an unused note"},
		{text: "+++ Folded"},
		{text: `$HOME and $PATH in C:\dir`},
		{"| a | b |\n|-|-|\n| `x|y` | 1<br>2 |\n| c | d | e |", "a b x|y 1 2 c d | e", ""},
		{"- [x] done, see [it](https://a.example/c)", "done, see it", "https://a.example/c"},
		{strings.Repeat(">", maxDepth+1) + " @ana", same, ""},
	} {
		if c.shown == same {
			c.shown = c.text
		}
		quiet := Quiet(c.text)
		for _, page := range markdowntest.Forges(t, quiet) {
			hasLink := c.link == "" || slices.Contains(page.Links, c.link)
			if page.Text != c.shown || len(page.Faults) > 0 || !hasLink {
				t.Errorf("%q became %q, which is drawn as %+v", c.text, quiet, page)
			}
		}
	}
}

func TestCOMMIT20TheReadersFindEachFault(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"@ana", "(@acme/team)", "![a](b)", "<b>a</b>", "a <!-- b -->", "[[a.png]]", "a\u2060b",
		"https://linear.app/acme/profiles/ana",
	} {
		for _, page := range markdowntest.Forges(t, text) {
			if len(page.Faults) == 0 {
				t.Errorf("%q passes as %+v", text, page)
			}
		}
	}
}

func TestCOMMIT20OrdinaryMarkdownIsLeftAsItIs(t *testing.T) {
	const text = "# Title\n\n> [!NOTE]\n> *a* **b** `c` https://a.example/x_y, a@b.example\n\n1. one [a](b/c.go#L1)\n" +
		"   - [ ] two costs $1\n\n---\n\n| a | b |\n|-|:-|\n| | `x` |\n\n```suggestion\n\t@x <y>\n```\n\n    <code>\n"
	if got := Quiet(text); got != text {
		t.Errorf("got %q", got)
	}
}

// fragments are marks that some service acts on. A "%" becomes a word of its own.
var fragments = []string{
	"%", "%", " ", " ", "\n", "\n", "\n\n", "@%", "@", "@acme/%", "a@", "a@b.co", "&#64;%", "&commat;", "\\", "\\@%",
	"`", "`", "``", "```", "~~~", "*", "**", "_", "~~", "!", "[", "]", "(", ")", "](", "![%](", "[%](", "[%]: ", "[^%]: ",
	"[[", "]]", "&#91;", "<", ">", "<%>", "<img src=%>", "<!--", "-->", "<details>", "<br>", "<?", "https://",
	"https://a.example/", "<https://a.example/%>", "www.", "www.a.example", "https://linear.app/acme/profiles/%", "/", ".",
	":", ": ", "\"", "|", " | ", "\n|-|-|\n", "\n-|-\n", "\n> ", "\n- ", "\n2. ", "\n# ", "\n    ", "\n  ", "\n===\n",
	"$", "é", "[x] ", "\r\n",
}

func drawText(t *rapid.T) (text string, words []string) {
	var out strings.Builder
	for i, fragment := range rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 30).Draw(t, "fragments") {
		if strings.Contains(fragment, "%") {
			words = append(words, fmt.Sprintf("q%dz", i))
			fragment = strings.Replace(fragment, "%", words[len(words)-1], 1)
		}
		out.WriteString(fragment)
	}
	return out.String(), words
}

func TestCOMMIT20AnyMarkdownIsQuietAndKeepsItsWords(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text, words := drawText(t)
		quiet := Quiet(text)
		for _, page := range markdowntest.Forges(t, quiet) {
			found := page.Text + strings.Join(slices.Concat(page.Links, page.Languages), " ")
			lost := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Contains(found, word) })
			if len(page.Faults) > 0 || len(lost) > 0 {
				t.Fatalf("%q became %q, which loses %q and is drawn as %+v", text, quiet, lost, page)
			}
		}
	})
}

func TestCOMMIT20AnyLineOfPlainTextIsShownAsItIs(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text, _ := drawText(t)
		text = strings.Join(strings.Fields("a "+text), " ")
		quiet := Literal(text)
		for _, page := range markdowntest.Forges(t, quiet) {
			if len(page.Faults) > 0 || page.Text != text {
				t.Fatalf("%q became %q, which is drawn as %+v", text, quiet, page)
			}
		}
	})
}

func TestCOMMIT20AnAddressInPlainTextIsALink(t *testing.T) {
	t.Parallel()
	const address = "https://a.example/my_page?a=1&b=2#top"
	for _, page := range markdowntest.Forges(t, Literal("Open: "+address)) {
		if !slices.Equal(page.Links, []string{address}) {
			t.Errorf("got %+v", page)
		}
	}
}

func TestCOMMIT20ATitleGetsOnlyCodeMarks(t *testing.T) {
	for title, want := range map[string]string{
		"Bump net@v0.1.0 for Vec<T> and a_b": "Bump net@v0.1.0 for Vec<T> and a_b",
		"Ask @ana about `@ben`.":             "Ask `@ana` about `@ben`.",
		"Bump @babel/core":                   "Bump `@babel/core`",
	} {
		if got := QuietTitle(title); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzCOMMIT20QuietTextLoadsNoImage(f *testing.F) {
	f.Add("@ana ![a](b) `![c](d)` <img src=x>\n> ![e][f]\n\n[f]: /g\n\n| a |\n|-|\n| ![h](i) |")
	f.Add("a <![b](c)")
	f.Fuzz(func(t *testing.T, text string) {
		quiet := Quiet(text)
		if r := full.parse(quiet); !r.tooDeep && !r.skippedMarks && len(Read(quiet).Images) > 0 {
			t.Fatalf("got %q", quiet)
		}
	})
}

func BenchmarkQuiet(b *testing.B) {
	texts := markdowntest.Costly(64 << 10)
	for _, mark := range []string{"[[ ", "[a](", "www.", "https://(", "@", "linear.app/", "\n[", "`a``", "\\"} {
		texts[mark] = strings.Repeat(mark, 64<<10/len(mark))
	}
	for name, text := range texts {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Quiet(text)
			}
		})
	}
}
