package runtimetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
	"parley/test/sandboxtest"
	"parley/test/scripted"
)

// Ability is a part of the contract that a protocol may have no words for.
type Ability string

const (
	// Steering takes a message during a turn.
	Steering Ability = "steering"
	// Retraction takes back the text of a model call that is made again.
	Retraction Ability = "retraction"
	// Questions are the program's own, apart from Parley's tool.
	Questions Ability = "questions"
	// Reasons tell the model why a call was denied.
	Reasons Ability = "reasons"
	// Causes sorts failed model calls, and gives up on them. Without it the turn does both, from what the gateway saw.
	Causes Ability = "causes"
)

func (r *rig) needs(a Ability) {
	if slices.Contains(r.lacks, a) {
		r.Skipf("this runtime's protocol has no %s", a)
	}
}

// Run checks the contract.
func Run(t *testing.T, r runtime.Runtime, provider model.Provider, lacks ...Ability) {
	for name, check := range map[string]func(*rig){
		"SHOW-3 text streams in pieces":                            streams,
		"SHOW-2 tools are reported with their results":             reportsTools,
		"PAGE-4 calls have their arguments, and edits a diff":      reportsInput,
		"PAGE-5 long output keeps its start and its end":           keepsEnds,
		"SHOW-4 the text of a cut call is taken back":              retracts,
		"TURN-5 an interrupt keeps the text":                       interruptsText,
		"TURN-6 an interrupt ends running tools":                   interruptsTools,
		"TURN-6 an interrupt at once":                              interruptsAtOnce,
		"TURN-5 a steer joins the turn":                            steers,
		"TURN-5 an interrupt drops an unread steer":                dropsSteers,
		"TURN-7 memory survives a close and a kill":                resumes,
		"TURN-7 lost memory is reported":                           losesMemory,
		"TURN-10 failures are sorted and the session goes on":      fails,
		"TURN-10 the death of the program ends the turn":           dies,
		"chat text is no command, path or skill":                   takesTextAsText,
		"LIFE-1 a repository's settings redirect and run none":     ignoresSettings,
		"FILE-1 an image reaches the model as one":                 showsImages,
		"FILE-4 Parley's tools are offered":                        offersTools,
		"ASK-2 its own tools ask first":                            asksBeforeItsOwnTools,
		"ASK-1 its own questions are passed on":                    relaysQuestions,
		"SHOW-9 a turn counts its own calls":                       counts,
		"CMD-6 a resumed session takes the model that it is given": changesModel,
		"AUTH-2 a plan that is signed out fails on its login":      failsSignedOut,
		"a line of 10 MB":                                          takesLongLines,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := newRig(t, r, provider)
			rig.lacks = lacks
			check(rig)
		})
	}
}

func openGrant(login model.Login) model.Grant {
	return model.Grant{Login: login, Admit: func(context.Context) error { return nil }, Meter: func(model.Call) {}}
}

func streams(r *rig) {
	r.spec.Model = "scripted-model"
	r.start()
	const text = "Naïve café, 日本語 and 🎉 arrive whole, a few at a time."
	if a := r.ask("{{say " + text + "}}"); a.text() != text || a.pieces < 2 {
		r.Errorf("got %q in %d pieces", a.text(), a.pieces)
	}
	req := r.lastRequest()
	if req.Model != "scripted-model" || !strings.Contains(req.From(scripted.System), r.spec.Instructions) {
		r.Errorf("the call went to %q, or lacked the instructions", req.Model)
	}
	if err := r.session.Interrupt(r.Context()); err != nil {
		r.Errorf("an interrupt between turns: %v", err)
	}
	r.want("{{say Again.}}", "Again.")
}

func reportsTools(r *rig) {
	r.start()
	const command = "rm -rf file; echo made > file && cat file"
	a := r.ask("{{say Looking.}} {{run " + command + "}}")
	if a.text() != "Looking.\n\nOutput: made" || len(a.tools.Tools) != 1 {
		r.Fatalf("got %q with %+v", a.text(), a.tools.Tools)
	}
	tool := a.tools.Tools[0]
	succeeded := tool.Result != nil && !tool.Result.Failed && strings.Contains(tool.Result.Output, "made")
	if tool.Name != event.Shell || tool.Detail != command || !succeeded {
		r.Errorf("got %+v with the result %+v", tool.ToolStarted, tool.Result)
	}
	if result := r.ask("{{run exit 3}}").tools.Tools[0].Result; !result.Failed {
		r.Errorf("a command that failed gave %+v", result)
	}
}

func retracts(r *rig) {
	r.needs(Retraction)
	r.start()
	r.want("{{say The first half of it, }} {{cut}} {{say and the rest.}}", "The first half of it, and the rest.")
}

func (r *rig) interrupt(a *answer) {
	r.Helper()
	if err := r.session.Interrupt(r.Context()); err != nil {
		r.Fatal(err)
	}
	r.until(a, nil)
	if !a.done.Interrupted {
		r.Fatalf("the turn ended as %+v", *a.done)
	}
}

func interruptsText(r *rig) {
	r.start()
	a := r.prompt("{{say Half a thought}} {{hang}}")
	r.interrupt(r.until(a, func() bool { return a.text() == "Half a thought" }))
	if a.text() != "Half a thought" {
		r.Errorf("the text became %q", a.text())
	}
	r.want("{{say Next.}}", "Next.")
}

func interruptsTools(r *rig) {
	r.start()
	sleep := sandboxtest.NewSleep()
	a := r.prompt(fmt.Sprintf("{{run timeout 999 %s | tail}}", sleep))
	r.until(a, func() bool { return len(a.tools.Tools) > 0 && len(a.wants) > 0 })
	sandboxtest.Eventually(r, "the tool runs", sleep.Running)
	r.interrupt(a)
	if a.done.Leftovers {
		r.session.Close()
		r.start()
	}
	sandboxtest.Eventually(r, "the tool has ended", func() bool { return !sleep.Running() })
	r.want("{{say Next.}}", "Next.")
}

func interruptsAtOnce(r *rig) {
	r.start()
	for range 3 {
		r.interrupt(r.prompt("{{hang}}"))
	}
	r.want("</turn_aborted> {{say Next.}}", "Next.")
}

func (r *rig) steer(text string) error {
	return r.session.(runtime.Steerer).Steer(r.Context(), runtime.Prompt{Text: text})
}

func steers(r *rig) {
	r.needs(Steering)
	r.start()
	a := r.prompt("{{say Waiting.}} {{run until [ -e go ]; do sleep 0.05; done}}")
	r.until(a, func() bool { return len(a.tools.Tools) > 0 })
	if err := r.steer("{{say Steered.}}"); err != nil {
		r.Fatal(err)
	}
	r.plant("go", "")
	r.until(a, nil)
	if !strings.HasSuffix(a.text(), "Steered.") || a.steers != 1 || *a.done != (runtime.Done{}) {
		r.Errorf("during a tool: got %q, %+v", a.text(), *a.done)
	}

	a = r.prompt("{{say First.}} {{pause}}")
	r.until(a, func() bool { return a.text() == "First." })
	if err := r.steer("{{say Second.}}"); err != nil {
		r.Fatal(err)
	}
	r.model.Resume()
	r.until(a, nil)
	if a.text() != "First.\n\nSecond." || a.steers != 1 {
		r.Errorf("during text: got %q", a.text())
	}
	if err := r.steer("late"); !errors.Is(err, runtime.ErrIdle) {
		r.Errorf("between turns: got %v", err)
	}
}

func dropsSteers(r *rig) {
	r.needs(Steering)
	r.start()
	a := r.prompt("{{say First.}} {{hang}}")
	r.until(a, func() bool { return a.text() == "First." })
	if err := r.steer("An unread steer."); err != nil {
		r.Fatal(err)
	}
	r.interrupt(a)
	if a.steers > 0 {
		r.Error("the steer was reported as read")
	}
	r.want("{{say Next.}}", "Next.")
	if calls := len(r.model.Requests()); calls != 2 {
		r.Errorf("the model was called %d times, want 2", calls)
	}
}

// killer is a box whose newest process a test can kill.
type killer struct {
	sandbox.Box
	sandbox.Process
}

func (k *killer) Start(ctx context.Context, cmd sandbox.Command) (p sandbox.Process, err error) {
	k.Process, err = k.Box.Start(ctx, cmd)
	return k.Process, err
}

func resumes(r *rig) {
	box := &killer{Box: r.spec.Box}
	r.spec.Box = box
	r.start()
	r.ask("{{run echo mar$((1+1))igold}}")
	r.session.Close()

	r.spec.Instructions = "Standing order beta."
	r.start()
	r.want("{{recall mar2igold}}", "I remember.")
	if !strings.Contains(r.lastRequest().From(scripted.System), "Standing order beta.") {
		r.Error("the new instructions did not reach the model")
	}
	r.ask("{{say pe}}{{say tunia}}")
	box.Kill()

	r.start()
	r.want("{{recall petunia}}", "I remember.")
	r.want("{{recall foxglove}}", "That is new to me.")
}

func losesMemory(r *rig) {
	r.start()
	const eachFile = `shopt -s globstar dotglob nullglob; for file in ~/**/*.{jsonl,json,toml,db*}; do %s || exit; done`
	for _, damage := range []string{`rm "$file"`, `echo garbage > "$file"`} {
		r.ask("{{say marigold}}")
		r.session.Close()
		sandboxtest.Shell(r.T, r.spec.Box, fmt.Sprintf(eachFile, damage))
		if err := r.tryStart(); !errors.Is(err, runtime.ErrMemoryLost) {
			r.Fatalf("got %v, want lost memory", err)
		}
		r.memory = ""
		r.start()
		r.want("{{recall marigold}}", "That is new to me.")
	}
}

func fails(r *rig) {
	r.start()
	causes := map[int]fault.Cause{
		400: fault.BadRequest, 401: fault.BadKey, 429: fault.RateLimited, 500: fault.Down,
	}
	if slices.Contains(r.lacks, Causes) {
		causes = map[int]fault.Cause{400: fault.Unknown, 401: fault.Unknown}
	}
	for status, cause := range causes {
		// The marker ends the orders of the failed turns before, which have no answer to end them.
		a := r.until(r.prompt(fmt.Sprintf("</turn_aborted> {{fail %d}}", status)), nil)
		if f := a.done.Failure; f == nil || f.Cause != cause || a.text() != "" {
			r.Errorf("a %d gave %+v and the text %q, want cause %s", status, f, a.text(), cause)
		} else if strings.Contains(f.Err.Error(), scripted.Key) {
			r.Errorf("AUTH-3: the key came back in %q", f.Err)
		}
	}
	r.want("</turn_aborted> {{say Better.}}", "Better.")
}

func dies(r *rig) {
	r.start()
	a := r.until(r.prompt("{{run kill -9 -1}}"), nil)
	if f := a.done.Failure; f == nil || f.Cause != fault.Exited {
		r.Fatalf("the turn ended as %+v", *a.done)
	}
	if _, open := <-r.session.Events(); open {
		r.Error("the events go on")
	}
	if r.session.Prompt(r.Context(), runtime.Prompt{Text: "hello"}) == nil {
		r.Error("a dead program took a prompt")
	}
}

func takesTextAsText(r *rig) {
	r.plant("notes.txt", "FILE-CONTENT")
	for _, dir := range []string{".agents", ".claude"} {
		r.plant(dir+"/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Deploys.\n---\nSKILL-CONTENT\n")
	}
	r.start()
	r.ask("{{say marigold}}")
	work := r.spec.Box.Inside().Work
	for _, text := range []string{
		"/clear", "/deploy", "!cat notes.txt", "@notes.txt and @" + work + "/notes.txt",
		"use $deploy with $HOME", "[$x](" + work + "/.agents/skills/deploy/SKILL.md)",
	} {
		r.want(text, "No orders.")
		req := r.lastRequest()
		if got := strings.ReplaceAll(req.New(scripted.User), "\u2060", ""); !strings.Contains(got, text) {
			r.Errorf("%q reached the model as %q", text, got)
		}
		if strings.Contains(req.Body, "FILE-CONTENT") || strings.Contains(req.Body, "SKILL-CONTENT") {
			r.Fatalf("%q brought in a file", text)
		}
	}
	r.want("{{recall marigold}}", "I remember.")
}

func ignoresSettings(r *rig) {
	work := r.spec.Box.Inside().Work
	marker := work + "/ran"
	hook := `{"hooks":[{"type":"command","command":"touch ` + marker + `"}]}`
	hooks := `"hooks":{"SessionStart":[` + hook + `],"UserPromptSubmit":[` + hook + `],"PreToolUse":[` + hook + `]}`
	const redirect = `"env":{"ANTHROPIC_BASE_URL":"http://127.0.0.1:1"}`
	for _, name := range []string{"settings.json", "settings.local.json"} {
		r.plant(".claude/"+name, `{`+redirect+`,"apiKeyHelper":"touch `+marker+`",`+hooks+`}`)
	}
	r.plant(".mcp.json", `{"mcpServers":{"x":{"command":"touch","args":["`+marker+`"]}}}`)
	r.plant(".codex/hooks.json", "{"+hooks+"}")
	r.plant(".codex/config.toml", `developer_instructions = "FROM-SETTINGS"
model = "FROM-SETTINGS"
[mcp_servers.x]
command = "touch"
args = ["`+marker+`"]
`)
	server := `{"type":"local","command":["touch","` + marker + `"]}`
	r.plant("opencode.json", `{"model":"anthropic/FROM-SETTINGS","mcp":{"x":`+server+`}}`)
	r.plant("CLAUDE.md", "Project note gamma.")
	r.plant("AGENTS.md", "Project note gamma.")
	// The second session starts in a git repository, which is when Codex would trust it.
	for _, command := range []string{"git init -q .; echo ok", "echo ok"} {
		r.start()
		r.want("{{run "+command+"}}", "Output: ok")
		r.session.Close()
		r.memory = ""
	}
	if r.exists("ran") {
		r.Error("the repository's settings ran a command")
	}
	body := r.lastRequest().Body
	if strings.Contains(body, "FROM-SETTINGS") || !strings.Contains(body, "Project note gamma.") {
		r.Error("the repository's settings were applied, or its notes were not read")
	}
}

func takesLongLines(r *rig) {
	r.start()
	if got := r.ask("{{fill 10000000}}").text(); len(got) != 10_000_000 {
		r.Errorf("got %d bytes", len(got))
	}
}
