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
	a.endPassage()
	call := `{"type":"tool_use","name":"` + name + `","id":` + newID("toolu") + `,"input":`
	a.block("start", `"content_block":`+call+`{}}`)
	a.block("delta", `"delta":{"type":"input_json_delta","partial_json":`+quote(input)+`}`)
	a.block("stop", "")
	a.blocks = append(a.blocks, call+input+`}`)
	a.stop = `"tool_use"`
}

func (a *anthropic) end() {
	a.begin()
	a.endPassage()
	if a.declined != "" {
		a.stop = `"refusal","stop_details":{"type":"refusal","category":` + quote(a.declined) + `}`
	}
	a.event("message_delta", `"delta":{"stop_reason":`+a.stop+`},"usage":`+cmp.Or(a.usage, `{"output_tokens":20}`))
	a.event("message_stop", "")
	if !a.streams {
		a.w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(a.w, a.message(strings.Join(a.blocks, ","), a.stop))
	}
}
