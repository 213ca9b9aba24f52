package teams

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

const (
	cardPrefix = "application/vnd.microsoft.card."
	noSound    = "the agent cannot play sound or video; write down what matters in it"
)

// attach adds an attachment of any type, from a delivery or from Graph.
func (c *content) attach(attachment gjson.Result) {
	name, address := attachment.Get("name").Str, attachment.Get("contentUrl").Str
	inner := attachment.Get("content")
	// Graph gives the content as JSON in a string.
	if inner.Type == gjson.String && gjson.Valid(inner.Str) {
		inner = gjson.Parse(inner.Str)
	}
	switch kind := strings.ToLower(attachment.Get("contentType").Str); kind {
	case "text/html":
		// This is the message's own text.
	case "reference", "application/vnd.microsoft.teams.file.download.info",
		"application/vnd.microsoft.teams.card.file.info":
		c.addShared(name, address, inner.Get("downloadUrl").Str)
	case "messagereference":
		c.addReply(identityOf(inner.Get("messageSender")), inner.Get("messagePreview").Str)
	case "forwardedmessagereference":
		author := cmp.Or(identityOf(inner.Get("originalMessageSender")).Name, "someone")
		c.quote("Forwarded from " + author + ":\n" + c.readHTML(inner.Get("originalMessageContent").Str))
	case "meetingreference":
		c.quote("A meeting: " + name)
	case "tabreference":
		c.quote("A tab: " + name)
	case cardPrefix + "codesnippet":
		c.addSnippet(cmp.Or(inner.Get("name").Str, "snippet"), inner.Get("codeSnippetUrl").Str)
	case cardPrefix + "fluidembedcard", cardPrefix + "fluid":
		c.quote(link("A Loop component", inner.Get("componentUrl").Str))
		c.omit("a Loop component", "Teams does not show its content to apps; paste it as text")
	case cardPrefix + "audio", cardPrefix + "video", cardPrefix + "animation":
		c.addCard(inner)
		c.omit("a recording", noSound)
	default:
		c.attachOther(kind, name, address, inner)
	}
}

func (c *content) attachOther(kind, name, address string, inner gjson.Result) {
	switch {
	case strings.Contains(kind, ".card.") && inner.IsObject():
		c.addCard(inner)
	case !isWebAddress(address):
		c.omit("an attachment", "it is of a kind that Parley cannot read; paste it as text, or as a picture")
	case c.path != "":
		c.quote(c.picture(cmp.Or(name, "attachment"), address))
	case strings.Contains(c.words, destination(address)):
		// This is a GIF or a sticker from another site, which the words link to.
	case strings.HasPrefix(kind, "image/"):
		c.files = append(c.files, chat.File{Ref: address, Name: cmp.Or(name, "image")})
	default:
		c.files = append(c.files, chat.File{Ref: address, Name: cmp.Or(name, "attachment")})
	}
}

// addressLasts is how long a file's download address works.
const addressLasts = time.Hour

// addShared adds a file that is kept in SharePoint. Only a delivery from a DM has an address to download it from.
func (c *content) addShared(name, page, download string) {
	file := chat.File{Ref: sharedRef + string(c.sender) + " " + page, Name: cmp.Or(name, "file")}
	// In Graph, an attachment's content is whatever its sender wrote.
	if download != "" && c.path == "" {
		file = surface.SignedFile(file, download, time.Now().Add(addressLasts))
	}
	c.files = append(c.files, file)
	c.hasUndelivered = true
}

func (c *content) addSnippet(name, address string) {
	switch {
	case c.path == "":
		c.hasStub = true
	case c.addHosted(name, address):
		c.hasUndelivered = true
	default:
		c.omit("a code snippet", "Teams does not give its code to the app; paste it in a code block")
	}
}

var hostedContent = regexp.MustCompile(`/hostedContents/([\w=+%-]+)/\$value$`)

// addHosted adds a file that is a part of this message in Graph, and reports whether the address is of one. The sender
// wrote the address, so nothing but the part's id is taken from it.
func (c *content) addHosted(name, address string) bool {
	found := hostedContent.FindStringSubmatch(address)
	if found == nil || c.path == "" {
		return false
	}
	id, err := url.PathUnescape(found[1])
	if err != nil || strings.Contains(id, ".") {
		return false
	}
	ref := hostedRef + c.path + "/hostedContents/" + url.PathEscape(id) + "/$value"
	c.files = append(c.files, chat.File{Ref: ref, Name: name})
	return true
}

// picture adds an image that Teams hosts to the files, or else gives a link to it.
func (c *content) picture(name, address string) string {
	switch {
	case c.addHosted(name, address):
		return ""
	case isWebAddress(address):
		return link(name, address)
	}
	c.omit("a picture", "it has no address that can be fetched; paste it again")
	return ""
}

func isWebAddress(address string) bool {
	address = strings.ToLower(address)
	return strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")
}

// destination keeps an address whole in a Markdown link.
var destination = strings.NewReplacer(
	" ", "%20", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E", "`", "%60", `\`, "%5C", "\n", "", "\r", "").Replace

// link is Markdown, or only the label if the address is not of the web.
func link(label, address string) string {
	if !isWebAddress(address) {
		return label
	}
	return "[" + cmp.Or(oneLine(label), "link") + "](" + destination(address) + ")"
}
