package teams

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
)

// readHTML gives a message's HTML as Markdown, and adds its replies, files and omissions to c. What a person typed is
// not escaped, since people type Markdown and commands for the agent.
func (c *content) readHTML(source string) string {
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		c.omit("a message's layout and links", "they are nested too deeply")
		return ""
	}
	return (&writer{content: c}).inner(root)
}

// writer holds back breaks, spaces and opening marks until some text follows them.
type writer struct {
	content *content
	// depth counts the quotes, lists and tables around the text.
	depth int

	out    strings.Builder
	breaks int
	space  bool
	marks  string
}

// maxNesting is the most quotes, lists and tables that are drawn inside each other. Deeper ones keep their text.
const maxNesting = 8

// inner draws what is in a node by itself.
func (w *writer) inner(n *html.Node) string {
	nested := writer{content: w.content, depth: w.depth + 1}
	nested.children(n)
	return strings.TrimSpace(nested.out.String())
}

func (w *writer) children(n *html.Node) {
	for child := range n.ChildNodes() {
		w.node(child)
	}
}

func (w *writer) node(n *html.Node) {
	switch n.Type {
	case html.TextNode:
		w.text(n.Data)
	case html.ElementNode:
		w.element(n)
	}
}

func (w *writer) write(text string) {
	if text == "" {
		return
	}
	if w.out.Len() > 0 && w.breaks > 0 {
		w.out.WriteString(strings.Repeat("\n", min(w.breaks, 2)))
	} else if w.out.Len() > 0 && w.space {
		w.out.WriteString(" ")
	}
	w.out.WriteString(w.marks + text)
	w.breaks, w.space, w.marks = 0, false, ""
}

var htmlSpace = regexp.MustCompile(`[ \t\r\n\f]+`)

// text joins runs of white space as a browser does. Teams writes the spaces that count as no-break spaces.
func (w *writer) text(text string) {
	for i, word := range htmlSpace.Split(text, -1) {
		w.space = w.space || i > 0
		if word == "\u00a0" && w.breaks > 0 && len(text) == len(word) {
			// This is how Teams writes an empty line.
			w.breaks++
			continue
		}
		w.write(strings.ReplaceAll(word, "\u00a0", " "))
	}
}

// block writes Markdown that needs a blank line on each side.
func (w *writer) block(text string) {
	marks := w.marks
	w.breaks, w.marks = 2, ""
	w.write(text)
	w.breaks, w.marks = 2, marks
}

func (w *writer) line(n *html.Node, opening string) {
	w.breaks = max(w.breaks, 1)
	w.between(n, opening, "")
	w.breaks = max(w.breaks, 1)
}

// between draws a node's content between marks, and reports whether there was any.
func (w *writer) between(n *html.Node, opening, closing string) bool {
	before := w.marks
	w.marks += opening
	length := w.out.Len()
	w.children(n)
	if w.out.Len() == length || w.marks != "" {
		w.marks = before
		return false
	}
	w.out.WriteString(closing)
	return true
}

func (w *writer) element(n *html.Node) {
	if w.teamsElement(n) || w.depth <= maxNesting && w.container(n) {
		return
	}
	switch n.Data {
	case "script", "style", "head":
	case "br":
		w.breaks++
	case "hr":
		w.block("---")
	case "p", "div", "li", "tr", "td", "th", "blockquote":
		w.line(n, "")
	case "h1", "h2", "h3", "h4", "h5", "h6":
		w.line(n, strings.Repeat("#", int(n.Data[1]-'0'))+" ")
	case "b", "strong":
		w.between(n, "**", "**")
	case "i", "em":
		w.between(n, "*", "*")
	case "s", "strike", "del":
		w.between(n, "~~", "~~")
	case "code":
		w.write(codeSpan(textOf(n)))
	case "pre", "codeblock":
		code := strings.Trim(textOf(n), "\n")
		fence := fenceFor(code, 3)
		w.block(fence + "\n" + code + "\n" + fence)
	case "a":
		w.link(n)
	case "img":
		w.write(w.content.picture(cmp.Or(attribute(n, "alt"), "image"), attribute(n, "src")))
	case "video", "audio":
		w.content.omit("a recording", noSound)
	default:
		w.children(n)
	}
}

// teamsElement draws the elements that are Teams' own, and reports whether n is one.
func (w *writer) teamsElement(n *html.Node) bool {
	c := w.content
	kind := strings.ToLower(strings.TrimPrefix(attribute(n, "itemtype"), "http://schema.skype.com/"))
	switch {
	case n.Data == "at" && c.path != "":
		w.write(c.mention(attribute(n, "id"), oneLine(textOf(n))))
	case n.Data == "at", kind == "mention":
		name := oneLine(textOf(n))
		w.write(c.mention(name, name))
	case kind == "reply" && w.depth <= maxNesting:
		w.reply(n)
	case n.Data == "emoji", n.Data == "img" && kind == "emoji":
		w.write(attribute(n, "alt"))
	case n.Data == "customemoji":
		w.write(":" + attribute(n, "alt") + ":")
	case n.Data == "img" && kind == "amsimage" && c.path == "":
		// A delivery has the picture as an attachment.
		c.stubs++
	case n.Data == "attachment", kind == "fluidembedcard", kind == "inputextension":
		c.stubs++
		w.children(n)
	default:
		return false
	}
	return true
}

func (w *writer) reply(n *html.Node) {
	var author chat.Person
	for child := range n.Descendants() {
		if attribute(child, "itemprop") == "mri" {
			author = chat.Person{ID: chat.PersonID(attribute(child, "itemid")), Name: oneLine(textOf(child))}
			child.Parent.RemoveChild(child)
			break
		}
	}
	w.content.addReply(author, w.inner(n))
}

// container draws a quote, a list or a table, and reports whether n is one.
func (w *writer) container(n *html.Node) bool {
	switch n.Data {
	case "blockquote":
		w.block(markdown.Quote(w.inner(n)))
	case "ul", "ol":
		w.block(w.list(n))
	case "table":
		w.block(w.table(n))
	default:
		return false
	}
	return true
}

func (w *writer) list(n *html.Node) string {
	var items []string
	for child := range n.ChildNodes() {
		text := w.whole(child)
		if text == "" {
			continue
		}
		bullet := "- "
		if n.Data == "ol" {
			bullet = fmt.Sprint(len(items)+1, ". ")
		}
		items = append(items, prefixed(text, bullet, strings.Repeat(" ", len(bullet))))
	}
	return strings.Join(items, "\n")
}

// whole draws a node by itself. The node need not be what belongs in its list or its table.
func (w *writer) whole(n *html.Node) string {
	nested := writer{content: w.content, depth: w.depth + 1}
	nested.node(n)
	return strings.TrimSpace(nested.out.String())
}

func (w *writer) table(n *html.Node) string {
	var lines []string
	rows := 0
	for section := range n.ChildNodes() {
		if section.Data == "caption" {
			lines = append(lines, w.inner(section), "")
			continue
		}
		for row := range section.ChildNodes() {
			if row.Data != "tr" {
				continue
			}
			cells := w.cells(row)
			lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
			rows++
			if rows == 1 {
				lines = append(lines, "|"+strings.Repeat("---|", len(cells)))
			}
		}
	}
	return strings.Join(lines, "\n")
}

func (w *writer) cells(row *html.Node) (cells []string) {
	for cell := range row.ChildNodes() {
		if cell.Type == html.ElementNode {
			cells = append(cells, strings.ReplaceAll(oneLine(w.inner(cell)), "|", `\|`))
		}
	}
	return cells
}

// link keeps the address of a link that shows a page's title.
func (w *writer) link(n *html.Node) {
	address := strings.TrimSpace(attribute(n, "href"))
	switch {
	case !isWebAddress(address) && !strings.HasPrefix(address, "mailto:"):
		w.children(n)
	case address == textOf(n), address == "mailto:"+textOf(n):
		w.children(n)
	case !w.between(n, "[", "]("+destination(address)+")"):
		w.write(link("", address))
	}
}

var backticks = regexp.MustCompile("`+")

// fenceFor is more backticks than any run in the code.
func fenceFor(code string, least int) string {
	for _, run := range backticks.FindAllString(code, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func codeSpan(code string) string {
	if code == "" {
		return ""
	}
	fence := fenceFor(code, 1)
	if len(fence) > 1 {
		code = " " + code + " "
	}
	return fence + strings.ReplaceAll(code, "\n", " ") + fence
}

// textOf is the text in a node, with its line breaks and without marks.
func textOf(n *html.Node) string {
	var all strings.Builder
	for child := range n.Descendants() {
		if child.Type == html.TextNode {
			all.WriteString(child.Data)
		} else if child.Data == "br" || (child.Data == "p" || child.Data == "div") && child.PrevSibling != nil {
			all.WriteString("\n")
		}
	}
	return strings.ReplaceAll(all.String(), "\u00a0", " ")
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
