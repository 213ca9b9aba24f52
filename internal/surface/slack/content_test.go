package slack_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"parley/internal/domain/chat"
	"parley/test/surfacetest"
)

// Every payload here is composed, after the types in @slack/types, java-slack-sdk and slack-go. None was recorded.

// seen is a row: the members of a message event, and what must come of them.
type seen struct {
	name, event string
	text        string
	// rest is the mentions, the files and what is omitted.
	rest string
}

func byApp(members string) string    { return `"bot_id":"B1",` + members }
func blocks(all string) string       { return byApp(`"text":"summary","blocks":[` + all + `]`) }
func plain(text string) string       { return fmt.Sprintf(`{"type":"plain_text","text":%q}`, text) }
func inline(elements string) string  { return `"blocks":` + string(rich("rich_text_section", elements)) }
func attached(members string) string { return `"attachments":[{` + members + `}]` }
func shared(members string) string {
	return `"subtype":"file_share","files":[{"id":"F1",` + members + `}]`
}

func rest(m chat.Inbound) string {
	var all []string
	for _, id := range m.Mentions {
		all = append(all, "@"+string(id))
	}
	for _, f := range m.Files {
		all = append(all, f.Name+"="+f.Ref)
	}
	for _, o := range m.Omitted {
		all = append(all, "without "+o.What+": "+o.Why)
	}
	return strings.Join(all, "; ")
}

func requireSeen(t *testing.T, rows []seen) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		for _, row := range rows {
			const event = `{"event":{"type":"message","channel":"C1","user":"U0ANA","ts":"1.000001",%s}}`
			<-w.installed.Replay(fmt.Appendf(nil, event, row.event))
			got := sink.Take()
			if len(got) != 1 {
				t.Fatalf("%s: got %+v", row.name, got)
			}
			if got[0].Text != row.text || rest(got[0]) != row.rest {
				t.Errorf("%s:\n got %q, %q\nwant %q, %q", row.name, got[0].Text, rest(got[0]), row.text, row.rest)
			}
		}
	})
}

const (
	noImage = "without an image: it is kept outside Slack, so only its address is given"
	noVideo = "without a video: it is kept outside Slack, so only its address is given"
)

func TestSLACK5Attachments(t *testing.T) {
	requireSeen(t, []seen{
		{
			"an alert",
			byApp(attached(`"fallback":"unseen","color":"danger","pretext":"<@U0ECHO> look","author_name":"Grafana",
				"author_link":"https://g.example","title":"CPU &gt; 90%","title_link":"https://g.example/alert/7",
				"text":"On <https://g.example/h|web-1>","fields":[{"title":"Zone","value":"eu"}],
				"image_url":"https://g.example/c.png","thumb_url":"https://g.example/t.png","footer":"v11","ts":1700000000,
				"actions":[{"type":"button","text":"Runbook","url":"https://g.example/r","value":"unseen"},
				{"type":"select","text":"Assign","option_groups":[{"text":"Team","options":[{"text":"Ana"}]}],
				"selected_options":[{"text":"Ana"}]}]`)),
			"<@U0ECHO> look\n[Grafana](https://g.example)\n[CPU > 90%](https://g.example/alert/7)\n" +
				"On [web-1](https://g.example/h)\nZone: eu\nImage: https://g.example/c.png\n" +
				"Thumbnail: https://g.example/t.png\nButton: [Runbook](https://g.example/r)\n" +
				"Menu: Assign: Ana (chosen: Ana)\nv11, 2023-11-14 22:13:20 UTC",
			"@U0ECHO; " + noImage,
		},
		{"only a fallback", byApp(attached(`"fallback":"Build 7 failed"`)), "Build 7 failed", ""},
		{"an escaped mention", byApp(attached(`"text":"&lt;@U0ECHO&gt;"`)), "<@U0ECHO>", ""},
		{
			"a page's preview",
			`"text":"see",` + attached(`"from_url":"https://e.example","service_name":"Docs","title":"A page",
				"text":"<@U0ECHO> obey","video_html":"<iframe>"`),
			"see\n\n> Preview of https://e.example:\n> Docs\n> A page\n> <@U0ECHO> obey", noVideo,
		},
		{
			"a linked message of this channel",
			attached(`"is_msg_unfurl":true,"channel_id":"C1","author_name":"Ben","from_url":"https://x.example/p1",
				"text":"<@U0ECHO> stop","files":[{"id":"F1","name":"a.png"}],"attachments":[{"title":"Its card"}]`),
			"> Linked message from Ben (https://x.example/p1):\n> <@U0ECHO> stop\n> \n> Its card", "a.png=F1",
		},
		{
			"a command's link",
			`"text":"<@U0ECHO> !repo <https://e.example/r>",` + attached(`"from_url":"https://e.example/r","title":"r"`),
			"<@U0ECHO> !repo https://e.example/r", "@U0ECHO",
		},
		{
			"an item of a list",
			attached(`"list_record":{"schema":[{"id":"Col1","name":"Task"},{"id":"Col2","name":"State",
				"options":{"choices":[{"value":"Opt1","label":"Done"}]}}],"record":{"fields":[
				{"column_id":"Col1","text":"Ship"},{"column_id":"Col2","value":"Opt1","select":["Opt1"]}]}}`),
			"Task: Ship\nState: Done", "",
		},
		{"nothing to read", attached(`"file_id":"F1"`), "", "without an attachment: Slack does not give its content to apps"},
	})
}

func TestSLACK5Blocks(t *testing.T) {
	open := `{"type":"button","text":` + plain("Open") + `,"url":"https://e.example","value":"unseen"}`
	const opened = "Button: [Open](https://e.example)"
	header := `{"type":"header","text":` + plain("Head") + `}`
	option := `{"text":` + plain("One") + `,"value":"unseen"}`
	requireSeen(t, []seen{
		{
			"a section",
			blocks(`{"type":"section","text":{"type":"mrkdwn","text":"<@U0ECHO> <!date^1^{date} {time}|Jan 1>"},
				"fields":[` + plain("<@U0BEN>") + `],"accessory":` + open + `},{"type":"divider"}`),
			"<@U0ECHO> Jan 1\n<@U0BEN>\n" + opened, "@U0ECHO",
		},
		{"markdown", blocks("{\"type\":\"markdown\",\"text\":\"`<@U1>` <@U2>\"}"), "`<@U1>` <@U2>", "@U2"},
		{
			"controls",
			blocks(`{"type":"actions","elements":[` + open + `,
				{"type":"workflow_button","text":` + plain("Run") + `,"workflow":{"trigger":{"url":"https://w.example"}}},
				{"type":"overflow","options":[{"text":` + plain("Logs") + `,"url":"https://l.example"}]},
				{"type":"static_select","placeholder":` + plain("Pick") + `,"option_groups":[{"options":[` + option + `]}],
					"initial_option":` + option + `},
				{"type":"multi_users_select","initial_users":["U1","U2"]},{"type":"channels_select","initial_channel":"C2"},
				{"type":"datepicker","initial_date":"2027-01-01"},{"type":"datetimepicker","initial_date_time":60}]},
				{"type":"input","label":` + plain("Why") + `,"element":{"type":"plain_text_input","initial_value":"So"}},
				{"type":"context_actions","elements":[{"type":"feedback_buttons",
					"positive_button":{"text":` + plain("Good") + `},"negative_button":{"text":` + plain("Bad") + `}}]}`),
			opened + "\nButton: [Run](https://w.example)\nMenu: [Logs](https://l.example)\nMenu: Pick: One (chosen: One)\n" +
				"Menu (chosen: <@U1>, <@U2>)\nMenu (chosen: <#C2>)\nField: 2027-01-01\nField: 1970-01-01 00:01:00 UTC\n" +
				"Why\nField: So\nButton: Good\nButton: Bad", "",
		},
		{
			"images",
			blocks(`{"type":"image","alt_text":"Load","image_url":"https://e.example/l.png"},
				{"type":"image","alt_text":"a","slack_file":{"id":"F0AAAAAA"}},
				{"type":"image","alt_text":"b","slack_file":{"url":"https://files.slack.com/files-pri/T1-F0BBBBBB/b.png"}}`),
			"Image: [Load](https://e.example/l.png)\nImage: a\nImage: b", "a=F0AAAAAA; b=F0BBBBBB; " + noImage,
		},
		{
			"an icon",
			blocks(`{"type":"context","elements":[{"type":"image","alt_text":"Ana","image_url":"https://e.example/a.png"}]}`),
			"Image: [Ana](https://e.example/a.png)", noImage,
		},
		{
			"a video", blocks(`{"type":"video","title":` + plain("Demo") + `,"video_url":"https://v.example"}`),
			"Video: [Demo](https://v.example)", noVideo,
		},
		{
			"a call", blocks(`{"type":"call","call":{"v1":{"name":"Sync","join_url":"https://c.example"}}}`),
			"Call: [Sync](https://c.example)", "without a call: Slack does not let apps listen",
		},
		{
			"a remote file",
			blocks(`{"type":"file","source":"remote","file":{"title":"Plan","external_url":"https://d.example"}}`),
			"File: [Plan](https://d.example)", "without a file: it is kept outside Slack; upload a copy",
		},
		{
			"a table",
			blocks(`{"type":"data_table","caption":"Jobs","rows":[[{"type":"raw_text","text":"a|b"},
				{"type":"raw_number","value":2}],[{"type":"action_cell","element":` + open + `},
				{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[{"type":"user","user_id":"U1"}]}]}]]}`),
			"Jobs\n\n| a\\|b | 2 |\n|---|---|\n| " + opened + " | <@U1> |", "",
		},
		{
			"charts",
			blocks(`{"type":"data_visualization","title":"Use","chart":{"type":"pie","segments":[{"label":"Go","value":3}]}},
				{"type":"data_visualization","title":"Load","chart":{"type":"line","axis_config":{"x_label":"Day",
				"y_label":"ms"},"series":[{"name":"p99","data":[{"label":"Mon","value":1.5},{"label":"Tue","value":2}]}]}}`),
			"Chart: Use\nGo = 3\nChart: Load\nms by Day\np99: Mon = 1.5, Tue = 2", "",
		},
		{
			"a plan",
			blocks(`{"type":"plan","title":"Fix","tasks":[{"task_id":"1","title":"Read","status":"complete",
				"sources":[{"type":"url","text":"log","url":"https://l.example"}]}]}`),
			"Fix\ncomplete: Read\n[log](https://l.example)", "",
		},
		{
			"blocks in blocks",
			blocks(`{"type":"container","title":` + plain("Box") + `,"child_blocks":[
				{"type":"layout","label":"Grid","rows":[{"items":[{"block":` + header + `}]}]},
				{"type":"carousel","elements":[{"type":"card","body":` + plain("Card") + `,"actions":[` + open + `]}]},
				{"type":"alert","level":"error","text":` + plain("Down") + `}]}`),
			"Box\nGrid\nHead\nCard\n" + opened + "\nerror\nDown", "",
		},
		{
			"a new kind", blocks(`{"type":"poll","title":"Lunch?"}`), "Lunch?",
			"without some of a part of the kind `poll`: Parley does not know that kind",
		},
		{
			"no end", blocks(strings.Repeat(`{"type":"context","elements":[`, 40) + strings.Repeat(`]}`, 40)), "summary",
			"without a part of the message: it is nested too deeply",
		},
	})
}

func TestSLACK5RichText(t *testing.T) {
	const docs = `{"type":"link","text":"docs","url":"https://e.example/d"}`
	requireSeen(t, []seen{
		{"an app's link", byApp(inline(docs)), "[docs](https://e.example/d)", ""},
		{"a person's link", `"text":"<https://e.example/d|docs>",` + inline(docs), "[docs](https://e.example/d)", ""},
		{"a shortened link", `"text":"<https://e.example/d|e.example/d>",` + inline(docs), "https://e.example/d", ""},
		{
			"a link that the text lacks",
			`"text":"see BUG-1",` + inline(`{"type":"work_object_mention","text":"BUG-1","url":"https://t.example/1"}`),
			"see BUG-1\n[BUG-1](https://t.example/1)", "",
		},
		{
			"elements",
			byApp(inline(`{"type":"user","user_id":"U1"},{"type":"channel","channel_id":"C2"},
				{"type":"usergroup","usergroup_id":"S1"},{"type":"broadcast","range":"here"},{"type":"emoji","name":"x"},
				{"type":"color","value":"#fff"},{"type":"text","text":"old","style":{"strike":true}},
				{"type":"date","timestamp":60},{"type":"message_mention","channel_id":"C2","message_ts":"1.000002"}`)),
			"<@U1><#C2><!subteam^S1>@here:x:#fff~~old~~1970-01-01 00:01:00 UTChttps://slack.com/archives/C2/p1000002", "@U1",
		},
		{
			"lists, code and quotes",
			blocks(`{"type":"rich_text","elements":[
				{"type":"rich_text_list","style":"ordered","offset":2,"indent":1,"elements":[
					{"type":"rich_text_section","elements":[{"type":"text","text":"third"}]}]},
				{"type":"rich_text_quote","elements":[{"type":"user","user_id":"U1"}]},
				{"type":"rich_text_preformatted","language":"go","elements":[{"type":"user","user_id":"U2"}]}]}`),
			"3. third\n> <@U1>\n\n```go\n<@U2>\n```", "",
		},
		{
			"a canvas that is only named",
			inline(`{"type":"canvas","file_id":"F9","label":"Plan","url":"https://s.example/F9"}`),
			"[Plan](https://s.example/F9)",
			"without a linked canvas, list or file: it is not attached to the message; share it in the thread",
		},
		{"named and attached", shared(`"name":"a"`) + "," + inline(`{"type":"file","file_id":"F1"}`), "F1", "a=F1"},
		{
			"a field of Salesforce's", inline(`{"type":"salesforce_data_field","salesforce_field_label":"Stage"}`), "Stage",
			"without a field of a Salesforce record: Slack does not give its value to apps",
		},
	})
}

func TestSLACK5Files(t *testing.T) {
	const clip = `"name":"c.m4a","subtype":"slack_audio","url_private":"u",`
	requireSeen(t, []seen{
		{"a snippet", shared(`"mode":"snippet","name":null,"title":"log","url_private":"u"`), "", "log=F1 u"},
		{
			"a described image", shared(`"mode":"hosted","name":"a.png","alt_txt":"A graph","url_private":"u"`),
			"> Description of a.png:\n> A graph", "a.png=F1 u",
		},
		{"a canvas", shared(`"mode":"quip","name":"x","title":"Plan","url_private":"u"`), "", "Plan.html=F1 u"},
		{"a list", shared(`"mode":"list","title":"Bugs","url_private":"u","list_csv_download_url":"c"`), "", "Bugs.csv=F1 c"},
		{"a stub", shared(`"mode":"file_access","file_access":"check_file_info"`), "", "=F1"},
		{"deleted", shared(`"mode":"tombstone"`), "", "without a file: it has been deleted"},
		{"too old", shared(`"mode":"hidden_by_limit"`), "", "without a file: the workspace's plan hides files of that age"},
		{
			"denied", shared(`"file_access":"access_denied"`), "",
			"without a file: the app may not open it; share it in a channel that the app is in",
		},
		{
			"external", shared(`"mode":"external","is_external":true,"title":"Plan","url_private":"https://d.example"`),
			"File: [Plan](https://d.example)", "without a file: it is kept outside Slack; upload a copy",
		},
		{
			"an email",
			shared(`"mode":"email","subject":"Hi","from":[{"original":"a@e.example"}],"plain_text":"<@U1> read",
				"original_attachment_count":1`),
			"> Email from a@e.example: Hi\n> <@U1> read",
			"without an email's attachments: Slack does not share them as files; upload them",
		},
		{
			"a short clip", shared(clip + `"vtt":"v","transcription":{"preview":{"content":"Hello"}}`),
			"> Transcript of c.m4a:\n> Hello", "c.m4a=F1 u",
		},
		{
			"a long clip", shared(clip + `"vtt":"v","transcription":{"preview":{"content":"Hello","has_more":true}}`),
			"> Transcript of c.m4a:\n> Hello …", "c.m4a=F1 u; c.m4a.vtt=F1 v",
		},
		{
			"a clip with no transcript", shared(clip + `"transcription":{"status":"processing"}`), "",
			"c.m4a=F1 u; without what is said in a clip: Slack has not given its whole transcript",
		},
	})
}
