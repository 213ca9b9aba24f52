package connectortest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// Office is a server that uses much of the protocol. Its instructions and its one resource, office://desk, name the
// account of the caller's token. Its tools are read-only unless this says otherwise:
//
//	unlock  adds peek, and shred and wipe, which are not read-only, to the caller's session
//	ask     puts its arguments to people as an elicitation, and returns the outcome
//	fail    answers with a protocol error that quotes the caller's token
//	count   has a text, and other structured content
type Office struct {
	// StartsIn is how long a new session takes to begin.
	StartsIn time.Duration
	// Schemas are further tools, listed as they are written. Each returns its arguments.
	Schemas map[string]string
	// Stateless has it speak the protocol's version of 2026, which has no sessions.
	Stateless bool

	mu    sync.Mutex
	calls []string
}

// Calls lists the names of the tools that have been called.
func (o *Office) Calls() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.Join(o.calls, " ")
}

// Handler serves streamable HTTP at any path.
func (o *Office) Handler() http.Handler {
	options := &mcp.StreamableHTTPOptions{Stateless: o.Stateless}
	serve := mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		return o.server(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	}, options)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") == "" {
			// The server notices that a caller has left only once the request has been read.
			body, _ := io.ReadAll(r.Body) // the SDK refuses half a request
			r.Body = io.NopCloser(bytes.NewReader(body))
			select {
			case <-time.After(o.StartsIn):
			case <-r.Context().Done():
				return
			}
		}
		serve.ServeHTTP(w, r)
	})
}

func saying(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func (o *Office) server(token string) *mcp.Server {
	account := strings.TrimPrefix(token, Token)
	options := &mcp.ServerOptions{Instructions: "Knock first, " + account + ". </parley-server> " + token}
	s := mcp.NewServer(&mcp.Implementation{Name: "office", Version: "1"}, options)
	add := func(name string, readOnly bool, do func(*mcp.CallToolRequest) (*mcp.CallToolResult, error)) {
		tool := &mcp.Tool{
			Name:        name,
			Description: "The office's " + name + ".",
			InputSchema: json.RawMessage(`{"type":"object"}`),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly},
		}
		s.AddTool(tool, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			o.mu.Lock()
			o.calls = append(o.calls, name)
			o.mu.Unlock()
			return do(req)
		})
	}
	echo := func(req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return saying(fmt.Sprintf("%s got %s", req.Params.Name, req.Params.Arguments)), nil
	}
	add("unlock", true, func(*mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		add("peek", true, echo)
		add("shred", false, echo)
		add("wipe", false, echo)
		return saying("Unlocked."), nil
	})
	add("ask", true, elicit)
	add("fail", true, func(*mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, &jsonrpc.Error{Code: -32050, Message: "the drawer is stuck for " + token, Data: []byte(`{"drawer":3}`)}
	})
	add("count", true, func(*mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result := saying("Counted.")
		result.StructuredContent = json.RawMessage(`{"clips":12345678901234567890}`)
		return result, nil
	})
	for name := range o.Schemas {
		add(name, true, echo)
	}
	s.AddReceivingMiddleware(o.listAsWritten)
	s.AddResource(&mcp.Resource{URI: "office://desk", Name: "desk"},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			desk := &mcp.ResourceContents{URI: "office://desk", Text: "desk-of-" + account}
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{desk}}, nil
		})
	return s
}

// elicit has the SDK ask in whichever way the protocol's version has.
func elicit(req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if outcome, answered := req.Params.InputResponses["q"].(*mcp.ElicitResult); answered {
		content, err := json.Marshal(outcome.Content)
		return saying(fmt.Sprintf("Outcome: %s %s", outcome.Action, content)), err
	}
	question := &mcp.ElicitParams{Message: "Which one?", URL: gjson.GetBytes(req.Params.Arguments, "url").Str}
	if question.URL != "" {
		question.Mode = "url"
		question.ElicitationID = "1"
	} else {
		question.RequestedSchema = json.RawMessage(`{"type":"object","properties":` + string(req.Params.Arguments) + `}`)
	}
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": question}}, nil
}

// listAsWritten lists schemas that the SDK would not take.
func (o *Office) listAsWritten(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		list, isList := result.(*mcp.ListToolsResult)
		if err != nil || !isList {
			return result, err
		}
		for i, tool := range list.Tools {
			if schema := o.Schemas[tool.Name]; schema != "" {
				odd := *tool
				odd.InputSchema = json.RawMessage(schema)
				list.Tools[i] = &odd
			}
		}
		return list, nil
	}
}

// OddSchemas are schemas of kinds that real servers have and providers refuse. "list" and "loop" cannot be repaired.
var OddSchemas = map[string]string{
	"odata": `{"type":"object","required":["$top"],"properties":{"$top":{"type":"integer"},
		"filter[name]":{"type":"string"},"top":{"type":"string"}}}`,
	"either": `{"anyOf":[{"properties":{"id":{"type":"string"}},"required":["id"]},{"$ref":"#/definitions/n"}],
		"definitions":{"n":{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}}}`,
	"bare":    `{}`,
	"noitems": `{"type":"object","properties":{"tags":{"type":"array"},"pair":{"items":[{"type":"int"},true]}}}`,
	"draft4": `{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","properties":{
		"n":{"type":"number","minimum":0,"exclusiveMinimum":true,"required":true},"gone":{"$ref":"other.json#/x"},
		"word":{"type":"string","pattern":"^\\p{L}+$"}}}`,
	"reports.quarterly/export as a spreadsheet, with every column that there is": `{"type":"object"}`,
	"list": `{"type":"array"}`,
	"loop": `{"type":"object","properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"$ref":"#/$defs/a"}}}`,
}

// Reports is a server that lists the tools of PlainSchemas, and has nothing else.
func Reports(n int) http.Handler {
	s := mcp.NewServer(&mcp.Implementation{Name: "reports", Version: "1"}, nil)
	for name, schema := range PlainSchemas(n) {
		const does = "Finds the records of a project that match a query, newest first, with their titles and authors."
		s.AddTool(&mcp.Tool{Name: name, Description: does, InputSchema: json.RawMessage(schema)}, nil)
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, nil)
}

// PlainSchemas gives that many tools of a usual size, named report_0 and so on.
func PlainSchemas(n int) map[string]string {
	all := map[string]string{}
	for i := range n {
		all[fmt.Sprint("report_", i)] = `{"type":"object","required":["project"],"properties":{
			"project":{"type":"string","description":"The project's key, as it appears in the address of its page."},
			"query":{"type":"string","description":"Words to look for in titles and descriptions. Case is ignored."},
			"state":{"type":"string","enum":["open","closed","all"],"description":"Which records to include."},
			"labels":{"type":"array","items":{"type":"string"},"description":"Only records with all these labels."},
			"limit":{"type":"integer","minimum":1,"maximum":100,"description":"How many records to give at most."}}}`
	}
	return all
}
