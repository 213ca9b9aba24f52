package tools

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"parley/internal/lib/secret"
)

func TestMCP3EachKindOfContentIsMaskedAndFitForAProvider(t *testing.T) {
	const key, png = "hush&hush-0123456789", "\x89PNG\r\n\x1a\n"
	blob := func(content string) mcp.Content {
		return &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "x:a", Blob: []byte(content)}}
	}
	for _, c := range []struct {
		given mcp.Content
		want  string
	}{
		{&mcp.TextContent{Text: " "}, `[]`},
		{&mcp.TextContent{Text: `{"k":"hush\u0026hush-0123456789"}`}, `{\"k\":\"[secret]\"}`},
		{&mcp.ResourceLink{URI: "x:" + key, Name: "a"}, `resources_read reads: x:[secret]\na"`},
		{blob("some " + key), `"text":"x:a:\nsome [secret]"`},
		{blob("\x00" + key), "A file is left out"},
		{blob("\x00\x01"), `"blob":"AAE="`},
		{blob(png), `"type":"image"`},
		{&mcp.ImageContent{MIMEType: "image/jpeg", Data: []byte(png)}, `"mimeType":"image/png"`},
		{&mcp.ImageContent{MIMEType: "image/svg+xml", Data: []byte("svg")}, `"text":"image:\nsvg"`},
		{&mcp.ImageContent{MIMEType: "image/bmp", Data: []byte("BM\x00")}, `"mimeType":"application/octet-stream"`},
		{&mcp.AudioContent{MIMEType: "audio/wav", Data: []byte("RIFF")}, `"type":"audio"`},
		// The cut comes where the secret was.
		{&mcp.TextContent{Text: strings.Repeat("x", maxText-14) + key + strings.Repeat("y", 99)}, "x[secret]yyy…\\nThe res"},
	} {
		got, _ := json.Marshal(Result{Content: []mcp.Content{c.given}}.ForModel(secret.NewMasker(key)).Content)
		if !strings.Contains(string(got), c.want) {
			t.Errorf("got …%s, want %s", got[max(len(got)-200, 0):], c.want)
		}
	}
}

func TestMCP8EveryToolGetsANameOfItsOwnThatProvidersTake(t *testing.T) {
	var names []string
	for _, o := range nameAll([]Tool{
		{Name: "open_pull_request"}, {Server: "open", Name: "pull_request"},
		{Server: "s", Name: "a-b"}, {Server: "s", Name: "a_b"}, {Server: "s", Name: "a.b"}, {Server: "s", Name: "名"},
		{Server: "s", Name: strings.Repeat("n", 99) + "1"}, {Server: "s", Name: strings.Repeat("n", 99) + "2"},
	}) {
		inCodex := "mcp__servers__" + strings.ReplaceAll(o.name, "-", "_")
		if !regexp.MustCompile(`^\w{1,64}$`).MatchString(inCodex) || slices.Contains(names, inCodex) {
			t.Errorf("%s is named %s, after %q", o.FullName(), o.name, names)
		}
		names = append(names, inCodex)
	}
	if names[0] != "mcp__servers__open_pull_request" {
		t.Errorf("Parley's own tool is named %s", names[0])
	}
}
