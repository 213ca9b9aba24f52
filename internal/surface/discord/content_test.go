package discord_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	dt "parley/test/discordtest"
	"parley/test/surfacetest"
)

// The payloads in this file are composed from Discord's documentation, not recorded.
// compose checks them against Discord's OpenAPI specification.

const (
	cdn       = "https://cdn.discordapp.com/attachments/1/2/"
	signature = "?is=1&hm=dummy-signature"
	// bare has the fields that every message has, and that a forwarded one has too.
	bare = `"type":0,"content":"","mentions":[],"mention_roles":[],"attachments":[],"embeds":[],"components":[],` +
		`"timestamp":"2000-01-01T00:00:00+00:00","edited_timestamp":null,"flags":0`
)

func userJSON(id, name string) string {
	return fmt.Sprintf(`{"id":%q,"username":%q,"bot":%t,"avatar":null,"discriminator":"0","public_flags":0,"flags":0,`+
		`"global_name":null,"primary_guild":null}`, id, name, id == dt.Robot)
}

// object joins lists of fields, of which the later win.
func object(t *testing.T, lists ...string) string {
	t.Helper()
	fields := map[string]json.RawMessage{}
	for _, list := range lists {
		if err := json.Unmarshal([]byte("{"+list+"}"), &fields); err != nil {
			t.Fatalf("%s: %v", list, err)
		}
	}
	return string(surface.JSON(fields))
}

// message is one by Ana in the channel, unless its fields say otherwise.
func message(t *testing.T, fields ...string) string {
	t.Helper()
	where := fmt.Sprintf(`"id":"1400000000000000100","channel_id":%q,"author":%s,`+
		`"pinned":false,"mention_everyone":false,"tts":false`, dt.Channel, userJSON(dt.Ana, "ana"))
	return object(t, append([]string{bare, where}, fields...)...)
}

// compose delivers a message, and returns how it is read.
func (w *world) compose(t *testing.T, sink *surfacetest.Sink, fields ...string) chat.Inbound {
	t.Helper()
	payload := message(t, fields...)
	w.Validate("/components/schemas/MessageResponse", payload)
	return w.deliver(t, sink, payload)
}

func (w *world) deliver(t *testing.T, sink *surfacetest.Sink, payload string) chat.Inbound {
	t.Helper()
	w.Dispatch("MESSAGE_CREATE", []byte(payload))
	return only(t, sink)
}

// only takes the one message that has come.
func only(t *testing.T, sink *surfacetest.Sink) chat.Inbound {
	t.Helper()
	time.Sleep(10 * time.Second)
	got := sink.Take()
	if len(got) != 1 {
		t.Fatalf("got %+v, want one message", got)
	}
	return got[0]
}

func attachment(name, more string) string {
	return fmt.Sprintf(`"attachments":[{"id":"2","filename":%q,"size":3,"url":%q,"proxy_url":%[2]q%s}]`,
		name, cdn+name+signature, more)
}

func uploaded(name string) string {
	return fmt.Sprintf(`{"id":"2","url":%q,"proxy_url":%[1]q}`, cdn+name+signature)
}

// parts lists a message's files and omissions.
func parts(m chat.Inbound) string {
	var names []string
	for _, f := range m.Files {
		names = append(names, f.Name)
	}
	for _, o := range m.Omitted {
		names = append(names, "without "+o.What)
	}
	return strings.Join(names, ", ")
}

var byRobot = `"author":` + userJSON(dt.Robot, "alerts")

const menu = `"id":1,"custom_id":"c","min_values":1,"max_values":1`

// contents has each thing that a message can show.
var contents = map[string]struct{ fields, text, parts string }{
	"an attachment": {
		attachment("a.png", `,"description":"A red build"`), "Description of a.png: A red build", "a.png",
	},
	"a voice message": {
		`"flags":8192,` + attachment("voice-message.ogg", `,"duration_secs":2.5,"waveform":"AAAA"`),
		"A voice message, as an audio file.", "voice-message.ogg",
	},
	"an alert": {
		byRobot + `,"embeds":[{"type":"rich","title":"Disk full","url":"https://a.test/1","description":"On db1",
			"author":{"name":"Grafana","url":"https://a.test"},"fields":[{"name":"Used","value":"99%","inline":true}],
			"image":{"url":"https://a.test/chart.png","proxy_url":"https://images-ext-1.discordapp.net/external/x/chart.png"},
			"thumbnail":{"url":"https://a.test/logo.png"},"footer":{"text":"prod"},"timestamp":"2000-01-01T00:00:00Z"}]`,
		"Grafana (https://a.test)\nDisk full (https://a.test/1)\nOn db1\nUsed: 99%\n" +
			"Thumbnail: https://a.test/logo.png\nprod · 2000-01-01T00:00:00Z",
		"chart.png",
	},
	"an embed's uploads": {
		byRobot + `,"embeds":[{"type":"rich","title":"Log","url":"` + cdn + "log.txt" + signature + `",
			"thumbnail":{"url":"` + cdn + "small.png" + signature + `"},"video":{"url":"` + cdn + "v.mp4" + signature + `"}}]`,
		"Log", "log.txt, small.png, v.mp4",
	},
	"a picture that Discord has no copy of": {
		byRobot + `,"embeds":[{"type":"rich","image":{"url":"https://a.test/chart.png"}}]`,
		"", "without a picture or a file",
	},
	"an embed's components": {
		byRobot + `,"embeds":[{"type":"components","components":[{"type":17,"id":1,"accent_color":null,"spoiler":false,
			"components":[{"type":10,"id":2,"content":"Inside"}]}]}]`,
		"Inside", "",
	},
	"a page's preview": {
		`"content":"see https://a.test","embeds":[{"type":"video","title":"Talk","url":"https://a.test",
			"provider":{"name":"Tube"},"video":{"url":"https://a.test/embed"}}]`,
		"see https://a.test\n\nPreview of a link:\n> Tube\n> Talk (https://a.test)\n> Video: https://a.test/embed", "",
	},
	"a picture's link": {
		`"content":"https://a.test/b.png","embeds":[{"type":"image","url":"https://a.test/b.png","thumbnail":
			{"url":"https://a.test/b.png","proxy_url":"https://images-ext-2.discordapp.net/external/x/b.png"}}]`,
		"https://a.test/b.png", "b.png",
	},
	"buttons, menus and a field": {
		byRobot + `,"components":[{"type":1,"id":1,"components":[
			{"type":2,"id":1,"style":5,"label":"Runbook","url":"https://a.test/r"},
			{"type":2,"id":1,"style":1,"custom_id":"c","emoji":{"name":"👍"}},
			{"type":3,` + menu + `,"placeholder":"Mute","options":[{"label":"1h","value":"1","description":"An hour"}]},
			{"type":5,` + menu + `,"placeholder":"Who"},{"type":6,` + menu + `,"placeholder":"Role"},
			{"type":7,` + menu + `,"placeholder":"Either"},{"type":8,` + menu + `,"placeholder":"Where"},
			{"type":4,"id":1,"custom_id":"c","style":1,"label":"Why","value":"x","min_length":0,"max_length":9}]}]`,
		"Button: Runbook (https://a.test/r)\n\nButton: 👍\n\nMenu: Mute\n- 1h: An hour\n\nMenu: Who\n\nMenu: Role\n\n" +
			"Menu: Either\n\nMenu: Where\n\nField: Why: x",
		"",
	},
	"a layout": {
		byRobot + `,"flags":32768,"components":[{"type":17,"id":1,"accent_color":null,"spoiler":false,"components":[
			{"type":9,"id":1,"components":[{"type":10,"id":1,"content":"# Failed"}],
				"accessory":{"type":11,"id":1,"media":` + uploaded("t.png") + `,"description":"Logo","spoiler":false}},
			{"type":14,"id":1,"spacing":1,"divider":true},
			{"type":12,"id":1,"items":[{"media":` + uploaded("g.png") + `,"description":"Graph","spoiler":false}]},
			{"type":13,"id":1,"file":` + uploaded("x") + `,"name":"log.txt","size":3,"spoiler":false}]}]`,
		"# Failed\n\nThumbnail: Logo\n\nPicture: Graph", "t.png, g.png, log.txt",
	},
	"stickers": {
		`"sticker_items":[{"id":"1","name":"a","format_type":1},{"id":"2","name":"b","format_type":2},
			{"id":"3","name":"c","format_type":3},{"id":"4","name":"d","format_type":4}]`,
		"Sticker: a\n\nSticker: b\n\nSticker: c\n\nSticker: d",
		"sticker.png, sticker.png, sticker.gif, without a sticker's animation",
	},
	"a poll": {
		`"poll":{"question":{"text":"Ship?"},"expiry":"2000-01-02T00:00:00Z","allow_multiselect":false,"layout_type":1,
			"answers":[{"answer_id":1,"poll_media":{"text":"Yes","emoji":{"id":null,"name":"🚢"}}},
				{"answer_id":2,"poll_media":{"text":"No"}}],
			"results":{"is_finalized":false,"answer_counts":[{"id":1,"count":3,"me_voted":false}]}}`,
		"Poll: Ship?\n- 🚢 Yes (votes: 3)\n- No (votes: 0)", "",
	},
	"reactions": {
		`"reactions":[{"emoji":{"id":null,"name":"👍"},"count":2,"count_details":{"burst":0,"normal":2},
			"burst_colors":[],"me_burst":false,"me":false}]`,
		"Reactions: 👍 ×2", "",
	},
	"an activity": {`"activity":{"type":1}`, "", "without an invitation to a game or an activity"},
	"a theme": {
		`"shared_client_theme":{"colors":["5865F2"],"gradient_angle":0,"base_mix":50,"base_theme":1}`,
		"", "without a colour theme",
	},
	"emoji, times and commands": {
		`"content":"<:ok:12> <a:go:13> <t:1618953630:R> </foo bar:14> ` + "`<t:1>`" + `"`,
		":ok: :go: 2021-04-20 21:20:30 UTC /foo bar `<t:1>`", "",
	},
}

func TestDISCORD1EachPartOfAMessageReachesTheAgentOrIsNamed(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		for name, c := range contents {
			m := w.compose(t, sink, c.fields)
			if m.Text != c.text || parts(m) != c.parts {
				t.Errorf("%s is read as %q with %q,\nwant %q with %q", name, m.Text, parts(m), c.text, c.parts)
			}
			if stored := string(surface.JSON(m)); strings.Contains(stored, "dummy-signature") {
				t.Errorf("%s would store a signed address: %s", name, stored)
			}
		}
		unknown := w.deliver(t, sink, message(t, byRobot, `"components":[{"type":99}]`))
		if parts(unknown) != "without a part of an app's message" {
			t.Errorf("a component of a new kind is read as %+v", unknown)
		}
	})
}

// notContent has the fields of a message that contents has no row for.
var notContent = map[string]string{
	"says who, where or when": "type id channel_id author timestamp edited_timestamp webhook_id application_id " +
		"interaction interaction_metadata lobby_member nonce position pinned tts thread",
	"repeats what the text names":        "mentions mention_roles mention_everyone mention_channels resolved",
	"goes with a notice or an activity":  "call role_subscription_data purchase_notification application",
	"has a test of its own":              "message_reference referenced_message message_snapshots",
	"is the older form of sticker_items": "stickers",
}

func specification(t *testing.T) gjson.Result {
	t.Helper()
	data, err := os.ReadFile(surfacetest.SamplePath("discord/openapi.json"))
	if err != nil {
		t.Skipf("Discord's specification is missing: %v", err)
	}
	return gjson.GetBytes(data, "components.schemas")
}

func TestDISCORD1EveryFieldAndComponentInTheSpecificationIsAccountedFor(t *testing.T) {
	schemas := specification(t)
	var fields, kinds []string
	for _, list := range notContent {
		fields = append(fields, strings.Fields(list)...)
	}
	for _, c := range contents {
		payload := gjson.Parse(object(t, c.fields))
		for field := range payload.Map() {
			fields = append(fields, field)
		}
		for _, kind := range payload.Get("components.@dig:type").Array() {
			kinds = append(kinds, kind.Raw)
		}
	}
	for field := range schemas.Get("MessageResponse.properties").Map() {
		if !slices.Contains(fields, field) {
			t.Errorf("nothing accounts for the field %s", field)
		}
	}
	components := 0
	for name, schema := range schemas.Map() {
		if !strings.HasSuffix(name, "ComponentResponse") {
			continue
		}
		components++
		if !slices.Contains(kinds, schema.Get("properties.type.enum.0").Raw) {
			t.Errorf("no row has a %s", name)
		}
	}
	if components < 14 {
		t.Errorf("the specification has only %d components", components)
	}
}

func TestDISCORD1EveryTypeOfMessageIsAPostOrANotice(t *testing.T) {
	types := specification(t).Get("MessageType.oneOf").Array()
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		var posts []string
		for _, kind := range types {
			m := w.compose(t, sink, `"content":"`+dt.Mention+`","type":`+kind.Get("const").Raw)
			if m.Kind != chat.System {
				posts = append(posts, kind.Get("title").Str+": "+surfacetest.Describe(m))
			}
		}
		want := []string{
			"DEFAULT: post root mention", "REPLY: post root mention", "CHAT_INPUT_COMMAND: post root mention",
			"CONTEXT_MENU_COMMAND: post root mention", "AUTO_MODERATION_ACTION: post bot root", "POLL_RESULT: post bot root",
		}
		if !slices.Equal(posts, want) {
			t.Errorf("the posts are %q", posts)
		}
	})
}

func TestDISCORD1ChannelsAndRolesHaveTheNamesThatEveryoneThereSees(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		hidden := w.AddChannel(dt.Place{Name: "layoffs", Overwrites: staffOnly})
		thread := w.AddChannel(dt.Place{Name: "who goes", Type: 11, Parent: hidden})
		private := w.AddChannel(dt.Place{Name: "secret", Type: 12, Parent: dt.Channel})
		abroad := w.AddChannel(dt.Place{Name: "abroad", Guild: otherGuild})
		w.SetMember(dt.Ben, dt.Member{Roles: []string{dt.Staff}})
		unnamed := fmt.Sprintf("<#%s> <#%s>", private, abroad)
		restricted := fmt.Sprintf("<#%s> <#%s> ", hidden, thread)
		text := "<@&" + dt.Staff + "> <#" + dt.Channel + "> " + restricted + unnamed
		amongStaff := w.AddChannel(dt.Place{Name: "staff", Overwrites: staffOnly})
		for in, want := range map[string]string{
			dt.Channel: "@staff #general " + restricted + unnamed, amongStaff: "@staff #general #layoffs #who goes " + unnamed,
		} {
			w.Say(dt.Ben, in, text)
			if m := only(t, sink); m.Text != want || len(m.Mentions) > 0 {
				t.Errorf("got %q with the mentions %v, want %q", m.Text, m.Mentions, want)
			}
		}
	})
}

func TestDISCORD1APreviewIsNoArgumentOfACommand(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		const text = dt.Mention + " !repo add https://a.test/r"
		m := w.compose(t, sink, `"content":"`+text+`","embeds":[{"type":"article","title":"A repository"}]`)
		if m.Text != text || !strings.Contains(m.About, "A repository") {
			t.Errorf("got %+v", m)
		}
	})
}

func TestDISCORD2AReplyAndAForwardBringTheirPictures(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		original := `"content":"` + dt.Mention + ` broke it","mentions":[` + userJSON(dt.Self, "echo") + `],` +
			attachment("shot.png", "") + `,"activity":{"type":1}`
		reply := w.compose(t, sink, `"type":19,"content":"why?","referenced_message":`+message(t, original))
		const about = "It replies to ana, who wrote:\n@echo broke it\n\nIts files: shot.png"
		if reply.About != about || !strings.HasPrefix(parts(reply), "shot.png, without an invitation") {
			t.Errorf("the reply is read as %+v", reply)
		}

		// The specification lacks the reference's type for a forward, which the documentation has.
		forward := w.compose(t, sink, `"flags":16384,"message_snapshots":[{"message":`+object(t, bare, original)+`}]`)
		if forward.Text != "Forwarded:\n> @echo broke it" || len(forward.Mentions) > 0 {
			t.Errorf("the forward is read as %+v", forward)
		}
		if len(forward.Files) != 1 || forward.Files[0].Address != cdn+"shot.png"+signature {
			t.Errorf("the forward has the files %+v", forward.Files)
		}
	})
}

func TestDISCORD2WhatAReplyAnswersIsFetchedOrSaidToBeGone(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		picture := w.Say(dt.Ben, dt.Channel, "", "shot.png")
		sink.Take()
		reply := fmt.Sprintf(`"type":19,"message_reference":{"type":0,"channel_id":%q,"message_id":%q}`,
			dt.Channel, picture.ID)
		if m := w.compose(t, sink, reply); parts(m) != "shot.png" || m.RepliesTo != dt.Ben {
			t.Errorf("without the message, got %+v", m)
		}
		if m := w.compose(t, sink, reply, `"referenced_message":null`); parts(m) != "without the message that it replies to" {
			t.Errorf("after its deletion, got %+v", m)
		}
	})
}

func TestDISCORD2HistoryHasFilesAndOmissions(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		root := w.Say(dt.Ben, dt.Channel, "look", "shot.png")
		w.Show(dt.Message{Channel: root.ID, By: dt.Robot, Components: []byte(`[{"type":99}]`)})
		posts, err := w.app.(surface.HistoryReader).History(t.Context(), sink.Take()[0].Address, time.Time{})
		if err != nil || len(posts) != 2 || parts(posts[0]) != "shot.png" || len(posts[1].Omitted) != 1 {
			t.Errorf("got %+v, %v", posts, err)
		}
	})
}

func TestDISCORD2ARefusedFileSaysWhatToDo(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		for address, want := range map[string]string{
			w.URL + "/files/a.png?hm=expired":          "attach it again",
			"https://cdn.discordapp.com.a.test/a.png":  "attach it to a message",
			"https://cdn.discordapp.com@a.test/a.png":  "attach it to a message",
			"http://cdn.discordapp.com/attachments/a1": "attach it to a message",
		} {
			_, err := w.app.(surface.Fetcher).Fetch(t.Context(), chat.File{Address: address}, io.Discard)
			why, ok := errors.AsType[surface.RefusalError](err)
			if !ok || !strings.Contains(string(why), want) {
				t.Errorf("%s gives %v", address, err)
			}
		}
		expires := time.Now().Add(time.Hour)
		soon := strings.ReplaceAll(attachment("a.png", ""), "?", fmt.Sprintf("?ex=%x&", expires.Unix()))
		if m := w.compose(t, sink, soon); !m.Files[0].Expires.Equal(expires) {
			t.Errorf("got %+v", m.Files)
		}
	})
}

func TestDISCORD5ABotOrAWebhookHasALastingIDANameAndItsMentions(t *testing.T) {
	const hook = "1400000000000000021"
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		directory := w.app.(surface.Directory)
		// Whoever asks about the id first must not decide whether it is a bot's.
		if _, err := directory.Person(t.Context(), chat.Address{}, chat.Person{ID: hook}); err != nil {
			t.Fatal(err)
		}
		for name, fields := range map[string]string{
			"CI":     `"content":"` + dt.Mention + ` look","embeds":[{"type":"rich","description":"<@` + dt.Ben + `>"}]`,
			"Deploy": `"components":[{"type":10,"id":1,"content":"` + dt.Mention + ` look"}]`,
		} {
			m := w.compose(t, sink, `"webhook_id":"`+hook+`","author":`+userJSON(hook, name), fields)
			sender, err := directory.Person(t.Context(), m.Address, m.Sender)
			if want := (chat.Person{ID: hook, Name: name, Bot: true}); err != nil || sender != want {
				t.Errorf("the sender is %+v, %v", sender, err)
			}
			if !slices.Equal(m.Mentions, []chat.PersonID{dt.Self}) {
				t.Errorf("%s mentions %v", name, m.Mentions)
			}
		}
	})
}
