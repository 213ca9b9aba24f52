package journal

import (
	"strings"
	"testing"

	"parley/internal/domain/event"
	"parley/internal/lib/secret"
	"parley/internal/runtime"
)

func TestPAGE4ASecretOfSeveralLinesIsMaskedInAnEditAndInNumberedOutput(t *testing.T) {
	const middle = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
	const key = "-----BEGIN KEY-----\n" + middle + "\n-----END KEY-----"
	j := New(nil, nil, "", secret.NewMasker(key))
	edit := j.keptEdits([]event.FileEdit{runtime.Replacement("key.pem", "", key)})[0].Diff
	output := j.ToolOutput("1\t" + strings.ReplaceAll(key, "\n", "\n2\t"))
	for _, kept := range []string{edit, output} {
		if strings.Contains(kept, middle) || !strings.Contains(kept, secret.Mark) {
			t.Errorf("the log keeps %q", kept)
		}
	}
}
