package markdowntest

import (
	"bytes"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	unsafe "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
)

// Page is Markdown as a forge draws it.
type Page struct {
	Reader string
	// Text is what a person would copy, with each run of spaces as one.
	Text string
	// Links holds the links' targets, and Languages the classes of the code blocks.
	Links, Languages []string
	// Loud holds whatever would notify someone or load an image.
	Loud []string
	// Faults holds all of that, and whatever would hide text or spoil a copy.
	Faults []string
}

// Fataler is a test, or one run of a property.
type Fataler interface {
	Fatalf(format string, args ...any)
}

// giteaLike has the extensions of Gitea's own goldmark.
var giteaLike = goldmark.New(
	goldmark.WithExtensions(extension.GFM, extension.DefinitionList, extension.Footnote),
	goldmark.WithRendererOptions(unsafe.WithUnsafe()))

// Forges draws Markdown with GitHub's own parser, cmark-gfm, and with Gitea's, goldmark.
func Forges(t Fataler, markdown string) []Page {
	cmark := exec.Command("cmark-gfm", "--unsafe",
		"-e", "table", "-e", "autolink", "-e", "strikethrough", "-e", "footnotes", "-e", "tasklist")
	cmark.Stdin = strings.NewReader(markdown)
	github, err := cmark.Output()
	if err != nil {
		t.Fatalf("cmark-gfm, which `make test-tools` installs: %v", err)
	}
	return []Page{readPage(t, "cmark-gfm", github), Goldmark(t, markdown)}
}

// Goldmark is the one of Forges that needs no other program.
func Goldmark(t Fataler, markdown string) Page {
	var drawn bytes.Buffer
	if err := giteaLike.Convert([]byte(markdown), &drawn); err != nil {
		t.Fatalf("goldmark: %v", err)
	}
	return readPage(t, "goldmark", drawn.Bytes())
}

func readPage(t Fataler, reader string, drawn []byte) Page {
	root, err := html.Parse(bytes.NewReader(drawn))
	if err != nil {
		t.Fatalf("%s: %v", reader, err)
	}
	p := Page{Reader: reader}
	for n := range root.Descendants() {
		p.add(n)
	}
	p.Text = strings.Join(strings.Fields(p.Text), " ")
	p.Faults = append(p.Faults, p.Loud...)
	return p
}

var (
	// markdownTags are the elements that Markdown itself makes, other than images.
	markdownTags = strings.Fields(`html head body p a code pre em strong del br hr ul ol li input blockquote
		h1 h2 h3 h4 h5 h6 table thead tbody tr th td`)
	// mention is wider than the patterns of html-pipeline, for people and teams, and of Gitea's package references.
	// Each is tried on one text node at a time, outside code and links.
	mention = regexp.MustCompile(`(?:^|\W)@[\w-]`)
	// shortLink is Gitea's link to a wiki page or an image.
	shortLink = regexp.MustCompile(`\[\[.*\]\]`)
	// profile is an address that Linear makes into a mention.
	profile = regexp.MustCompile(`(?i)linear\.app/[^/ ]+/profiles/\w`)
)

func (p *Page) add(n *html.Node) {
	switch n.Type {
	case html.TextNode:
		p.addText(n)
	case html.ElementNode:
		p.addElement(n)
	default:
		p.Faults = append(p.Faults, "hidden: "+n.Data)
	}
}

func (p *Page) addElement(n *html.Node) {
	if !slices.Contains(markdownTags, n.Data) {
		p.Faults = append(p.Faults, "element: "+n.Data)
	}
	switch n.Data {
	case "br":
		p.Text += " "
	case "img":
		p.Loud = append(p.Loud, "an image")
	}
	for _, attribute := range n.Attr {
		switch attribute.Key {
		case "href":
			p.Links = append(p.Links, attribute.Val)
			p.find(profile, attribute.Val)
		case "class":
			p.Languages = append(p.Languages, attribute.Val)
		}
	}
}

func (p *Page) addText(n *html.Node) {
	p.Text += n.Data
	if strings.ContainsFunc(n.Data, func(r rune) bool { return unicode.Is(unicode.Cf, r) }) {
		p.Faults = append(p.Faults, "invisible: "+n.Data)
	}
	for above := range n.Ancestors() {
		if above.Data == "code" || above.Data == "a" {
			return
		}
	}
	for _, pattern := range []*regexp.Regexp{mention, shortLink, profile} {
		p.find(pattern, n.Data)
	}
}

func (p *Page) find(fault *regexp.Regexp, text string) {
	p.Loud = append(p.Loud, fault.FindAllString(text, -1)...)
}
