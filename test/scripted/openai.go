package scripted

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
)

// openAI writes the Responses format.
type openAI struct {
	*output
	id string
	// item is the id of the open message, and passage its text.
	item    string
	passage strings.Builder
	// remarking is true while the open message is commentary.
	remarking bool
	// items are those that are done.
	items []string
}

func (o *openAI) begin() {
	if o.id == "" {
		o.id = newID("resp")
		o.event("response.created", `"response":{"id":`+o.id+`,"created_at":1,"model":`+quote(o.model)+`}`)
	}
}

// about sends an event of the item that is open.
func (o *openAI) about(kind, fields string) {
	o.event(kind, fmt.Sprintf(`"output_index":%d,%s`, len(o.items), fields))
}

// done ends an item, which is given as the member "item".
func (o *openAI) done(item string) {
	o.about("response.output_item.done", item)
	o.items = append(o.items, strings.TrimPrefix(item, `"item":`))
}

func (o *openAI) message(content string) string {
	phase := "final_answer"
	if o.remarking {
		phase = "commentary"
	}
	const item = `"item":{"type":"message","role":"assistant","phase":%q,"id":%s,"content":[%s]}`
	return fmt.Sprintf(item, phase, o.item, content)
}

func (o *openAI) text(piece string) {
	o.begin()
	if o.passage.Len() == 0 {
		o.item = newID("msg")
		o.about("response.output_item.added", o.message(""))
	}
	o.passage.WriteString(piece)
	o.about("response.output_text.delta", `"item_id":`+o.item+`,"delta":`+quote(piece))
}

func (o *openAI) endPassage() {
	o.begin()
	if o.passage.Len() > 0 {
		o.done(o.message(`{"type":"output_text","text":` + quote(o.passage.String()) + `}`))
		o.passage.Reset()
	}
}

func (o *openAI) shell(command string) {
	o.script(`text((await tools.exec_command({cmd: ` + quote(command) + `, yield_time_ms: 30000})).output)`)
}

func (o *openAI) background(command string) {
	o.script(`text(await tools.exec_command({cmd: ` + quote(command) + `, yield_time_ms: 250}))`)
}

// builtIn calls "exec" with JavaScript, and any other tool with JSON.
func (o *openAI) builtIn(name, arguments string) {
	namespace, tool, inNamespace := strings.Cut(name, ".")
	switch {
	case name == "exec":
		o.script(arguments)
	case inNamespace:
		o.function(`"namespace":`+quote(namespace)+`,"name":`+quote(tool), arguments)
	default:
		o.function(`"name":`+quote(name), arguments)
	}
}

func (o *openAI) delegate(task string) {
	name := "helper_" + strings.ToLower(rand.Text()[:6])
	o.builtIn("collaboration.spawn_agent", `{"task_name":"`+name+`","fork_turns":"none","message":`+quote(task)+`}`)
	o.builtIn("collaboration.wait_agent", `{"timeout_ms":600000}`)
}

func (o *openAI) remark(text string) {
	o.endPassage()
	o.remarking = true
	o.text(text)
	o.endPassage()
	o.remarking = false
}

func (o *openAI) think(text, sealed string) {
	o.endPassage()
	id := newID("rs")
	o.about("response.output_item.added", `"item":{"type":"reasoning","id":`+id+`,"summary":[]}`)
	o.about("response.reasoning_summary_text.delta", `"item_id":`+id+`,"summary_index":0,"delta":`+quote(text))
	const item = `"item":{"type":"reasoning","id":%s,"summary":[{"type":"summary_text","text":%s}],"encrypted_content":%s}`
	o.done(fmt.Sprintf(item, id, quote(text), quote(sealed)))
}

func (o *openAI) search(query string) {
	o.script(`text(await tools.web__run({search_query: [{q: ` + quote(query) + `}]}))`)
}

// errorsInStream are those that OpenAI reports after it has sent the status 200.
var errorsInStream = []Problem{ContextFull}

func (o *openAI) refuse(p Problem) {
	e := openAIErrors[p]
	detail := fmt.Sprintf(`"error":{"type":%s,"code":%s,"message":%s}`, quote(e.kind), quote(e.code), quote(e.message))
	o.failed = true
	if o.began || o.streams && slices.Contains(errorsInStream, p) {
		o.begin()
		o.event("response.failed", `"response":{"id":`+o.id+`,"status":"failed",`+detail+`}`)
		return
	}
	o.respond(e.status, "{"+detail+"}")
}

func (o *openAI) write(path string) {
	patch := "*** Begin Patch\n*** Add File: " + path + "\n+written\n*** End Patch"
	o.script(`text(await tools.apply_patch(` + quote(patch) + `))`)
}

// script goes through the one built-in tool that current models have, which runs JavaScript.
func (o *openAI) script(code string) {
	o.endPassage()
	const item = `"item":{"type":"custom_tool_call","name":"exec","id":%s,"call_id":%s,"input":%s}`
	o.done(fmt.Sprintf(item, newID("ctc"), newID("call"), quote(code)))
}

func (o *openAI) call(tool, arguments string) {
	o.function(`"namespace":"mcp__parley","name":`+quote(tool), arguments)
}

func (o *openAI) question(text string) {
	o.function(`"name":"request_user_input"`, `{"questions":[{"id":"q","question":`+quote(text)+`,`+choices+`}]}`)
}

func (o *openAI) function(name, arguments string) {
	o.endPassage()
	const item = `"item":{"type":"function_call","status":"completed",%s,"id":%s,"call_id":%s,"arguments":%s}`
	o.done(fmt.Sprintf(item, name, newID("fc"), newID("call"), quote(arguments)))
}

func (o *openAI) end() {
	o.endPassage()
	const usual = `{"input_tokens":140,"input_tokens_details":{"cached_tokens":40},"output_tokens":20,"total_tokens":160}`
	usage := cmp.Or(o.usage, usual)
	status, details := "completed", "null"
	switch {
	case o.declined != "":
		status, details = "incomplete", `{"reason":"content_filter"}`
	case o.ranOut:
		status, details = "incomplete", `{"reason":"max_output_tokens"}`
	}
	const form = `{"id":%s,"model":%s,"usage":%s,"status":%q,"incomplete_details":%s,"output":[%s]}`
	response := fmt.Sprintf(form, o.id, quote(o.model), usage, status, details, strings.Join(o.items, ","))
	o.event("response."+status, `"response":`+response)
	if !o.streams {
		o.w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(o.w, response)
	}
}

// Compact answers a request for OpenAI's own compaction. The summary is sealed, and good only with the same key.
func (c *Call) Compact() {
	o := c.speaker.(*openAI)
	o.begin()
	o.done(`"item":{"type":"compaction","id":` + newID("cmp") + `,"encrypted_content":` + quote(seal(c.Key)) + `}`)
}
