package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/schedule"
	"parley/internal/store"
)

// Service runs commands, the same for a message, a slash command and the API.
type Service struct {
	Accounts  account.Registry
	Logins    *login.Manager
	Asks      *ask.Service
	Pulls     Pulls
	Schedules *schedule.Service
	// ConsoleURL is where people reach this server.
	ConsoleURL string
	// PublicURL is ConsoleURL if the owner has set `public_url`, and else empty.
	PublicURL string
}

// Pulls follows conversations' pull requests.
type Pulls interface {
	// Revisit has them looked at. Restart also forgets what has been tried.
	Revisit(ctx context.Context, tx *store.Tx, id chat.ConversationID) error
	Restart(ctx context.Context, tx *store.Tx, id chat.ConversationID) error
}

// Request is a command with where it came from.
type Request struct {
	Call
	Agent   agent.Agent
	Message chat.Inbound
	// Role is what the sender acts as, or empty for their account's.
	Role account.Role
	// Conversation is zero while the thread has none.
	Conversation store.Conversation
	// Begin begins the conversation. It is nil outside a thread.
	Begin func(context.Context, *store.Tx) (store.Conversation, error)
}

// Result is what a command leads to.
type Result struct {
	Say string
	// Markdown is set if Say is Markdown, and not plain text.
	Markdown bool
	// Private keeps Say and Buttons for the sender alone.
	Private bool
	Buttons []chat.Button
	// Request, unless it is nil, goes to Conversation's inbox.
	Request      store.Request
	Conversation chat.ConversationID
}

// running is a command under way, in the transaction that records it.
type running struct {
	Request
	ctx context.Context
	tx  *store.Tx

	accounts   account.Registry
	logins     *login.Manager
	asks       *ask.Service
	pulls      Pulls
	schedules  *schedule.Service
	consoleURL string
	publicURL  string
}

func (r running) sender() chat.Identity { return r.Message.Sender.ID.On(r.Message.Thread.Surface) }

// is reports whether the sender has a role, or a higher one.
func (r running) is(least account.Role) (bool, error) {
	a, err := r.accounts.Of(r.ctx, r.tx.Queries, r.sender())
	return cmp.Or(r.Role, a.Role).AtLeast(least), err
}

// command is a line of !help, and what carries it out.
type command struct {
	name, args, does string
	// acts reports whether this call acts on a conversation. It is nil for a command that never does.
	acts func(Call) bool
	// showsWork is set if the reply has something of the conversation that outsiders are not to get.
	showsWork bool
	// ofChannel is set if it has something of the channel that they are not to get, also outside a conversation.
	ofChannel bool
	run       func(running) (Result, error)
}

func always(Call) bool     { return true }
func withArgs(c Call) bool { return c.Args != "" }

// commands are in the order of !help. Each has a file.
func commands() []command {
	return []command{
		help(), status, spend, setBudget, stop, forget, undo, restart, setModel, setEffort, setStatusline, setFollow,
		remember, listNotes,
		showDiff, repo, setPulls, skills, approve, deny, answer, connect, connections, disconnect, link,
		allow, allowed, revoke, setSchedule, schedules,
	}
}

func find(name string) (command, bool) {
	all := commands()
	i := slices.IndexFunc(all, func(c command) bool { return c.name == name })
	if i < 0 {
		return command{}, false
	}
	return all[i], true
}

// Acts reports whether a call needs a conversation.
func (c Call) Acts() bool {
	found, _ := find(c.Name)
	return found.acts != nil && found.acts(c)
}

// NeedsPlace reports whether the message must first be marked if outsiders can read its thread.
func (req Request) NeedsPlace() bool {
	found, _ := find(req.Name)
	return req.Acts() || found.ofChannel || found.showsWork && req.Conversation.ID != ""
}

// Run carries a command out. It makes no network call.
func (s *Service) Run(ctx context.Context, tx *store.Tx, req Request) (result Result, err error) {
	c, ok := find(req.Name)
	if !ok {
		return say("%s", unknown(req.Name))
	}
	if req.Acts() && req.Begin == nil {
		return say("!%s needs a thread. Send it there as a message.", c.name)
	}
	if req.Acts() && req.Conversation.ID == "" {
		req.Conversation, err = req.Begin(ctx, tx)
		if err != nil {
			return Result{}, err
		}
	}
	result, err = c.run(running{
		Request: req, ctx: ctx, tx: tx,
		accounts: s.Accounts, logins: s.Logins, asks: s.Asks, pulls: s.Pulls, consoleURL: s.ConsoleURL,
		publicURL: s.PublicURL, schedules: s.Schedules,
	})
	result.Conversation = req.Conversation.ID
	return result, err
}

func say(format string, args ...any) (Result, error) {
	return Result{Say: fmt.Sprintf(format, args...)}, nil
}

func sayPrivately(format string, args ...any) (Result, error) {
	return Result{Say: fmt.Sprintf(format, args...), Private: true}, nil
}

func unknown(name string) string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	name = chat.Clip(name, 24)
	best := nearest(name, names)
	rest := slices.DeleteFunc(names, func(n string) bool { return n == best })
	others := strings.Join(rest, ", !")
	return fmt.Sprintf("!%s is not a command. Did you mean !%s? The others are !%s.", name, best, others)
}

func nearest(given string, names []string) string {
	distance := func(name string) int {
		if len(given) > 1 && strings.HasPrefix(name, given) {
			return 0
		}
		return levenshtein.ComputeDistance(given, name)
	}
	return slices.MinFunc(names, func(a, b string) int { return distance(a) - distance(b) })
}
