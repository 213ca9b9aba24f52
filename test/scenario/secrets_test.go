package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/policy"
	"parley/internal/gateway/egress"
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

const (
	testKey         = "TEST_KEY=Zq81xLm4Zq81"
	withoutSecrets  = "without its secrets and credentials"
	registryRefused = "The sandbox refused npm.example"
)

func withSecretAndCredential(w *world) {
	w.settings.Secrets = map[string]string{"TEST_KEY": "Zq81xLm4Zq81"}
	w.settings.Credentials = []egress.Credential{{Host: "npm.example"}}
}

// gaveSecret reports whether a sandbox has got the secret since the last call.
func (w *world) gaveSecret() (gave bool) {
	w.agent.with(func() {
		gave = slices.Contains(w.agent.variables, testKey)
		w.agent.variables = nil
	})
	return gave
}

func TestENV9AThreadLosesItsSecretsAndCredentialsOnceOutsidersCanReadIt(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{fetch npm.example}{say one}")
		w.same(fmt.Sprint(w.gaveSecret()), "true")
		w.wantAbsent(w.everShown(root), withoutSecrets, registryRefused)

		w.Share(general)
		w.pass(6 * time.Minute)
		w.reply(ana, root, "{fetch npm.example}{say two}")
		w.same(fmt.Sprint(w.gaveSecret()), "false")
		w.wantText(w.everShown(root), withoutSecrets, registryRefused)
		w.wantAbsent(w.everShown(root), "TEST_KEY")
		w.wantAbsent(w.answer(ana, root, "{say three}"), withoutSecrets)
	}, withSecretAndCredential)
}

func TestENV9ABuildForOutsidersHasNoSecretsUnlessTheOwnerSaysSo(t *testing.T) {
	for _, optedIn := range []bool{false, true} {
		t.Run(fmt.Sprint(optedIn), func(t *testing.T) {
			scenario(t, func(w *world) {
				w.github.Public = true
				w.pass(time.Minute)
				// The team's own base has been built by now.
				w.gaveSecret()
				root := w.ask("{say one}")
				w.pass(time.Minute)
				w.same(fmt.Sprint(w.gaveSecret()), fmt.Sprint(optedIn))
				w.same(fmt.Sprint(strings.Contains(w.everShown(root), withoutSecrets)), fmt.Sprint(!optedIn))
			}, onGitHub, withTwoRepositories, sharedGeneral, withSecretAndCredential, func(w *world) {
				w.settings.NoPrebuild = false
				w.settings.SecretsWithOutsiders = optedIn
			})
		})
	}
}
