package config

import (
	"parley/internal/agent"
	"parley/internal/surface/webhook"
)

var webhookSurface = Surface{
	Name:   webhook.Name,
	read:   readWebhook,
	events: map[string]eventKind{"webhook": {keys: "action match"}},
}

func readWebhook(v value, app *agent.App) {
	o := webhook.Options{Header: webhook.UsualHeader}
	v.fields(keys{
		"secret": into(&o.Secret, value.webhookSecret),
		"header": into(&o.Header, matching(`^[A-Za-z0-9-]+$`, "is not a header's name; write it like X-Signature")),
	})
	v.need("secret")
	app.Setup = o
}

func (v value) webhookSecret() string {
	before := len(v.problems)
	text := secret(`^[!-~]{16,}$`, "give one word of at least 16 characters, such as `openssl rand -hex 24` prints")(v)
	if len(v.problems) == before && !webhook.ValidSecret(text) {
		v.fail("a secret that begins with whsec_ goes on in base64; paste it again")
	}
	return text
}
