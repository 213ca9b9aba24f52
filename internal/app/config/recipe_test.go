package config_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"parley/internal/app/config"
	"parley/internal/domain/recipe"
	masking "parley/internal/lib/secret"
)

// loadAgent reads a file whose one agent has these keys, from line 4 on.
func loadAgent(t *testing.T, runtime, keys string) (*config.Config, error) {
	text := "agents:\n  echo:\n    runtime: " + runtime + "\n    " + strings.ReplaceAll(keys, "\n", "\n    ")
	return config.Load(save(t, t.TempDir()+"/parley.yaml", text), getenv)
}

const wholeRecipe = `image: registry.example.com/dev:1
packages: [postgresql, g++ libc6:i386, "git=1:2.39.5-0+deb12u2"]
setup: [npm ci, "echo ${BOT}"]
env: {CI: true, PORT: 0800, EMPTY: "", PGDATA: ~/db, PATH: "$PWD/bin:~/bin:$PATH"}
services:
  db: {run: postgres, ready: pg_isready}
  web: {run: [cd web, npm start], timeout: 2 min}
`

func wholeRecipeIn(dir, pwd string) recipe.Recipe {
	return recipe.Recipe{
		Image:    "registry.example.com/dev:1",
		Packages: []string{"postgresql", "g++", "libc6:i386", "git=1:2.39.5-0+deb12u2"},
		Setup:    []recipe.Script{{Dir: dir, Text: "npm ci\necho ${BOT}"}},
		Env: map[string]string{
			"CI": "true", "PORT": "0800", "EMPTY": "", "PGDATA": "${HOME}/db", "PATH": pwd + "/bin:${HOME}/bin:$PATH",
		},
		Services: []recipe.Service{
			{Name: "db", Dir: dir, Run: "postgres", Ready: "pg_isready", Timeout: time.Minute},
			{Name: "web", Dir: dir, Run: "cd web\nnpm start", Timeout: 2 * time.Minute},
		},
	}
}

func TestENV1AnAgentHasARecipeAndSecrets(t *testing.T) {
	c, err := loadAgent(t, "claude", wholeRecipe+"prebuild: false\nsecrets: {KEY: \"${BOT}\"}")
	if err != nil {
		t.Fatal(err)
	}
	a := c.Agents[0]
	want := wholeRecipeIn(".", "${PWD}")
	if !reflect.DeepEqual(a.Recipe, want) || !a.NoPrebuild || a.Secrets["KEY"] != variables["BOT"] {
		t.Errorf("got %+v", a)
	}
}

func TestENV1AWrongRecipeIsRefusedWithItsLineAndFix(t *testing.T) {
	for keys, want := range map[string]string{
		"image: not an image":                         "is not an image's name",
		"packages: [-oAPT::Update::Pre-Invoke::=id]":  "is not a package's name",
		"packages: curl --allow-unauthenticated":      "is not a package's name",
		"packages: [bash-]":                           "is not a package's name",
		"packages: [bash=1-]":                         "is not a package's name",
		"packages: [./evil.deb]":                      "is not a package's name",
		`packages: ["lib*"]`:                          "is not a package's name",
		"env: {1A: x}":                                "cannot name a variable",
		"env: {A: }":                                  `or "" for an empty one`,
		"env: [A=1]":                                  `write "key: value" lines`,
		`env: {A: "a\0b"}`:                            "holds a NUL character",
		`env: {A: "${BOT}"}`:                          "move this to `secrets`",
		"env: {PATH: /opt/bin}":                       `add to them like "$HOME/bin:$PATH"`,
		"secrets: {A: abc}":                           "too short or too common to be masked",
		"secrets: {A: postgres}":                      "too short or too common to be masked",
		"secrets: {A: }":                              "it has no value",
		`secrets: {A: "${UNSET}"}`:                    "UNSET is not set",
		"secrets: {A: hunter2-hunter2}\nenv: {A: b}":  "under `env` or under `secrets`",
		"services: {../db: {run: x}}":                 "cannot name a service",
		"services: {db: {ready: x}}":                  "nothing to run",
		"services: {db: }":                            "nothing to run",
		"services: {db: {run: x, timeout: 2h}}":       "from 1s to 10m",
		"services: {db: {run: x, redy: pg_isready }}": `did you mean "ready"`,
	} {
		_, err := loadAgent(t, "claude", keys)
		if err == nil || !strings.Contains(err.Error(), "parley.yaml:4: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", keys, err)
		}
	}
}

func TestENV1WhatParleyOrTheRuntimeDependsOnCannotBeSet(t *testing.T) {
	const never, always = "", "claude codex opencode"
	for name, allowedWith := range map[string]string{
		"HOME": never, "TMPDIR": never, "https_proxy": never, "NO_PROXY": never, "SSL_CERT_FILE": never,
		"GIT_CONFIG_COUNT": never, "GIT_DIR": never, "PARLEY_TOOLS_TOKEN": never, "CLAUDE_CODE_USE_BEDROCK": never,
		"CODEX_HOME": never, "LD_PRELOAD": never,
		"ANTHROPIC_API_KEY": "codex", "ANTHROPIC_BASE_URL": "codex", "OPENAI_BASE_URL": "claude opencode",
		"OPENAI_API_KEY": always, "NODE_OPTIONS": always, "GIT_SHA": always, "HOMEPAGE": always, "LANG": always,
	} {
		for runtime := range strings.FieldsSeq(always) {
			for _, key := range []string{"env", "secrets"} {
				_, err := loadAgent(t, runtime, key+": {"+name+": hunter2-hunter2}")
				refused := err != nil && strings.Contains(err.Error(), "cannot be set here, since")
				if allowed := strings.Contains(allowedWith, runtime); allowed && err != nil || !allowed && !refused {
					t.Errorf("%s in %s of %s: got %v", name, key, runtime, err)
				}
			}
		}
	}
}

func TestENV1AnImageOrPackagesNeedBubblewrap(t *testing.T) {
	for _, sandbox := range []string{"landlock", "none"} {
		text := "agents:\n  echo:\n    runtime: claude\n    image: node:22\n    packages: [git]\nsandbox: " + sandbox
		_, err := config.Load(save(t, t.TempDir()+"/parley.yaml", text), getenv)
		for _, want := range []string{":4: agents.echo.image", ":5: agents.echo.packages", "use `sandbox: bubblewrap`"} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %s", sandbox, err, want)
			}
		}
	}
}

func TestENV2ASecretIsMaskedAlsoWhenAProgramPrintsAPartOfIt(t *testing.T) {
	dir := t.TempDir()
	pem := save(t, dir+"/key.pem", "-----BEGIN KEY-----\r\nAAAAline1BBBB\r\nCCCCline2DDDD\r\n-----END KEY-----\r\n")
	account := save(t, dir+"/account.json", `{"type":"service_account","private_key":"EEEEline3FFFF\nGGGGline4HHHH\n"}`)
	c, err := loadAgent(t, "claude", "secrets:\n  PEM: {file: "+pem+"}\n  ACCOUNT: {file: "+account+"}\n"+
		"  URL: postgres://app:s3cr3t%21word@db/app")
	if err != nil {
		t.Fatal(err)
	}
	masker := masking.NewMasker(c.Secrets()...)
	for text, want := range map[string]string{
		c.Agents[0].Secrets["PEM"]:            "[secret]",
		"AAAAline1BBBB CCCCline2DDDD":         "[secret] [secret]",
		`"AAAAline1BBBB\nCCCCline2DDDD"`:      `"[secret]\n[secret]"`,
		"GGGGline4HHHH of a service_account":  "[secret] of a service_account",
		"the password s3cr3t!word was denied": "the password [secret] was denied",
		"-----BEGIN KEY-----":                 "-----BEGIN KEY-----",
	} {
		if got := masker.Mask(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}
