// Package tool runs the tools that Parley offers an agent: its own, each in a file named after it, and those of MCP
// servers.
//
// To add a tool of Parley's own, copy send.go and add the new tool to `own` below. Its name is then known to the
// policy, and unless it declares StaysInside, a held turn asks the speaker's consent for it and a fork's pull request
// lacks it.
package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"parley/internal/domain/form"
	"parley/internal/domain/policy"
	"parley/internal/gateway/tools"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/pipeline/turnspec"
)

// own is the registry of Parley's own tools, in the order in which they are offered.
var own = []ownTool{
	attach, askPeople, send, readChannel, checkout, startChildren,
	readPullRequest, readIssue, searchIssues,
	openPullRequest, updatePullRequest, comment, reviewPullRequest, approvePullRequest, mergePullRequest,
	setSchedule, lookAgain,
	post, deliveries,
	remember,
}

// Names lists Parley's own tools.
func Names() (names []string) {
	for _, t := range own {
		names = append(names, t.Name)
	}
	return names
}

// Outward lists those of Parley's own tools that can carry something out of a turn.
func Outward() (names []string) {
	for _, t := range own {
		if !t.StaysInside {
			names = append(names, t.Name)
		}
	}
	return names
}

// definition describes one of Parley's own tools.
type definition struct {
	Name, Description string
	// Schema is the JSON Schema of its arguments.
	Schema string
	// Usual is what becomes of a call when no rule speaks of it.
	Usual policy.Action
	// StaysInside is true only if the tool carries nothing to anyone outside the turn's audience. Such a tool gets no
	// pass.
	StaysInside bool
	// AsksPeople is true if the call is itself a question, so that the policy can deny it but never asks about it.
	AsksPeople bool
	// Offered, unless it is nil, says whether a turn gets the tool.
	Offered func(turnspec.Spec, *turnspec.Guard) bool
	// Examine, unless it is nil, fits a call to what it would touch before the policy sees it. It may change what is
	// usual for the call, and the arguments that people are shown and that then run.
	Examine func(context.Context, Env, *approval.Call) error
}

// hasNextTurn is the Offered of a tool whose effect is a later turn.
func hasNextTurn(spec turnspec.Spec, _ *turnspec.Guard) bool {
	return !followup.EndsWithAnswer(spec.Conversation, spec.Agent)
}

// call is one call of such a tool, which has been cleared.
type call struct {
	Env
	// Pass is what the turn's audience wants to see before anything leaves.
	Pass audience.Pass
}

// ownTool is a definition with its code. The text of run's result, and of its error, goes to the agent.
type ownTool struct {
	definition
	run func(ctx context.Context, c call, arguments json.RawMessage) (tools.Result, error)
}

// define joins a definition and a function that takes the tool's own type of arguments, with secrets masked.
func define[Arguments any](d definition, run func(context.Context, call, Arguments) (string, error)) ownTool {
	return defineWithFiles(d, func(ctx context.Context, c call, arguments Arguments) (tools.Result, error) {
		said, err := run(ctx, c, arguments)
		return tools.Text(said), err
	})
}

// defineWithFiles is define for a tool whose result may be more than text.
func defineWithFiles[Arguments any](
	d definition, run func(context.Context, call, Arguments) (tools.Result, error),
) ownTool {
	return ownTool{definition: d, run: func(ctx context.Context, c call, text json.RawMessage) (tools.Result, error) {
		var arguments Arguments
		if err := json.Unmarshal([]byte(c.Masker.MaskJSON(text)), &arguments); err != nil {
			return tools.Result{}, err
		}
		return run(ctx, c, arguments)
	}}
}

func (d definition) forAgent() tools.Tool {
	return tools.Tool{Name: d.Name, Description: d.Description, Schema: json.RawMessage(d.Schema)}
}

// checkNames takes only the schema's own names, since Go would also read them in another letter case.
func checkNames(tool string, schema *form.Schema, arguments json.RawMessage) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(arguments, &members); err != nil {
		return err
	}
	for name := range members {
		if !slices.Contains(schema.Root().Names(), name) {
			return fmt.Errorf("%s takes no %.40q", tool, name)
		}
	}
	return nil
}
