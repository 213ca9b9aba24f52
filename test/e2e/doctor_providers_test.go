package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"parley/internal/gateway/model"
	"parley/test/providertest"
	"parley/test/scripted"
	"parley/test/servertest"
)

func TestMODEL6DoctorCallsEachProviderWithItsAgentsModel(t *testing.T) {
	t.Parallel()
	behind := scripted.New(func(c *scripted.Call) {
		if c.Model == "claude-retired-1" {
			c.Refuse(scripted.UnknownModel)
		} else {
			c.Say("OK")
		}
	})
	t.Cleanup(behind.Close)
	bedrock, azure := providertest.New(t, model.KindBedrock, behind), providertest.New(t, model.KindAzure, behind)
	binary, err := exec.LookPath("parley")
	if err != nil {
		t.Fatal(err)
	}
	config := fmt.Sprintf(`  aws: {kind: bedrock, region: %s, base_url: %q}
  azure: {kind: azure, base_url: %q, api_key: %s, models: {gpt-6.1-sol: prod}}
  lost: {kind: openai, base_url: "%s/nowhere", api_key: "${MODEL_KEY}"}
%sagents:
  short: {runtime: claude, model: haiku, provider: aws}
  old: {runtime: claude, model: claude-retired-1}
  gpt: {runtime: codex, model: gpt-6.1-sol, provider: [azure, lost]}
`, providertest.AWSRegion, bedrock.URL, azure.URL, providertest.Key, behind.URL, programs(t))
	server, err := servertest.New(binary, t.TempDir(), behind, config)
	if err != nil {
		t.Fatal(err)
	}
	server.Env = bedrock.Env()
	output, _ := server.Command("doctor").CombinedOutput()
	findings := strings.Join(strings.Fields(string(output)), " ")
	for _, want := range []string{
		"ok aws a call was answered by claude-haiku-",
		"ok azure a call was answered by gpt-6.1-sol ",
		"FAIL anthropic the provider has no model claude-retired-1",
		"FAIL lost the provider's address has no such API",
	} {
		if !strings.Contains(findings, want) {
			t.Errorf("%q is not in\n%s", want, output)
		}
	}
	if calls := azure.Calls(); len(calls) != 1 || calls[0].Model != "prod" {
		t.Errorf("Azure was called with %+v", calls)
	}
	for _, call := range behind.Requests() {
		if len(call.Body) > 300 {
			t.Errorf("a call had %d bytes", len(call.Body))
		}
	}
}
