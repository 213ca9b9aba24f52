package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/connectortest"
	"parley/test/scripted"
	"parley/test/webtest"
)

const allowAll = `policy: [{tool: "*", action: allow}]` + "\n"

func serveOffice(t *testing.T, schemas map[string]string) (settings string) {
	web := webtest.Serve((&connectortest.Office{Schemas: schemas}).Handler())
	t.Cleanup(web.Close)
	return fmt.Sprintf("office: {url: %q, %s}", web.URL, shared)
}

// findOrObey adds the order "find TOOL", which must be all of a message.
func findOrObey(c *scripted.Call) {
	if _, rest, found := strings.Cut(c.New(scripted.User), "find "); found {
		c.Find(strings.Fields(rest)[0])
		return
	}
	scripted.Obey(c)
}

func (r *rig) lastBody() string {
	all := r.model.Requests()
	return all[len(all)-1].Body
}

func TestMCP4TheReferenceServerWorksOverEachTransport(t *testing.T) {
	t.Parallel()
	dir, script := connectortest.Everything(t)
	top := allowAll + fmt.Sprintf("mcp: {pipe: {command: [node, %q, stdio], mounts: [%q]}, ", script, dir) +
		fmt.Sprintf("sse: {url: %q}, ", connectortest.ServeEverything(t, "sse")+"/sse") +
		fmt.Sprintf("web: {url: %q}}", connectortest.ServeEverything(t, "streamableHttp")+"/mcp")
	// The server's SSE transport is not made for two clients at once, so the runtimes take turns.
	for _, runtime := range []string{claude.Name, codex.Name} {
		t.Run(runtime, func(t *testing.T) {
			r := newRig(t, runtime, setUp{top: top, agent: "mcp: [pipe, sse, web]"})
			m := r.ask("{{say Hello.}}")
			r.want(m, "Hello.")
			r.wantText(r.lastBody(), "Everything Server – Server Instructions")
			for _, server := range []string{"pipe", "sse", "web"} {
				calls := strings.ReplaceAll(`{{tool S_get-sum {"a":2,"b":3} }} {{tool S_get-tiny-image}}
					{{tool S_get-structured-content {"location":"Chicago"} }} {{tool S_get-resource-links {"count":1} }}
					{{tool S_resources_list}} {{tool S_resources_read {"uri":"demo://resource/dynamic/text/7"} }}
					{{tool S_resources_read {"uri":"demo://nothing"} }} {{tool S_trigger-elicitation-request}}`, "S_", server+"_")
				asked := r.reply(ana, m, calls)
				r.app.Click(ana, r.card(m), "Continue")
				r.until("the form is offered", func() bool { return strings.Contains(fmt.Sprint(r.buttons(m)), "Answer") })
				r.app.Fill(ana, r.open(ana, r.card(m), "Answer"), "Ana of "+server)
				r.settled(asked)
				r.until("the buttons go", func() bool { return len(r.buttons(m)) == 0 })

				all := r.model.Requests()
				last := all[len(all)-1]
				r.wantText(last.New(scripted.Tool), "The sum of 2 and 3 is 5", `"humidity":`,
					"resources_read reads: demo://resource/dynamic/", "Template: demo://resource/dynamic/text/{resourceId}",
					"Resource 7: This is a plaintext resource", "Resource demo://nothing not found",
					"Name: Ana of "+server, `"titledSingleSelectEnum": "hero-1"`)
				if last.Images == 0 {
					r.Error("the picture did not reach the model")
				}
			}
		})
	}
}

func (r *rig) buttons(in message) (all []string) {
	for _, post := range r.app.Posts(in) {
		for _, button := range post.Buttons() {
			all = append(all, fmt.Sprint(button))
		}
	}
	return all
}

func TestMCP9ToolsLoadOnDemandAndFollowTheServer(t *testing.T) {
	schemas := connectortest.PlainSchemas(180)
	maps.Copy(schemas, connectortest.OddSchemas)
	const inASchema = "The project's key"
	s := setUp{top: "mcp: {" + serveOffice(t, schemas) + "}", agent: "mcp: [office]", script: findOrObey}
	onBothRuntimes(t, s, func(r *rig) {
		m := r.ask("{{say Hello.}}")
		r.want(m, "Hello.")
		first := r.model.Requests()[0]
		if !first.Declares("attach") || !first.Declares("ask") || strings.Contains(first.Body, inASchema) {
			r.Errorf("the first call has %d bytes, and the tools %.2000s", len(first.Body), first.Tools())
		}
		r.followUp(m, "find office_report_77")
		r.wantText(r.lastBody(), inASchema)
		r.wantText(r.followUp(m, `{{tool office_report_77 {"project":"p"} }}`), `report_77 got {"project":"p"}`)

		// MCP-8
		r.followUp(m, "find office_odata")
		r.wantText(r.lastBody(), "top_2", "filter_name")
		r.wantText(r.followUp(m, `{{tool office_odata {"top_2":5,"filter_name":"x","top":"t"} }}`),
			`odata got {"$top":5,"filter[name]":"x","top":"t"}`)

		// MCP-6
		r.wantText(r.followUp(m, "{{tool office_unlock}}"), "Unlocked.")
		r.wantText(r.followUp(m, "{{tool office_peek}}"), "peek got")
		r.reply(ana, m, "{{tool office_shred}}")
		r.until("the call is denied", func() bool { return strings.Contains(r.lastBody(), "the call was not made") })
	})
}

// A proxy that lacks the feature refuses its fields. Codex does not use them for a model that it does not know.
func TestMCP9ToolsWorkWhereTheyCannotBeLoadedOnDemand(t *testing.T) {
	t.Parallel()
	top := "mcp: {" + serveOffice(t, connectortest.OddSchemas) + "}\nprices: {house-model: {input: 1, output: 1}}"
	likeAProxy := func(c *scripted.Call) {
		if strings.Contains(c.Body, `"defer_loading"`) || strings.Contains(c.Body, `"type":"tool_search"`) {
			c.Reject("tools.9.custom.defer_loading: Extra inputs are not permitted")
			return
		}
		scripted.Obey(c)
	}
	for runtime, model := range map[string]string{claude.Name: "", codex.Name: "\n    model: house-model"} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, runtime, setUp{top: top, agent: "mcp: [office]" + model, script: likeAProxy})
			r.wantText(r.settled(r.ask(`{{tool office_either {"n":1} }}`))[0], `either got {"n":1}`)
			// MCP-8: the scripted model has taken every repaired schema.
			all := r.model.Requests()
			for _, tool := range []string{"odata", "either", "bare", "noitems", "draft4"} {
				if !all[len(all)-1].Declares("office_" + tool) {
					r.Errorf("the model was not given %s", tool)
				}
			}
			r.wantText(r.lastBody(), "office_reports_quarterly_export")
			if runtime == claude.Name {
				r.wantText(r.parley("doctor"), "it offers 12 tools", `left out: "list" (its schema does not describe an object)`,
					`left out: "loop" (its schema refers to itself without end)`)
			}
		})
	}
}
