package approval

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"parley/internal/domain/cmdline"
	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/domain/policy"
	"parley/internal/runtime"
)

// builtInDoes describes the runtimes' own tools. The sandbox bounds them, and the gateway asks about each host.
var builtInDoes = map[string]string{
	event.Shell: "Runs a command in the sandbox.",
	event.Edit:  "Changes files in the sandbox.",
	event.Read:  "Reads files in the sandbox.",
	event.Fetch: "Fetches a page from a host that the agent may reach.",
}

// AllowsBuiltIn reports whether one of the runtime's own tools runs unasked.
func (a *Approvals) AllowsBuiltIn(tool string) bool {
	return a.o.Guard.Rule(tool, policy.Allow).Action == policy.Allow
}

// DecideBuiltIn answers the runtime's request to run one of its own tools.
func (a *Approvals) DecideBuiltIn(ctx context.Context, request runtime.PermissionRequest) {
	if request.Tool == event.WebSearch {
		request.Answer(a.decideSearch(ctx, request.Arguments))
		return
	}
	call := Call{
		Tool:        request.Tool,
		Does:        builtInDoes[request.Tool],
		Arguments:   request.Arguments,
		Marks:       map[string]event.Mark{"url": event.Host},
		Usual:       policy.Allow,
		StaysInside: true,
		Lasting:     true,
	}
	if request.Tool == event.Shell {
		call.line = new(lineOf(request.Arguments))
	}
	_, err := a.Clear(ctx, call)
	request.Answer(err)
}

// lineOf reads the shell's arguments. An ACP program may give a command in a form that is not known here.
func lineOf(arguments json.RawMessage) cmdline.Line {
	members := gjson.ParseBytes(arguments).Map()
	for name := range members {
		if !slices.Contains(shellArguments, name) {
			return cmdline.Unknown()
		}
	}
	if members["command"].Type != gjson.String {
		return cmdline.Unknown()
	}
	return cmdline.Parse(members["command"].Str)
}

// shellArguments are the command, and the arguments that have no bearing on what it runs.
var shellArguments = []string{
	"command", "description", "folder", "workdir", "cwd", "timeout", "timeout_ms", "run_in_background", "persistent",
	"dangerouslyDisableSandbox",
}

// QuestionTool is the name under which the policy knows every question, the runtime's own included.
const QuestionTool = "ask"

// Relay puts the runtime's own questions to people, one after another, and answers it.
func (a *Approvals) Relay(ctx context.Context, request runtime.QuestionRequest) {
	request.Answer(a.askAll(ctx, request.Questions))
}

func (a *Approvals) askAll(ctx context.Context, questions []runtime.Question) (answers [][]string, _ error) {
	if err := a.Denial(QuestionTool, policy.Allow); err != nil {
		return nil, err
	}
	for _, q := range questions {
		outcome, err := a.Question(ctx, q, "")
		switch {
		case err != nil:
			return nil, err
		case outcome.Outcome != event.Replied:
			return nil, errors.New("nobody answered")
		case q.Several:
			answers = append(answers, form.Chosen(outcome.Text))
		default:
			answers = append(answers, []string{outcome.Text})
		}
	}
	return answers, nil
}
