package scripted

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Declares reports whether the request has the definition of a tool that Parley offers.
func (r Request) Declares(tool string) bool {
	return slices.ContainsFunc(r.Tools(), func(t gjson.Result) bool {
		name := t.Get("name").Str
		return name == tool || name == inCodex(tool) || name == "mcp__parley__"+tool || name == "parley_"+tool
	})
}

func inCodex(tool string) string { return strings.ReplaceAll(tool, "-", "_") }

// has reports whether the request declares a tool with that value in that field.
func (r Request) has(field, value string) bool {
	return slices.ContainsFunc(r.Tools(), func(t gjson.Result) bool { return t.Get(field).Str == value })
}

// Find searches for an MCP server's tool that is loaded on demand. Its definition comes with the next call.
func (c *Call) Find(tool string) {
	o, isOpenAI := c.speaker.(*openAI)
	switch {
	case !isOpenAI:
		c.speaker.builtIn("ToolSearch", `{"query":`+quote("select:mcp__parley__"+tool)+`}`)
	case c.has("type", "tool_search"):
		o.endPassage()
		query := `{"query":` + quote(tool) + `,"limit":1}`
		const item = `"item":{"type":"tool_search_call","execution":"client","call_id":%s,"arguments":%s}`
		o.event("response.output_item.done", fmt.Sprintf(item, newID("call"), query))
	default:
		o.script(`text(ALL_TOOLS.filter(tool => tool.name.endsWith(` + quote(inCodex(tool)) + `)))`)
	}
}

// Tool calls a tool that Parley offers, in the way that the runtime has for it. A real model would Find one that is
// loaded on demand first; the programs run it either way.
func (c *Call) Tool(name, arguments string) {
	o, isOpenAI := c.speaker.(*openAI)
	isOwn := slices.ContainsFunc(c.namespace("mcp__parley"), func(own gjson.Result) bool { return own.Str == name })
	switch {
	case !isOpenAI && c.has("name", "ToolSearch"):
		c.speaker.builtIn("mcp__parley__"+name, arguments)
	case !isOpenAI || isOwn || len(c.Tools()) == 0:
		c.speaker.call(name, arguments)
	case c.has("name", "exec"):
		const show = `part.type == "image" ? image(part) : text(part.text ?? part)`
		o.script(fmt.Sprintf("for (const part of (await tools.mcp__servers__%s(%s)).content) %s",
			inCodex(name), arguments, show))
	default:
		o.builtIn("mcp__servers."+inCodex(name), arguments)
	}
}

// namespace lists the names in one of a request's namespaces of tools.
func (r Request) namespace(name string) (names []gjson.Result) {
	for _, list := range append(gjson.Get(r.Body, "input.#.tools").Array(), gjson.Get(r.Body, "tools")) {
		names = append(names, list.Get(`#(name==`+quote(name)+`).tools.#.name`).Array()...)
	}
	return names
}
