package connector

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"parley/internal/gateway/tools"
)

// addResourceTools offers a server's resources as two read-only tools, so that the rules for a call hold for them too.
func (l *Listing) addResourceTools(server string) {
	l.listResources = l.addOwn("resources_list",
		"List the resources of "+server+", such as documents and records, and the templates of further URIs.",
		`{"type":"object","properties":{"cursor":{"type":"string","description":"From the page before."}}}`)
	l.readResource = l.addOwn("resources_read",
		"Read a resource of "+server+". Its URI comes from the list, from a template, or from a link in a result.",
		`{"type":"object","required":["uri"],"properties":{"uri":{"type":"string"}}}`)
}

// addOwn returns the name that the tool got, which none of the server's own has.
func (l *Listing) addOwn(name, description, schema string) string {
	if _, taken := l.find(name); taken {
		return l.addOwn(name+"_", description, schema)
	}
	l.Tools = append(l.Tools, tools.Tool{Name: name, Description: description, Schema: []byte(schema), ReadOnly: true})
	return name
}

// listResources gives a page of resources, and with the first page the templates.
func (s *session) listResources(ctx context.Context, arguments json.RawMessage) (tools.Result, error) {
	cursor := gjson.GetBytes(arguments, "cursor").Str
	page, err := s.ListResources(ctx, &mcp.ListResourcesParams{Cursor: cursor})
	if err != nil {
		return tools.Result{}, err
	}
	var lines []string
	describe := func(parts ...string) { lines = append(lines, strings.TrimRight(strings.Join(parts, " | "), " |")) }
	for _, r := range page.Resources {
		if r != nil {
			describe(r.URI, r.Name, r.MIMEType, r.Description)
		}
	}
	if cursor == "" {
		for _, t := range s.templates(ctx) {
			describe("Template: "+t.URITemplate, t.Name, t.MIMEType, t.Description)
		}
	}
	if page.NextCursor != "" {
		describe("There are more, with the cursor " + page.NextCursor)
	}
	if len(lines) == 0 {
		describe("There are none.")
	}
	return tools.Text(strings.Join(lines, "\n")), nil
}

// templates gives none for an error, which is how many servers say that they have none.
func (s *session) templates(ctx context.Context) (all []*mcp.ResourceTemplate) {
	for t, err := range s.ResourceTemplates(ctx, nil) {
		if err != nil || t == nil || len(all) == maxListed {
			break
		}
		all = append(all, t)
	}
	return all
}

func (s *session) readResource(ctx context.Context, arguments json.RawMessage) (tools.Result, error) {
	got, err := s.ReadResource(ctx, &mcp.ReadResourceParams{URI: gjson.GetBytes(arguments, "uri").Str})
	if err != nil {
		return tools.Result{}, err
	}
	var result tools.Result
	for _, contents := range got.Contents {
		result.Content = append(result.Content, &mcp.EmbeddedResource{Resource: contents})
	}
	return result, nil
}
