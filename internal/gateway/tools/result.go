package tools

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"parley/internal/domain/chat"
	"parley/internal/lib/secret"
)

// Result is what the model gets of a call.
type Result struct {
	Content []mcp.Content
	Failed  bool
}

// Text is a result of one text.
func Text(text string) Result { return Result{Content: []mcp.Content{&mcp.TextContent{Text: text}}} }

// Picture is a result of one picture. It reports false if the content is no picture that every provider takes.
func Picture(content []byte) (Result, bool) {
	kind := http.DetectContentType(content)
	picture := &mcp.ImageContent{MIMEType: kind, Data: content}
	return Result{Content: []mcp.Content{picture}}, slices.Contains(pictureTypes, kind)
}

// After puts a text before the result's content.
func (r Result) After(text string) Result {
	r.Content = append(Text(text).Content, r.Content...)
	return r
}

const (
	// maxText bounds a result's texts together. Each runtime has its own way with less than that.
	maxText = 1 << 20
	// maxFiles bounds a result's pictures and other files.
	maxFiles = 20
)

// ForModel hides secrets, bounds the result, and gives each part in a form that runtimes and providers take.
func (r Result) ForModel(masker *secret.Masker) Result {
	fit := Result{Failed: r.Failed, Content: []mcp.Content{}}
	room, files := maxText, 0
	for _, part := range r.Content {
		text, file := sortOut(part)
		if file != nil && (files == maxFiles || holdsSecret(file, masker)) {
			text, file = "A file is left out, since it holds a secret or the result has too many.", nil
		}
		if file != nil {
			files++
			fit.Content = append(fit.Content, file)
			continue
		}
		text = mask(text, masker)
		if len(text) > room {
			cut := chat.Clip(text, room) + "\nThe result is cut here, at 1 MiB. Ask for less."
			fit.Content = append(fit.Content, &mcp.TextContent{Text: cut})
			break
		}
		// Anthropic refuses an empty text.
		if strings.TrimSpace(text) != "" {
			room -= len(text)
			fit.Content = append(fit.Content, &mcp.TextContent{Text: text})
		}
	}
	return fit
}

// mask also finds a secret that JSON has escaped.
func mask(text string, masker *secret.Masker) string {
	text = masker.Mask(text)
	if !strings.Contains(text, `\`) || !json.Valid([]byte(text)) {
		return text
	}
	// MaskJSON also hides what only looks like a key, which a tool may well be asked for.
	if masked := masker.MaskJSON([]byte(text)); masked != secret.NewMasker().MaskJSON([]byte(text)) {
		return masked
	}
	return text
}

// sortOut gives a part as a text, or else as a file.
func sortOut(part mcp.Content) (text string, file mcp.Content) {
	switch c := part.(type) {
	case *mcp.TextContent:
		return c.Text, nil
	case *mcp.ImageContent:
		return sortOutBytes("image", c.MIMEType, c.Data)
	case *mcp.AudioContent:
		return "", &mcp.AudioContent{MIMEType: c.MIMEType, Data: c.Data}
	case *mcp.ResourceLink:
		link := "A link to a resource, which the server's resources_read reads: " + c.URI
		return strings.TrimSpace(strings.Join([]string{link, c.Name, c.MIMEType, c.Description}, "\n")), nil
	case *mcp.EmbeddedResource:
		if c.Resource == nil {
			return "", nil
		}
		return sortOutBytes(c.Resource.URI, c.Resource.MIMEType, append([]byte(c.Resource.Text), c.Resource.Blob...))
	}
	return "A part of the result is left out, since tools do not return its kind.", nil
}

var pictureTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// sortOutBytes goes by the content, since a provider refuses a picture that is not of the type that it claims.
func sortOutBytes(name, claimed string, content []byte) (text string, file mcp.Content) {
	if kind := http.DetectContentType(content); slices.Contains(pictureTypes, kind) {
		return "", &mcp.ImageContent{MIMEType: kind, Data: content}
	}
	if utf8.Valid(content) && !bytes.ContainsRune(content, 0) {
		return fmt.Sprintf("%s:\n%s", name, content), nil
	}
	if strings.HasPrefix(claimed, "image/") {
		claimed = "application/octet-stream"
	}
	return "", &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: name, MIMEType: claimed, Blob: content}}
}

func holdsSecret(file mcp.Content, masker *secret.Masker) bool {
	var all string
	switch c := file.(type) {
	case *mcp.ImageContent:
		all = string(c.Data)
	case *mcp.AudioContent:
		all = c.MIMEType + string(c.Data)
	case *mcp.EmbeddedResource:
		all = c.Resource.URI + c.Resource.MIMEType + string(c.Resource.Blob)
	}
	return masker.Mask(all) != all
}
