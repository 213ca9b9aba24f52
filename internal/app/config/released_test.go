package config_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"parley/internal/app/config"
)

func releasedVariable(name string) string {
	switch {
	case name == "HOME":
		return "/home/someone"
	case name == "DATABASE_URL":
		return "postgres://db.example.com/parley"
	case name == "PARLEY_KEY":
		return strings.Repeat("A", 43) + "="
	case name == "ECHO_BOT_TOKEN":
		return "xoxb-example"
	case name == "ECHO_APP_TOKEN":
		return "xapp-example"
	case strings.HasSuffix(name, "_TOKEN"), strings.HasSuffix(name, "_SECRET"), name == "S3_ACCESS_KEY":
		return "an-example-of-a-secret"
	}
	return ""
}

func TestTheReleasedVersionsExamplesStillLoad(t *testing.T) {
	examples, err := txtar.ParseFile("testdata/released.txtar")
	if err != nil || len(examples.Files) == 0 {
		t.Fatal("there are no examples:", err)
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	save(t, dir+"/echo.pem", string(pem.EncodeToMemory(block)))
	save(t, dir+"/anthropic.key", "sk-example")
	save(t, dir+"/s3.key", "an-example-of-a-secret")
	// The examples of triggers leave out the agent that other pages have shown.
	const agent = `  echo:
    runtime: claude
    slack: {bot_token: xoxb-example, app_token: xapp-example}
    github: {app_id: "1", private_key: {file: echo.pem}, webhook_secret: an-example-of-a-secret}
`
	for _, example := range examples.Files {
		// This program must exist.
		text := strings.NewReplacer("/opt/helper/bin/helper", "/bin/sh", "/opt/helper", "/bin").Replace(string(example.Data))
		if strings.HasPrefix(example.Name, "triggers.md") {
			text = strings.Replace(text, "  echo:\n", agent, 1)
		}
		if _, err := config.Load(save(t, dir+"/parley.yaml", text), releasedVariable); err != nil {
			t.Errorf("%s: %v", example.Name, err)
		}
	}
}
