package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"parley/internal/domain/policy"
	"parley/test/connectortest"
	"parley/test/slacktest"
)

func TestENV2AnEscapedSecretIsMaskedInWhatAToolSends(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask(`{use send user=` + cy + ` text="key:\u0073` + apiKey[1:] + `"}`)
		w.pass(2 * time.Second)
		w.wantText(fmt.Sprint(w.echo.DMs(cy)), "key:[secret]")
	}, withBank(new(connectortest.Bank), "", policy.Rule{Tool: "*", Action: policy.Allow}))
}

func TestENV2ASecretIsMaskedInAnAttachedTextAndStopsAnyOtherFile(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write a}")
		for name, content := range map[string]string{"text": "key: " + apiKey, "binary": "\x00" + apiKey} {
			w.must(os.WriteFile(filepath.Join(w.folder(), "work", name), []byte(content), 0o644))
		}
		w.wantText(w.answer(ana, root, "{use attach path=binary}"), "the file holds a secret")
		w.reply(ana, root, "{use attach path=text}")
		shared := slices.DeleteFunc(w.echo.Posts(root), func(m slacktest.Message) bool { return len(m.Files) == 0 })
		if len(shared) != 1 || string(shared[0].Files[0].Content) != "key: [secret]" {
			w.Errorf("it attached %+v", shared)
		}
	})
}
