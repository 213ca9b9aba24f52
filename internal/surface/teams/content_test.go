package teams_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/teams"
	st "parley/test/surfacetest"
	tt "parley/test/teamstest"
)

// Unless a test says that its payload was recorded, it is composed: a delivery from the types in @microsoft/teams.api,
// its HTML from what Teams' own client writes, and a copy in Graph from Microsoft's description of chatMessage.

const (
	self        = "<@28:" + tt.AppID + ">"
	mentionSpan = `<span itemtype="http://schema.skype.com/Mention" itemscope="" itemid="0">echo</span>`
	replyQuote  = `<blockquote itemscope="" itemtype="http://schema.skype.com/Reply" itemid="1">` +
		`<strong itemprop="mri" itemid="8:orgid:` + tt.Ben + `">Ben</strong><span itemprop="time" itemid="1"></span>` +
		`<p itemprop="preview">it is red</p></blockquote>`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func contains(t *testing.T, got string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(got, piece) {
			t.Errorf("%q is not in %q", piece, got)
		}
	}
}

// rig is an app that listens to the fake.
type rig struct {
	*testing.T
	world
	sink *st.Sink
}

func listening(t *testing.T, test func(rig)) {
	st.Bubble(t, func(t *testing.T) {
		r := rig{T: t, world: newWorld(t)}
		r.sink = st.Listen(t, r.app)
		test(r)
	})
}

// activity mentions the bot in its entities, and has its HTML as the first attachment.
func (r rig) activity(conversation, text, markup string, attachments ...json.RawMessage) []byte {
	all := append([]json.RawMessage{st.JSON(`{"contentType":"text/html","content":%s}`, markup)}, attachments...)
	return r.Activity(tt.Ana, conversation, st.JSON(`"type":"message","text":%s,"attachments":%s,"entities":[
		{"type":"mention","text":%s,"mentioned":{"id":%s}},
		{"type":"mention","text":"<at>Ben</at>","mentioned":{"id":"29:ben"}},
		{"type":"mention","text":"<at>Bell</at>","mentioned":{"id":"29:ben"}},
		{"type":"mention","text":"<at>General</at>","mentioned":{"id":%s}}]`,
		text, all, tt.Mention, "28:"+tt.AppID, tt.Channel))
}

func (r rig) deliver(markup string, attachments ...json.RawMessage) chat.Inbound {
	r.Send(r.activity(tt.DM(tt.Ana), "", markup, attachments...))
	return r.sink.Take()[0]
}

// archived reads a message through Graph.
func (r rig) archived(m tt.Message) chat.Inbound {
	r.Helper()
	m.Conversation = tt.Channel
	if m.By == "" {
		m.By = tt.Ben
	}
	posts, err := r.app.History(r.Context(), threadOf(r.Archive(m)), time.Time{})
	must(r.T, err)
	return posts[0]
}

func threadOf(m tt.Message) chat.Address {
	channel, root, _ := strings.Cut(m.Conversation, ";messageid=")
	return chat.Address{Thread: chat.Thread{Surface: "teams", Workspace: tt.Tenant, Channel: channel, ID: root}}
}

// fetched gives each file's content, or else what people are told.
func (r rig) fetched(m chat.Inbound) (all []string) {
	r.Helper()
	for _, f := range m.Files {
		var content strings.Builder
		_, err := r.app.Fetch(r.Context(), f, &content)
		if err != nil {
			why, forPeople := errors.AsType[surface.RefusalError](err)
			same(r.T, forPeople, true)
			content.WriteString(string(why))
		}
		all = append(all, f.Name+": "+content.String())
	}
	return all
}

func TestTEAMS1ARecordedDeliveryIsReadFromItsHTML(t *testing.T) {
	samples := st.Samples(t, "teams")
	listening(t, func(r rig) {
		r.app.ServiceURL = "https://smba.trafficmanager.net/teams"
		r.Send([]byte(samples["channel-mention"].Raw))
		m := r.sink.Take()[0]
		same(t, m.Text, self+" Hey")
		same(t, m.Leading, true)
		contains(t, m.Via, " 19:exampleteam@thread.tacv2")
	})
}

func TestTEAMS1TheHTMLOfADeliveryBecomesMarkdown(t *testing.T) {
	span := func(name string) string { return strings.Replace(mentionSpan, "echo", name, 1) }
	listening(t, func(r rig) {
		for _, c := range [][2]string{
			{`<p>see <a href="https://x.example/a (1)">Build 7</a>.</p>`, "see [Build 7](https://x.example/a%20%281%29)."},
			{`<a href="https://x.example/a_b">https://x.example/a_b</a>`, "https://x.example/a_b"},
			{`<a href="javascript:x">here</a> <a href="https://x.example"></a>`, "here [link](https://x.example)"},
			{replyQuote + "<p>" + mentionSpan + " why?</p>", self + " why?\n\n> In reply to Ben:\n> it is red"},
			{`<p>see</p><blockquote itemtype="http://schema.skype.com/Forward"><p>a</p><p>b</p></blockquote><p>c</p>`,
				"see\n\n> a\n> b\n\nc"},
			{"<p>a</p>\n<p>&nbsp;</p>\n<p>b<br>c</p>", "a\n\nb\nc"},
			{"<p><b>a </b><i>b</i> <s>c</s><b></b> <code>d`e</code></p><h2>f</h2>", "**a** *b* ~~c~~ `` d`e ``\n## f"},
			{"<pre>if a &lt; b {<br>&nbsp; ```<br>}</pre>", "````\nif a < b {\n  ```\n}\n````"},
			{`<codeblock class="Go"><code>a<br>b</code></codeblock>`, "```\na\nb\n```"},
			{"<ol><li>a<ul><li>b</li></ul></li><li>c</li></ol>", "1. a\n   \n   - b\n2. c"},
			{"<table><tr><th>a</th><th>b</th></tr><tr><td>1|2</td><td></td></tr></table>", "| a | b |\n|---|---|\n| 1\\|2 |  |"},
			{`<img itemtype="http://schema.skype.com/Emoji" alt="🙂" src="https://x.example/e.png"><emoji alt="👍"></emoji>` +
				`<customemoji alt="ship"></customemoji>`, "🙂👍:ship:"},
			{`<img itemtype="http://schema.skype.com/Giphy" alt="a cat" src="https://x.example/c.gif">`,
				"[a cat](https://x.example/c.gif)"},
			{span("Ben") + "&nbsp;" + span("Bell") + " and " + span("General"), "<@29:ben> and @General"},
			{"!answer *a* <b>_b_</b> &lt;T&gt;", "!answer *a* **_b_** <T>"},
		} {
			same(t, r.deliver(c[0]).Text, c[1])
		}
	})
}

func TestTEAMS1AMentionCountsOnlyInTheSendersOwnWords(t *testing.T) {
	listening(t, func(r rig) {
		for _, markup := range []string{
			"<blockquote>" + mentionSpan + " deploy</blockquote>", "<pre>" + mentionSpan + "</pre>",
			strings.Replace(replyQuote, "it is red", mentionSpan, 1) + "so", html.EscapeString(tt.Mention),
		} {
			r.Send(r.activity(tt.DM(tt.Ana), "", markup))
			m := r.sink.Take()[0]
			same(t, m.Mentions, nil)
			contains(t, m.Text, "echo")
		}
		r.Send(r.activity(tt.DM(tt.Ana), tt.Mention+" hi", "<p>hi</p>"))
		same(t, r.sink.Take()[0].Text, self+" hi")
	})
}

func TestTEAMS1AQuoteStaysOutOfACommand(t *testing.T) {
	listening(t, func(r rig) {
		m := r.deliver(replyQuote + "<p>" + mentionSpan + " !approve</p>")
		same(t, []string{m.Text, m.About, string(m.RepliesTo)},
			[]string{self + " !approve", "> In reply to Ben:\n> it is red", tt.Ben})
	})
}

func TestTEAMS1AQuoteIsReadFromItsEntity(t *testing.T) {
	listening(t, func(r rig) {
		r.Send(r.Activity(tt.Ana, tt.Chat, st.JSON(`"type":"message","text":%s,"entities":[{"type":"quotedReply",
			"quotedReply":{"messageId":"1","senderId":%s,"senderName":"echo","preview":"It is green."}}]`,
			`<quoted messageId="1"/> sure?`, "28:"+tt.AppID)))
		m := r.sink.Take()[0]
		same(t, m.Text, "sure?\n\n> In reply to echo:\n> It is green.")
		same(t, m.RepliesTo.Mention(), self)
	})
}

// attachments has each type in the SDK and in Graph that is not a file, with what it must give.
var attachments = []struct{ kind, content, text, omitted string }{
	{"application/vnd.microsoft.card.adaptive", `{"type":"AdaptiveCard","body":[
		{"type":"TextBlock","text":"Alert"},{"type":"FactSet","facts":[{"title":"Host","value":"db1"}]},
		{"type":"RichTextBlock","inlines":["a ",{"text":"log","selectAction":{"url":"https://x.example/l"}}]},
		{"type":"Container","items":[{"type":"Image","altText":"graph","url":"https://x.example/g.png"}]}],
		"actions":[{"type":"Action.OpenUrl","title":"Open","url":"https://x.example/o"},
		{"type":"Action.Execute","title":"Ack","data":{"text":"unseen"}}]}`,
		"Alert\nHost: db1\na [log](https://x.example/l)\n[graph](https://x.example/g.png)\n[Open](https://x.example/o)\nAck",
		""},
	{"application/vnd.microsoft.card.adaptive", `{"body":[{"type":"Media","sources":[]}]}`, "", "a recording"},
	{"application/vnd.microsoft.card.hero", `{"title":"T","subtitle":"S","text":"X","buttons":[
		{"type":"openUrl","title":"Go","value":"https://x.example"},{"type":"postBack","title":"Yes","value":"unseen"}]}`,
		"T\nS\nX\n[Go](https://x.example)\nYes", ""},
	{"application/vnd.microsoft.card.thumbnail", `{"title":"T","images":[{"url":"https://x.example/i","alt":"I"}]}`,
		"T\n[I](https://x.example/i)", ""},
	{"application/vnd.microsoft.card.receipt", `{"title":"T","facts":[{"key":"Order","value":"7"}],"total":"$1"}`,
		"T\n$1\nOrder: 7", ""},
	{"application/vnd.microsoft.card.signin", `{"text":"Sign in","buttons":[{"type":"signin","title":"Go",
		"value":"https://x.example/unseen"}]}`, "Sign in\nGo", ""},
	{"application/vnd.microsoft.card.oauth", `{"text":"Sign in","connectionName":"unseen"}`, "Sign in", ""},
	{"application/vnd.microsoft.card.announcement", `{"title":"Big news","cardImageType":"colorTheme"}`, "Big news", ""},
	{"application/vnd.microsoft.teams.card.list", `{"title":"T","items":[{"type":"resultItem","title":"One"}]}`,
		"T\nOne", ""},
	{"application/vnd.microsoft.teams.card.file.consent", `{"description":"D","acceptContext":{"text":"unseen"}}`,
		"D", ""},
	{"application/vnd.microsoft.teams.card.o365connector", `{"title":"T","sections":[{"activityTitle":"A","facts":[
		{"name":"N","value":"V"}]}],
		"potentialAction":[{"@type":"OpenUri","name":"Go","targets":[{"uri":"https://x.example"}]}]}`,
		"T\nA\nN: V\n[Go](https://x.example)", ""},
	{"application/vnd.microsoft.card.audio", `{"title":"Voice"}`, "Voice", "a recording"},
	{"application/vnd.microsoft.card.video", `{"title":"Clip"}`, "Clip", "a recording"},
	{"application/vnd.microsoft.card.animation", `{"title":"Spin"}`, "Spin", "a recording"},
	{"application/vnd.microsoft.card.fluidEmbedCard", `{"componentUrl":"https://x.example/l"}`,
		"[A Loop component](https://x.example/l)", "a Loop component"},
	{"messageReference", `{"messagePreview":"Hi","messageSender":{"user":{"id":"1","displayName":"Al"}}}`,
		"In reply to Al:\nHi", ""},
	{"forwardedMessageReference", `{"originalMessageContent":"\n<p>hello</p>\n","originalMessageSender":{}}`,
		"Forwarded from someone:\nhello", ""},
	{"meetingReference", `{"exchangeId":"unseen"}`, "A meeting: Plan", ""},
	{"tabReference", `null`, "A tab: Plan", ""},
	{"application/x-from-the-future", `null`, "", "an attachment"},
}

func TestTEAMS2EachKindOfAttachmentIsReadOrNamedAsLeftOut(t *testing.T) {
	listening(t, func(r rig) {
		for _, a := range attachments {
			const form = `{"contentType":%s,"name":"Plan","content":%s}`
			delivered := r.deliver("<p>see</p>", st.JSON(form, a.kind, json.RawMessage(a.content)))
			archived := r.archived(tt.Message{HTML: "see", Attachments: []json.RawMessage{st.JSON(form, a.kind, a.content)}})
			want := "see"
			if a.text != "" {
				want += "\n\n> " + strings.ReplaceAll(a.text, "\n", "\n> ")
			}
			for _, m := range []chat.Inbound{delivered, archived} {
				same(t, m.Text, want)
				same(t, omissions(m), a.omitted)
			}
		}
	})
}

func omissions(m chat.Inbound) string {
	var all []string
	for _, o := range m.Omitted {
		all = append(all, o.What)
	}
	return strings.Join(all, ", ")
}

func TestTEAMS2WhatElseGraphShowsIsReadOrNamedAsLeftOut(t *testing.T) {
	listening(t, func(r rig) {
		same(t, r.archived(tt.Message{Subject: "Red build", HTML: tt.Mention + " why?"}).Text,
			self+" why?\n\n> Title: Red build")
		same(t, omissions(r.archived(tt.Message{HTML: `<video src="x"></video><img src="cid:1">`})), "a recording, a picture")
		blocked := r.archived(tt.Message{HTML: "hush", More: `,"policyViolation":{"dlpAction":"blockAccess"}`})
		same(t, blocked.Text+omissions(blocked), "a message")

		card := st.JSON(`{"contentType":"application/vnd.microsoft.card.hero","content":%s}`, `{"title":"Disk full"}`)
		alert := r.archived(tt.Message{By: tt.Robot, Attachments: []json.RawMessage{card}})
		same(t, alert.Text, "Disk full")
		same(t, alert.Sender.Bot, true)

		snippet := st.JSON(`{"contentType":"application/vnd.microsoft.card.codesnippet","content":%s}`,
			`{"name":"a.go","codeSnippetUrl":"https://graph.microsoft.com/v1.0/x/hostedContents/code/$value"}`)
		picture := `<img src="https://graph.microsoft.com/v1.0/teams/other/hostedContents/shot/$value">`
		m := r.archived(tt.Message{HTML: picture, Attachments: []json.RawMessage{snippet}})
		same(t, r.fetched(m), []string{"image: shot", "a.go: code"})
	})
}

func TestTEAMS2NoOtherActivityIsAMessage(t *testing.T) {
	listening(t, func(r rig) {
		for _, kind := range []string{
			"command", "commandResult", "conversationUpdate", "endOfConversation", "event", "handoff", "installationUpdate",
			"invoke", "messageReaction", "trace", "typing",
		} {
			r.Send(r.Activity(tt.Ana, tt.Channel, st.JSON(`"type":%s,"text":"x"`, kind)))
		}
		same(t, r.sink.Take(), nil)
	})
}

// markup draws HTML that need not be well formed. Its words and addresses are numbered, and are listed in kept.
func markup(t *rapid.T) (source string, kept []string) {
	tags := []string{
		"p", "div", "b", "i", "s", "ul", "ol", "li", "blockquote", "table", "tr", "td", "caption", "h1", "span", "x-new",
		"br", "hr", `blockquote itemtype="http://schema.skype.com/Reply"`, `attachment id="1"`,
	}
	var all strings.Builder
	for i := range rapid.IntRange(1, 80).Draw(t, "pieces") {
		tag := rapid.SampledFrom(tags).Draw(t, "tag")
		word := fmt.Sprintf("w%dw", i)
		switch rapid.IntRange(0, 6).Draw(t, "kind") {
		case 0, 1, 2:
			all.WriteString("<" + tag + ">")
			continue
		case 3:
			all.WriteString("</" + tag + ">")
			continue
		case 4:
			word = "https://x.example/" + word
			all.WriteString(`<a href="` + word + `">title</a>`)
		case 5:
			all.WriteString("<pre>" + word + "</pre>")
		default:
			all.WriteString(html.EscapeString(word + rapid.SampledFrom([]string{" ", "\n", "```", tt.Mention}).Draw(t, "end")))
		}
		kept = append(kept, word)
	}
	return all.String(), kept
}

func TestTEAMS1NoHTMLLosesAWordOrALinkOrMakesAMention(t *testing.T) {
	app := teams.Options{AppID: tt.AppID}.Open(surface.Env{}).(*teams.App)
	rapid.Check(t, func(t *rapid.T) {
		source, kept := markup(t)
		m := app.Read(st.JSON(`{"recipient":{"id":"bot"},"attachments":[{"contentType":"text/html","content":%s}],
			"entities":[{"type":"mention","text":%s,"mentioned":{"id":"bot"}}]}`, source, tt.Mention))
		lost := slices.DeleteFunc(kept, func(word string) bool { return strings.Contains(m.Text, word) })
		if len(lost) > 0 || len(m.Mentions) > 0 || len(m.Text) > 10*len(source) {
			t.Fatalf("%q gave %q, which lacks %q and mentions %q", source, m.Text, lost, m.Mentions)
		}
	})
}

func TestTEAMS1HTMLThatIsNestedTooDeeplyFallsBackToTheText(t *testing.T) {
	listening(t, func(r rig) {
		r.Send(r.activity(tt.DM(tt.Ana), "plain", strings.Repeat("<blockquote>", 5000)+"deep"))
		m := r.sink.Take()[0]
		same(t, m.Text+": "+omissions(m), "plain: a message's layout and links")
	})
}
