package teams

import (
	"cmp"
	"crypto/rand"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
	"parley/internal/surface"
)

// content is all that people see in a message, from a delivery or from Graph.
type content struct {
	sender chat.PersonID
	// path is the message's in Graph, and is empty for a delivery.
	path string
	// mentioned is whom the message mentions: in a delivery by name, and in Graph by number.
	mentioned map[string]chat.PersonID

	// words are the sender's own, in Markdown, with a marker for each mention.
	words string
	// markers are random, so that nobody can type one.
	markers map[string]chat.Person
	// quotes are what stands beside the words, such as a card or the message that is replied to.
	quotes    []string
	repliesTo chat.PersonID
	files     []chat.File
	omitted   []chat.Omission

	// stubs counts the attachments that the HTML points to.
	stubs int
	// hasStub is set on a delivery that shows a sign of something that only Graph has.
	hasStub bool
	// hasUndelivered is set on a message from Graph that has something which deliveries leave out.
	hasUndelivered bool
}

var (
	atTag     = regexp.MustCompile(`<at>([^<]*)</at>`)
	quotedTag = regexp.MustCompile(`<quoted messageId="[^"]*" ?/>`)
	entities  = strings.NewReplacer("&nbsp;", " ", "&lt;", "<", "&gt;", ">", "&quot;", `"`, "&amp;", "&")
)

// activityContent reads a delivery. Its text lacks links, quotes and layout, so its HTML is read where it has some.
func (a *App) activityContent(p gjson.Result) *content {
	c := &content{sender: senderOf(p.Get("from")).ID, mentioned: a.mentionedIn(p)}
	attachments := p.Get("attachments").Array()
	for _, attachment := range attachments {
		if attachment.Get("contentType").Str == "text/html" {
			c.words += c.readHTML(attachment.Get("content").Str) + "\n"
		}
	}
	if len(c.quotes) == 0 {
		c.addQuotedEntities(p)
	}
	c.addPlainText(p.Get("text").Str, a.self())
	for _, attachment := range attachments {
		c.attach(attachment)
	}
	// Delivered attachments have no ids to match the stubs with, so they are counted. The HTML is one of them.
	delivered := len(attachments) - 1 + len(p.Get(`entities.#(type=="quotedReply")#`).Array())
	if c.stubs > 0 && c.stubs > delivered {
		c.hasStub = true
	}
	return c
}

// mentionedIn finds whom each name stands for. Where several share a name, the bot comes first, and then the earliest.
func (a *App) mentionedIn(p gjson.Result) map[string]chat.PersonID {
	named := map[string]chat.PersonID{}
	for _, e := range p.Get(`entities.#(type=="mention")#`).Array() {
		id := e.Get("mentioned.id").Str
		name := e.Get("mentioned.name").Str
		if tag := atTag.FindStringSubmatch(e.Get("text").Str); tag != nil {
			name = entities.Replace(tag[1])
		}
		name = oneLine(name)
		isGroup := strings.HasPrefix(id, "19:") || e.Get("mentioned.type").Str == "tag"
		if id == p.Get("recipient.id").Str {
			named[name] = a.self()
		} else if named[name] == "" && !isGroup {
			named[name] = chat.PersonID(cmp.Or(e.Get("mentioned.aadObjectId").Str, id))
		}
	}
	return named
}

// addPlainText takes the words from a delivery's text if its HTML has none. Otherwise it takes only a mention of the
// bot that the HTML lacks.
func (c *content) addPlainText(text string, self chat.PersonID) {
	hasWords := strings.TrimSpace(c.words) != ""
	if hasWords && c.names(self) {
		return
	}
	var selfMarker string
	text = atTag.ReplaceAllStringFunc(quotedTag.ReplaceAllString(text, ""), func(tag string) string {
		name := oneLine(entities.Replace(atTag.FindStringSubmatch(tag)[1]))
		marker := c.mention(name, name)
		if c.mentioned[name] == self {
			selfMarker = marker + " "
		}
		return marker
	})
	if hasWords {
		c.words = selfMarker + c.words
	} else {
		c.words = entities.Replace(text)
	}
}

func (c *content) addQuotedEntities(p gjson.Result) {
	for _, quoted := range p.Get(`entities.#(type=="quotedReply")#.quotedReply`).Array() {
		if !quoted.Get("isReplyDeleted").Bool() {
			author := chat.Person{ID: chat.PersonID(quoted.Get("senderId").Str), Name: quoted.Get("senderName").Str}
			c.addReply(author, quoted.Get("preview").Str)
		}
	}
}

// content reads a message from Graph.
func (r archive) content(p gjson.Result) *content {
	c := &content{
		sender:    identityOf(p.Get("from")).ID,
		path:      r.pathOf(p.Get("replyToId").Str, p.Get("id").Str),
		mentioned: map[string]chat.PersonID{},
	}
	if strings.Contains(strings.ToLower(p.Get("policyViolation.dlpAction").Str), "blockaccess") {
		c.omit("a message", "the organisation's policy against data loss has blocked it")
		return c
	}
	for _, mention := range p.Get("mentions").Array() {
		c.mentioned[mention.Get("id").String()] = identityOf(mention.Get("mentioned")).ID
	}
	if subject := p.Get("subject").Str; subject != "" {
		c.quote("Title: " + subject)
		c.hasUndelivered = true
	}
	c.words = p.Get("body.content").Str
	if p.Get("body.contentType").Str == "html" {
		c.words = c.readHTML(c.words)
	}
	for _, attachment := range p.Get("attachments").Array() {
		c.attach(attachment)
	}
	return c
}

var anyMarker = regexp.MustCompile(`(⟦[A-Z2-7]{26}⟧)`)

// mention gives the text that stands for a mention until fill. A team, a channel or a tag stays a name.
func (c *content) mention(key, name string) string {
	if c.mentioned[key] == "" {
		return "@" + name
	}
	if c.markers == nil {
		c.markers = map[string]chat.Person{}
	}
	marker := "⟦" + rand.Text()[:26] + "⟧"
	c.markers[marker] = chat.Person{ID: c.mentioned[key], Name: name}
	return marker
}

func (c *content) names(who chat.PersonID) bool {
	for _, p := range c.markers {
		if p.ID == who {
			return true
		}
	}
	return false
}

func (c *content) omit(what, why string) { c.omitted = chat.AddOmission(c.omitted, what, why) }

func (c *content) quote(text string) {
	if text = strings.TrimSpace(text); text != "" {
		c.quotes = append(c.quotes, markdown.Quote(text))
	}
}

// addReply adds the message that is replied to. Teams gives only its start.
func (c *content) addReply(author chat.Person, preview string) {
	c.repliesTo = cmp.Or(c.repliesTo, chat.PersonID(strings.TrimPrefix(string(author.ID), "8:orgid:")))
	c.quote("In reply to " + cmp.Or(author.Name, "someone") + ":\n" + preview)
}

// command matches words that are a command to Parley.
var command = regexp.MustCompile("^(?:[\\s`*_~,:]|⟦\\w+⟧)*[!！]\\pL")

// fill puts the content in a message. The quotes follow the words, so that a mention which opens the words opens the
// text. They stay out of a command, which would take them for its arguments.
func (c *content) fill(m *chat.Inbound) {
	text, quotes := strings.TrimSpace(c.words), strings.Join(c.quotes, "\n\n")
	m.About = ""
	if command.MatchString(text) {
		m.About = c.unmarked(quotes)
	} else if quotes != "" {
		text = markdown.Closed(text) + "\n\n" + quotes
	}
	surface.ReadText(m, text, anyMarker, func(marker string) (named []chat.PersonID, group bool) {
		if p, ok := c.markers[marker]; ok {
			named = append(named, p.ID)
		}
		return named, false
	})
	m.Text = c.unmarked(m.Text)
	// Teams makes a mention of each word in a name.
	for _, id := range m.Mentions {
		twice := id.Mention() + " " + id.Mention()
		for strings.Contains(m.Text, twice) {
			m.Text = strings.ReplaceAll(m.Text, twice, id.Mention())
		}
	}
	m.Files = c.files
	m.Omitted = c.omitted
	m.RepliesTo = c.repliesTo
}

// unmarked names those who are mentioned in a quote or in code.
func (c *content) unmarked(text string) string {
	return anyMarker.ReplaceAllStringFunc(text, func(marker string) string {
		if p, ok := c.markers[marker]; ok {
			return "@" + p.Name
		}
		return marker
	})
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

var lineEnd = regexp.MustCompile(`\r\n?|\n`)

// prefixed opens the first line of a text with first, and the others with rest.
func prefixed(text, first, rest string) string {
	return first + lineEnd.ReplaceAllLiteralString(text, "\n"+rest)
}
