package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/internal/runtime/pinned"
	"parley/test/connectortest"
	"parley/test/scripted"
	"parley/test/servertest"
	"parley/test/slacktest"
	"parley/test/webtest"
)

// toolSizes measures a conversation's first model call by the number of MCP tools, on both real programs.
func toolSizes(binary, dir string) error {
	for _, release := range []pinned.Release{claude.Release, codex.Release} {
		for _, n := range []int{0, 5, 200} {
			size, err := firstCallSize(binary, filepath.Join(dir, fmt.Sprint(release.Name, n)), release, n)
			if err != nil {
				return err
			}
			fmt.Printf("%-34s %.1f KB\n", fmt.Sprintf("%s, first call, %d MCP tools", release.Name, n), float64(size)/1000)
		}
	}
	return nil
}

func firstCallSize(binary, dir string, release pinned.Release, tools int) (int, error) {
	program, ok := release.Find(filepath.Join(filepath.Dir(binary), "runtimes"))
	if !ok {
		return 0, errors.New("run `make runtimes` first")
	}
	office := webtest.Serve(connectortest.Reports(tools))
	defer office.Close()
	slack := slacktest.New()
	defer slack.Close()
	model := scripted.New(scripted.Obey)
	defer model.Close()
	app := slack.Install("echo")
	const format = `runtimes: {%s: {path: %q}}
mcp: {office: {url: %q}}
agents: {echo: {runtime: %[1]s, mcp: [office], spare_for: 0s, slack: {api_url: %[4]q, bot_token: %s, app_token: %s}}}`
	config := fmt.Sprintf(format, release.Name, program, office.URL, slack.APIURL, app.BotToken, app.AppToken)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return 0, err
	}
	server, err := servertest.New(binary, dir, model, config)
	if err != nil {
		return 0, err
	}
	if err := server.Start(); err != nil {
		return 0, err
	}
	time.Sleep(time.Second)
	slack.Say(slacktest.Ana, slacktest.General, app.Mention()+" hello")
	for deadline := time.Now().Add(time.Minute); len(model.Requests()) == 0 && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	if err := server.Stop(); err != nil {
		return 0, err
	}
	if len(model.Requests()) == 0 {
		return 0, fmt.Errorf("no model call came: %.4000s", server.Log())
	}
	return len(model.Requests()[0].Body), nil
}
