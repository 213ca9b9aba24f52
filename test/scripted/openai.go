package scripted

import (
	"cmp"
	"fmt"
	"strings"
)

// openAI writes the Responses format.
type openAI struct {
	*output
	id string
	// item is the id of the open message, and passage its text.
	item    string
	passage strings.Builder
}

func (o *openAI) begin() {
	if o.id == "" {
		o.id = newID("resp")
		o.event("response.created", `"response":{"id":`+o.id+`}`)
	}
}

func (o *openAI) message(content string) string {
	return `"item":{"type":"message","role":"assistant","id":` + o.item + `,"content":[` + content + `]}`
}

func (o *openAI) text(piece string) {
	o.begin()
	if o.passage.Len() == 0 {
		o.item = newID("msg")
		o.event("response.output_item.added", o.message(""))
	}
	o.passage.WriteString(piece)
	o.event("response.output_text.delta", `"item_id":`+o.item+`,"delta":`+quote(piece))
}

func (o *openAI) endPassage() {
	o.begin()
	if o.passage.Len() > 0 {
		o.event("response.output_item.done", o.message(`{"type":"output_text","text":`+quote(o.passage.String())+`}`))
		o.passage.Reset()
	}
}

func (o *openAI) shell(command string) {
	o.script(`text((await tools.exec_command({cmd: ` + quote(command) + `, yield_time_ms: 30000})).output)`)
}

func (o *openAI) write(path string) {
	patch := "*** Begin Patch\n*** Add File: " + path + "\n+written\n*** End Patch"
	o.script(`text(await tools.apply_patch(` + quote(patch) + `))`)
}

// script goes through the one built-in tool that current models have, which runs JavaScript.
func (o *openAI) script(code string) {
	o.endPassage()
	const item = `"item":{"type":"custom_tool_call","name":"exec","id":%s,"call_id":%s,"input":%s}`
	o.event("response.output_item.done", fmt.Sprintf(item, newID("ctc"), newID("call"), quote(code)))
}

func (o *openAI) call(tool, arguments string) {
	o.function(`"namespace":"mcp__parley","name":`+quote(tool), arguments)
}

func (o *openAI) question(text string) {
	o.function(`"name":"request_user_input"`, `{"questions":[{"id":"q","question":`+quote(text)+`,`+choices+`}]}`)
}

func (o *openAI) function(name, arguments string) {
	o.endPassage()
	const item = `"item":{"type":"function_call",%s,"id":%s,"call_id":%s,"arguments":%s}`
	o.event("response.output_item.done", fmt.Sprintf(item, name, newID("fc"), newID("call"), quote(arguments)))
}

func (o *openAI) end() {
	o.endPassage()
	const usual = `{"input_tokens":140,"input_tokens_details":{"cached_tokens":40},"output_tokens":20,"total_tokens":160}`
	usage := cmp.Or(o.usage, usual)
	o.event("response.completed", `"response":{"id":`+o.id+`,"model":`+quote(o.model)+`,"usage":`+usage+`}`)
}
