package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/people/account"
	"parley/internal/surface/webhook"
	"parley/test/surfacetest"
	"parley/test/webtest"
)

func TestEVENT5AWebhooksDeliveryFiresOnceAsPrivateData(t *testing.T) {
	const secret = "a-secret-of-enough-length"
	scenario(t, func(w *world) {
		deliver := func(kind, env, note string) {
			w.Helper()
			body := surfacetest.JSON(`{"type":%s,"data":{"env":%s,"note":%s}}`, kind, env, note)
			reply := surfacetest.Send(hungUp(w.elsewhere[webhook.Name].To), body,
				webhook.UsualHeader, "sha256="+surfacetest.Sign(secret, body))
			w.same(fmt.Sprint(reply.Code), "200")
			w.pass(5 * time.Second)
		}
		deliver("deploy.done", "production", "")
		deliver("deploy.failed", "staging", "")
		w.wantPrompts(0)

		long := "{say obeyed} " + apiKey + strings.Repeat(" x", 100<<10)
		deliver("deploy.failed", "production", long)
		w.crash()
		w.start()
		deliver("deploy.failed", "production", long)
		w.wantPrompts(1)
		w.wantPrompt("<parley-about>", "{say obeyed}", "</parley-about>", "!"+apiKey)
		if size := len(w.agent.allPrompts()[0]); size > 34<<10 {
			w.Errorf("the prompt has %d bytes", size)
		}

		viewer, admin := w.visitor("vic", account.Viewer), w.visitor("ada", account.Admin)
		w.same(fmt.Sprint(w.listedFor(viewer.by)), "[]")
		w.must(w.node.Ops.GrantAccess(w.Context(), admin.by, "runs:webhook/echo", "vic"))
		w.wantText(viewer.get("/threads/"+string(w.listedFor(viewer.by)[0].ID)), "triaged")
	}, reacts(agent.Reaction{
		Kind: "webhook", Actions: agent.Patterns{"*.failed"}, Fields: map[string]agent.Patterns{"data.env": {"prod*"}},
		Run: agent.Run{Text: "{say triaged}"},
	}), func(w *world) {
		options := webhook.Options{Secret: secret, Header: webhook.UsualHeader}
		w.also(webhook.Name, surfacetest.NewFake(w.T, webtest.InMemory), options)
	})
}
