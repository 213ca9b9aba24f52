package scripted

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Declares reports whether the request has the definition of a tool that Parley offers.
func (r Request) Declares(tool string) bool {
	return slices.ContainsFunc(r.Tools(), func(t gjson.Result) bool {
		name := t.Get("name").Str
		return name == tool || strings.HasSuffix(name, "parley__"+tool) || name == "parley_"+tool
	})
}

// Find searches for an MCP server's tool that is loaded on demand. Its definition comes with the next call.
func (c *Call) Find(tool string) {
	if o, is := c.speaker.(*openAI); is {
		o.script(`text(await tools.tool_search({query: ` + quote(tool) + `, limit: 1}))`)
		return
	}
	c.speaker.builtIn("ToolSearch", `{"query":`+quote("select:mcp__parley__"+tool)+`}`)
}

// callDeferred calls an MCP server's tool that the request does not declare, in the way that the runtime offers.
func (c *Call) callDeferred(tool, arguments string) {
	o, is := c.speaker.(*openAI)
	switch {
	case is:
		call := "tools.mcp__servers__" + strings.ReplaceAll(tool, "-", "_") + "(" + arguments + ")"
		const show = `part.type == "image" ? image(part) : text(part.text ?? part)`
		o.script(`for (const part of (await ` + call + `).content) ` + show)
	case slices.ContainsFunc(c.out.tools, func(name gjson.Result) bool { return name.Str == "ToolSearch" }):
		c.speaker.builtIn("mcp__parley__"+tool, arguments)
	default:
		c.speaker.call(tool, arguments)
	}
}
