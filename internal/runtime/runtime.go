// Package runtime is the contract between Parley and the agent programs it drives.
// Each adapter lives in a folder below, and passes the suite in runtimetest.
package runtime

import (
	"context"
	"errors"
	"strings"
	"time"

	"parley/internal/gateway/model"
	"parley/internal/workspace/sandbox"
)

// Runtime is one agent program.
type Runtime interface {
	// Start runs the program in spec.Box and returns once it can take a prompt. ctx bounds only the start.
	// After ErrMemoryLost, Start may be called again on the same box.
	Start(ctx context.Context, spec Spec) (Session, error)
}

// Spec is what a session starts with.
type Spec struct {
	Box sandbox.Box
	// ModelURL stands in for the provider's base URL, and Token for its key. Both work only inside Box.
	ModelURL string
	Token    string
	// ToolsURL is Parley's MCP server, which takes Token as a bearer.
	ToolsURL string
	// Plan has the program pay with the login in the box's Login folder, and call its vendor through the proxy.
	// ModelURL is then empty, or an address to use in place of the vendor's.
	Plan bool
	// Provider is how the program must speak to what is behind ModelURL. With no kind, it speaks to its own vendor.
	Provider model.Mode
	// Model is empty for the program's default.
	Model string
	// Effort is how hard the model thinks, or empty for the program's default.
	Effort string
	// WebSearch offers the model its provider's web search.
	WebSearch bool
	// HourCache asks the provider to keep the prompt's cache for an hour.
	HourCache bool
	// Instructions are added to the program's own. They replace those of an earlier session on the same Memory.
	Instructions string
	// Project is what the program takes from the working tree.
	Project Project
	// Memory is the last Remembered value, or empty for a fresh start.
	Memory string
}

// ToolTimeout is how long a program must wait for a call of Parley's tools, which may be waiting for a person.
const ToolTimeout = 26 * time.Hour

// Session is a running program that holds one conversation. It runs one turn at a time.
// One goroutine calls its methods and reads its events, so no method waits for Events to be read.
type Session interface {
	// Prompt starts a turn. Unless it fails, exactly one Done follows.
	Prompt(ctx context.Context, p Prompt) error
	// Interrupt asks the turn and its running tools to end; Done follows. With no turn it does nothing.
	// What was steered in and not yet read never starts a turn of its own.
	Interrupt(ctx context.Context) error
	// Events carries the running turn's events, and nothing between turns. It is closed when the program has ended.
	Events() <-chan Event
	// Close lets the program save its memory, briefly, then ends it and waits for it.
	Close() error
}

// Steerer is a Session that takes messages during a turn. Without it they wait for the next.
type Steerer interface {
	// Steer gives p to the agent at its next pause. Unless it fails or the turn does or is interrupted,
	// Steered comes before Done.
	// It fails with ErrIdle when the turn is over, even if its Done has not been read yet.
	Steer(ctx context.Context, p Prompt) error
}

// Prompt is input for the model. The program never reads it as a command, a skill or a file reference.
type Prompt struct {
	Text   string
	Images []Image
	// Lasting is what the model has been told, in Text or before, and must have again whenever its history is compacted.
	// A steer has none.
	Lasting string
}

// WithLasting is the prompt for a model that may have lost its lasting part.
func (p Prompt) WithLasting() Prompt {
	if !strings.Contains(p.Text, p.Lasting) {
		p.Text = p.Lasting + "\n" + p.Text
	}
	return p
}

// Image is a picture for the model to see. The program scales it.
type Image struct {
	// Type is its media type, and Path where the program finds it.
	Type, Path string
	// Read gives its content, for a program that wants that in the prompt.
	Read func() ([]byte, error)
}

// Planner is a Runtime that can run on a person's subscription.
type Planner interface {
	// PlanHosts are what the program must reach on a plan.
	PlanHosts() []string
	// PlanFiles are the names in the Login folder that hold the login.
	PlanFiles() []string
	// SignIn runs the vendor's own flow, and returns nil once the box's Login folder holds the login.
	// It calls ask once, with what the person must do.
	SignIn(ctx context.Context, box sandbox.Box, ask func(SignInStep)) error
}

// SignInStep is the person's part in a sign-in.
type SignInStep struct {
	URL string
	// Code is to be typed in at URL. Without one, the page gives a code, which goes to Paste.
	Code  string
	Paste func(code string)
}

var (
	// ErrMemoryLost means that the program cannot reopen Spec.Memory.
	ErrMemoryLost = errors.New("the runtime cannot reopen its memory")
	// ErrIdle means that no turn is running.
	ErrIdle = errors.New("no turn is running")
)
