package turnspec

import (
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/domain/recipe"
	"parley/internal/gateway/egress"
)

func TestENV3AForkGetsNoSecretsCredentialsOrServices(t *testing.T) {
	a := configured()
	a.Secrets = map[string]string{"TEST_KEY": "hunter2-hunter2"}
	a.Credentials = []egress.Credential{{}}
	a.Recipe.Services = []recipe.Service{{Name: "web", Run: "npm start"}}

	fork := forSubject(a, chat.Work{URL: app, Fork: true}, nil)
	if fork.Secrets != nil || fork.Credentials != nil || fork.Recipe.Services != nil || fork.Recipe.Setup != nil {
		t.Errorf("a fork got %+v", fork)
	}
	own := forSubject(a, chat.Work{URL: app, Ref: "refs/pull/1/head"}, nil)
	if own.Secrets == nil || own.Credentials == nil || own.Recipe.Services == nil {
		t.Errorf("the team's own pull request got %+v", own)
	}
}
