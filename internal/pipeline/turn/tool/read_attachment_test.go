package tool

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"parley/internal/lib/secret"
	"parley/internal/pipeline/turn/forgeread"
)

func TestTOOL3AnAttachmentIsAPictureOrTheBeginningOfAText(t *testing.T) {
	const password = "correct-horse-battery-staple-91"
	for content, want := range map[string]string{
		"\x89PNG\r\n\x1a\n":               `"mimeType":"image/png"`,
		"\x1b[31mkey " + password:         `key [secret]\n\u003c/parley-data`,
		strings.Repeat("é line\n", 1<<20): "The attachment is cut here.",
		"PK\x03\x04\x00":                  "neither a picture nor text",
	} {
		var held beginning
		_, _ = io.WriteString(&held, content) // the long one is stopped
		result, err := held.forAgent(secret.NewMasker(password))
		parts, _ := json.Marshal(result.Content)
		got := fmt.Sprint(string(parts), err)
		if !strings.Contains(got, want) || len(got) > 2*forgeread.MaxPiece || len(held.held) > maxPicture {
			t.Errorf("%.20q gives %.200q, of %d bytes", content, got, len(got))
		}
	}
}
