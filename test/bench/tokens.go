package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/internal/runtime/pinned"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/bwrap"
	"parley/test/runtimetest"
	"parley/test/scripted"
	"parley/test/slacktest"
)

// bytesPerToken is an estimate on the safe side, since Anthropic's tokenizer is not public. English takes about 4.
const bytesPerToken = 3.5

// addedTokens compares a thread's first model call with that of the same program, run directly in the same repository.
func addedTokens(binary, dir string) error {
	const commit = `git init -q -b main repo; cd repo; echo "$1" > AGENTS.md; git add -A; git commit -qm notes`
	if _, err := shell(context.Background(), dir, commit, teamNotes); err != nil {
		return err
	}
	for release, provider := range map[*pinned.Release]model.Provider{
		&claude.Release: model.Anthropic, &codex.Release: model.OpenAI,
	} {
		program, ok := release.Find(filepath.Join(filepath.Dir(binary), "runtimes"))
		if !ok {
			return errors.New("run `make runtimes` first")
		}
		s := setUp{runtime: release.Name, program: program, agent: fmt.Sprintf("spare_for: 0s, repos: [%q]", dir+"/repo")}
		err := with(binary, filepath.Join(dir, release.Name), s, func(b bench) error {
			terminal := runtimetest.Terminal{Program: program, Provider: provider}
			return b.compareTokens(release.Name, terminal, filepath.Join(dir, release.Name+"-direct"))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

const teamNotes = "Run the tests before each commit."

func (b bench) compareTokens(name string, terminal runtimetest.Terminal, dir string) error {
	b.send(&slacktest.Message{})
	began := time.Now()
	for !strings.Contains(b.server.Log(), "turn ended") {
		time.Sleep(50 * time.Millisecond)
		if time.Since(began) > time.Minute {
			return fmt.Errorf("no answer came: %.4000s", b.server.Log())
		}
	}
	if err := b.runDirectly(terminal, dir); err != nil {
		return err
	}
	calls := b.model.Requests()
	inThread, direct := calls[0], calls[len(calls)-1]
	if !strings.Contains(inThread.Body, teamNotes) || !strings.Contains(direct.Body, teamNotes) {
		return errors.New("a call lacks the repository's notes")
	}
	fmt.Printf("%-34s %+.0f tokens: %.0f against %.0f. Parley's own text and tools are %.0f.\n", "Tokens added, "+name,
		tokens(inThread)-tokens(direct), tokens(inThread), tokens(direct), ownTokens(inThread))
	return nil
}

func (b bench) runDirectly(terminal runtimetest.Terminal, dir string) error {
	ctx := context.Background()
	boxes, err := bwrap.New()
	if err != nil {
		return err
	}
	box, err := boxes.Open(ctx, sandbox.Spec{Dir: dir, Gateway: b.model.Config.Handler})
	if err != nil {
		return err
	}
	defer box.Close()
	if err := box.WriteFile(ctx, sandbox.Work, "AGENTS.md", []byte(teamNotes)); err != nil {
		return err
	}
	spec := runtime.Spec{Box: box, ModelURL: box.GatewayURL(), Token: scripted.Key}
	if terminal.Provider == model.OpenAI {
		spec.ModelURL += "/v1"
	}
	return terminal.Run(ctx, spec, ".", "hello")
}

// tokens estimates all that the model reads of a call.
func tokens(call scripted.Request) float64 {
	size := 0
	for _, tool := range toolsOf(call) {
		size += len(tool.Raw)
	}
	for _, m := range call.Messages {
		size += len(m.Text)
	}
	return float64(size) / bytesPerToken
}

// toolsOf gives the tools that the model reads in full. Codex lists them in its input.
func toolsOf(call scripted.Request) (loaded []gjson.Result) {
	for _, tool := range gjson.Get(call.Body, "[tools,input.#.tools]|@flatten:{\"deep\":true}").Array() {
		if !tool.Get("defer_loading").Bool() {
			loaded = append(loaded, tool)
		}
	}
	return loaded
}

// ownText matches from the start of Parley's instructions, or of its prompt, to the end of that block.
var ownText = regexp.MustCompile(`(?s)(You are echo, an agent|^<parley-).*`)

// ownTokens counts Parley's share alone, with no credit for what it takes out of the program's own prompt.
func ownTokens(call scripted.Request) float64 {
	size := 0
	for _, tool := range toolsOf(call) {
		if strings.HasPrefix(tool.Get("name").Str, "mcp__parley") {
			size += len(tool.Raw)
		}
	}
	for _, m := range call.Messages {
		size += len(ownText.FindString(m.Text))
	}
	return float64(size) / bytesPerToken
}
