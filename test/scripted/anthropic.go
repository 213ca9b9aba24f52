package scripted

import (
	"cmp"
	"fmt"
	"strings"
)

// anthropic writes the Messages format.
type anthropic struct {
	*output
	id string
	// blocks are the finished content blocks, and passage is the text of the open block.
	blocks  []string
	passage strings.Builder
	stop    string
}

func (a *anthropic) message(content, stop string) string {
	const usual = `{"input_tokens":100,"cache_read_input_tokens":40,"cache_creation_input_tokens":0,"output_tokens":1}`
	const format = `{"id":%s,"type":"message","role":"assistant","model":%s,"content":[%s],"stop_reason":%s,"usage":%s}`
	return fmt.Sprintf(format, a.id, quote(a.model), content, stop, cmp.Or(a.usage, usual))
}

func (a *anthropic) begin() {
	if a.id == "" {
		a.id = newID("msg")
		a.stop = `"end_turn"`
		a.event("message_start", `"message":`+a.message("", "null"))
	}
}

func (a *anthropic) block(kind, fields string) {
	a.begin()
	a.event("content_block_"+kind, fmt.Sprintf(`"index":%d,%s`, len(a.blocks), fields))
}

func (a *anthropic) text(piece string) {
	if a.passage.Len() == 0 {
		a.block("start", `"content_block":{"type":"text","text":""}`)
	}
	a.passage.WriteString(piece)
	a.block("delta", `"delta":{"type":"text_delta","text":`+quote(piece)+`}`)
}

func (a *anthropic) endPassage() {
	if a.passage.Len() > 0 {
		a.block("stop", "")
		a.blocks = append(a.blocks, `{"type":"text","text":`+quote(a.passage.String())+`}`)
		a.passage.Reset()
	}
}

func (a *anthropic) shell(command string)        { a.tool(a.named("bash"), `{"command":`+quote(command)+`}`) }
func (a *anthropic) call(tool, arguments string) { a.tool(a.named(tool), arguments) }

func (a *anthropic) builtIn(name, arguments string) { a.tool(name, arguments) }

func (a *anthropic) background(command string) {
	a.tool(a.named("bash"), `{"command":`+quote(command)+`,"run_in_background":true}`)
}

func (a *anthropic) delegate(task string) {
	a.tool("Agent", `{"description":"A helper","prompt":`+quote(task)+`,"run_in_background":false}`)
}

func (a *anthropic) remark(text string) {
	a.endPassage()
	a.text(text)
	a.endPassage()
}

func (a *anthropic) think(text, sealed string) {
	a.endPassage()
	a.block("start", `"content_block":{"type":"thinking","thinking":"","signature":""}`)
	a.block("delta", `"delta":{"type":"thinking_delta","thinking":`+quote(text)+`}`)
	a.block("delta", `"delta":{"type":"signature_delta","signature":`+quote(sealed)+`}`)
	a.block("stop", "")
	a.blocks = append(a.blocks, `{"type":"thinking","thinking":`+quote(text)+`,"signature":`+quote(sealed)+`}`)
}

func (a *anthropic) search(query string) { a.tool("WebSearch", `{"query":`+quote(query)+`}`) }

func (a *anthropic) searchAtProvider(query string) {
	id := newID("srvtoolu")
	a.use(`{"type":"server_tool_use","name":"web_search","id":`+id+`,"input":`, `{"query":`+quote(query)+`}`)
	found := `{"type":"web_search_tool_result","tool_use_id":` + id + `,"content":[{"type":"web_search_result",` +
		`"title":"A page","url":"` + FoundPage + `","encrypted_content":"page"}]}`
	a.block("start", `"content_block":`+found)
	a.block("stop", "")
	a.blocks = append(a.blocks, found)
}

func (a *anthropic) refuse(p Problem) {
	e := anthropicErrors[p]
	fields := fmt.Sprintf(`"error":{"type":%s,"message":%s}`, quote(e.kind), quote(e.message))
	a.failed = true
	if a.began {
		a.event("error", fields)
		return
	}
	a.respond(e.status, `{"type":"error",`+fields+`,"request_id":`+newID("req")+`}`)
}

func (a *anthropic) write(path string) {
	// Claude Code has Write, and OpenCode write.
	name := a.named("write")
	key := "filePath"
	if name == "Write" {
		key = "file_path"
	}
	a.tool(name, fmt.Sprintf(`{%q:%s,"content":"written"}`, key, quote("/agent/work/"+path)))
}

func (a *anthropic) question(text string) {
	a.tool("AskUserQuestion", `{"questions":[{"question":`+quote(text)+`,"multiSelect":false,`+choices+`}]}`)
}

// named finds a tool as the caller spells it, with or without its server's name.
func (a *anthropic) named(tool string) string {
	for _, offered := range a.tools {
		name := strings.ToLower(offered.Str)
		prefixed := strings.Contains(name, "parley_") && strings.HasSuffix(name, "_"+tool)
		if name == tool || prefixed {
			return offered.Str
		}
	}
	return tool
}

func (a *anthropic) tool(name, input string) {
	a.use(`{"type":"tool_use","name":"`+name+`","id":`+newID("toolu")+`,"input":`, input)
	a.stop = `"tool_use"`
}

// use writes a block that calls a tool. call is the block up to its input.
func (a *anthropic) use(call, input string) {
	a.endPassage()
	a.block("start", `"content_block":`+call+`{}}`)
	a.block("delta", `"delta":{"type":"input_json_delta","partial_json":`+quote(input)+`}`)
	a.block("stop", "")
	a.blocks = append(a.blocks, call+input+`}`)
}

func (a *anthropic) end() {
	a.begin()
	a.endPassage()
	if a.declined != "" {
		a.stop = `"refusal","stop_details":{"type":"refusal","category":` + quote(a.declined) + `}`
	}
	if a.ranOut {
		a.stop = `"max_tokens"`
	}
	if a.searches > 0 && a.usage == "" {
		const format = `{"input_tokens":100,"cache_read_input_tokens":40,"output_tokens":20,` +
			`"server_tool_use":{"web_search_requests":%d}}`
		a.usage = fmt.Sprintf(format, a.searches)
	}
	a.event("message_delta", `"delta":{"stop_reason":`+a.stop+`},"usage":`+cmp.Or(a.usage, `{"output_tokens":20}`))
	a.event("message_stop", "")
	if !a.streams {
		a.w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(a.w, a.message(strings.Join(a.blocks, ","), a.stop))
	}
}
