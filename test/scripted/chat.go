package scripted

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
)

// chat writes the Chat Completions format, for opencode's tools.
type chat struct {
	*output
	id    string
	said  strings.Builder
	calls []string
}

func (c *chat) object(kind, fields string) string {
	c.id = cmp.Or(c.id, newID("chatcmpl"))
	return fmt.Sprintf(`{"id":%s,"object":%q,"created":1,"model":%s,%s}`, c.id, kind, quote(c.model), fields)
}

func (c *chat) send(data string) {
	if !c.streams {
		return
	}
	c.began = true
	c.w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(c.w, "data: %s\n\n", data)
	_ = http.NewResponseController(c.w).Flush()
}

func (c *chat) chunk(fields string) { c.send(c.object("chat.completion.chunk", fields)) }

func (c *chat) delta(fields string) {
	c.chunk(`"choices":[{"index":0,"delta":{` + fields + `},"finish_reason":null}]`)
}

func (c *chat) text(piece string) {
	c.said.WriteString(piece)
	c.delta(`"content":` + quote(piece))
}

func (c *chat) builtIn(name, arguments string) {
	const form = `{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`
	call := fmt.Sprintf(form, len(c.calls), newID("call"), quote(name), quote(arguments))
	c.calls = append(c.calls, call)
	c.delta(`"tool_calls":[` + call + `]`)
}

func (c *chat) think(text, _ string)        { c.delta(`"reasoning_content":` + quote(text)) }
func (c *chat) remark(text string)          { c.text(text) }
func (c *chat) shell(command string)        { c.builtIn("bash", `{"command":`+quote(command)+`}`) }
func (c *chat) background(command string)   { c.shell(command + " &") }
func (c *chat) call(tool, arguments string) { c.builtIn("parley_"+tool, arguments) }

func (c *chat) write(path string) {
	c.builtIn("write", `{"filePath":`+quote("/agent/work/"+path)+`,"content":"written"}`)
}

func (c *chat) question(text string) {
	c.builtIn("question", `{"questions":[{"question":`+quote(text)+`,`+choices+`}]}`)
}

func (c *chat) delegate(task string) {
	c.builtIn("task", `{"description":"A task","subagent_type":"general","prompt":`+quote(task)+`}`)
}

func (c *chat) search(string) { panic("chat completions have no web search") }

func (c *chat) refuse(p Problem) {
	e := openAIErrors[p]
	body := fmt.Sprintf(`{"error":{"type":%s,"code":%s,"message":%s}}`, quote(e.kind), quote(e.code), quote(e.message))
	if c.began {
		c.failed = true
		c.send(body)
		return
	}
	c.respond(e.status, body)
}

func (c *chat) finishReason() string {
	switch {
	case c.declined != "":
		return `"finish_reason":"content_filter"`
	case c.ranOut:
		return `"finish_reason":"length"`
	case len(c.calls) > 0:
		return `"finish_reason":"tool_calls"`
	}
	return `"finish_reason":"stop"`
}

func (c *chat) end() {
	const usual = `{"prompt_tokens":140,"prompt_tokens_details":{"cached_tokens":40},` +
		`"completion_tokens":20,"total_tokens":160}`
	usage := `"usage":` + cmp.Or(c.usage, usual)
	if !c.streams {
		const form = `"choices":[{"index":0,"message":{"role":"assistant","content":%s,"tool_calls":[%s]},%s}],%s`
		fields := fmt.Sprintf(form, quote(c.said.String()), strings.Join(c.calls, ","), c.finishReason(), usage)
		c.w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(c.w, c.object("chat.completion", fields))
		return
	}
	c.chunk(`"choices":[{"index":0,"delta":{},` + c.finishReason() + `}]`)
	if c.asksForUsage {
		c.chunk(`"choices":[],` + usage)
	}
	c.send("[DONE]")
}
