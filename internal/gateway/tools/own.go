package tools

import "encoding/json"

// Parley's own tools.
var (
	Attach = Tool{
		Name: "attach", Description: "Attach a file from your working tree to your answer, so that people can open it. Up to 25 MB.",
		Schema: []byte(`{"type":"object","required":["path"],"properties":{
"path":{"type":"string","x-parley-mark":"path","description":"The file's path in the working tree."}}}`),
	}
	Ask = Tool{
		Name: "ask", Description: "Ask the people in the thread a question, and wait for the answer. Give choices or fields, or neither for an answer in words.",
		Schema: []byte(`{"type":"object","required":["question"],"properties":{
"question":{"type":"string","minLength":1,"maxLength":2000,"description":"Plain text."},
"choices":{"type":"array","maxItems":10,"items":{"type":"string","minLength":1,"maxLength":75},"description":"Each becomes a button."},
"fields":{"type":"object","description":"The JSON Schema of an object, for an answer on a form. Its properties can be text, numbers, booleans, dates and enums."}}}`),
	}
	Send = Tool{
		Name: "send", Description: "Post a message somewhere other than this thread. Give one of channel, user and thread.",
		Schema: []byte(`{"type":"object","required":["text"],"properties":{
"channel":{"type":"string","x-parley-mark":"recipient","description":"A channel's name or id."},
"user":{"type":"string","x-parley-mark":"recipient","description":"A person's id or account, for a DM."},
"thread":{"type":"string","x-parley-mark":"recipient","description":"The link of a message in the thread."},
"text":{"type":"string","minLength":1,"maxLength":40000,"description":"Markdown."}}}`),
	}
	Propose = Tool{
		Name: "open_pull_request", Description: "Open a pull request from a branch of yours that you have pushed.",
		Schema: []byte(`{"type":"object","required":["title","text"],"properties":{
			"title":{"type":"string","minLength":1,"maxLength":200},
			"text":{"type":"string","maxLength":40000,"description":"Markdown."},
			"repository":{"type":"string","description":"Its URL, if you have several."},
			"branch":{"type":"string","description":"The default is this conversation's own."},
			"base":{"type":"string","description":"The default is the default branch."},
			"draft":{"type":"boolean"}}}`),
	}
	Post = Tool{
		Name: "post", Description: "Post a line in this thread at once, as Parley posts its own: with buttons that open links, or for the speaker alone.",
		Schema: []byte(`{"type":"object","required":["text"],"properties":{
"text":{"type":"string","minLength":1,"maxLength":3000,"description":"Plain text."},
"private":{"type":"boolean"},
"buttons":{"type":"array","maxItems":5,"items":{"type":"object","required":["label","url"],"properties":{
"label":{"type":"string","minLength":1,"maxLength":75},"url":{"type":"string","format":"uri","pattern":"^https?://","maxLength":2000}}}}}}`),
	}
	Deliveries = Tool{
		Name: "deliveries", Description: "List the newest messages that Parley received in this thread, each with the reason that it was answered or left alone.",
		Schema: []byte(`{"type":"object","properties":{}}`),
	}
)

// Arguments has the fields of all their arguments.
type Arguments struct {
	Path                            string
	Question                        string
	Choices                         []string
	Fields                          json.RawMessage
	Channel, User, Thread, Text     string
	Title, Repository, Branch, Base string
	Draft, Private                  bool
	Buttons                         []struct{ Label, URL string }
}
