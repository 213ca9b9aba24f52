// Package approval takes one turn's calls past the policy and the audience, and puts its questions to people.
// The text of each error that it returns is for the agent.
package approval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/cmdline"
	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/domain/policy"
	"parley/internal/lib/async"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
)

// Options are what a turn's approvals are made of.
type Options struct {
	// Turn ends when the turn does.
	Turn   context.Context
	Spec   turnspec.Spec
	Guard  *turnspec.Guard
	Waits  *Waits
	Store  *store.Store
	Masker func() *secret.Masker
	Log    *slog.Logger
}

// Approvals decides one turn's calls. Its methods may be called concurrently.
type Approvals struct {
	o Options

	// hostsMu lets one host be asked about at a time, and guards hosts, which has the speaker's word on each.
	hostsMu sync.Mutex
	hosts   map[string]error

	// searchesMu guards clearedSearches, which counts the approved searches that have not reached the gateway yet.
	searchesMu      sync.Mutex
	clearedSearches int
}

// New returns the approvals of one turn.
func New(o Options) *Approvals { return &Approvals{o: o, hosts: map[string]error{}} }

// Call is a tool call on its way past the policy.
type Call struct {
	// Tool is its name in the policy, and Does says what it does to whoever is asked.
	Tool, Does string
	Arguments  json.RawMessage
	// Schema is nil for a call that cannot be edited.
	Schema *form.Schema
	Marks  map[string]event.Mark
	// Usual is what becomes of the call when no rule speaks of it.
	Usual policy.Action
	// AlwaysAsks is true if no rule can let the call run unasked.
	AlwaysAsks bool
	// StaysInside is true only if the call carries nothing to anyone outside the turn's audience. Any other call needs
	// the speaker's consent in a held turn.
	StaysInside bool
	// Lasting is true only if people may allow the like for the rest of the thread. A later call must then have the same
	// values for the marked arguments, and for those in Targets.
	Lasting bool
	Targets []string
	// line is nil unless the call is the shell's.
	line *cmdline.Line
}

// Cleared is a call that may run.
type Cleared struct {
	// Arguments are as people left them. If they edited any, Edit says so to the agent.
	Arguments json.RawMessage
	Edit      string
	// Pass lets the call's content leave the turn. A call that stays inside gets none.
	Pass audience.Pass
}

// ErrOver means that the turn has ended.
var ErrOver = errors.New("the turn is over")

// Denial returns nil unless the policy denies a tool.
func (a *Approvals) Denial(tool string, usual policy.Action) error {
	if rule := a.o.Guard.Rule(tool, usual); rule.Action == policy.Deny {
		return denial(rule)
	}
	return nil
}

func denial(rule policy.Rule) error {
	return errors.New(strings.TrimSuffix("the owner's policy denies "+rule.Subject()+": "+rule.Reason, ": "))
}

// Clear returns once a call may run, which may take a person's decision.
func (a *Approvals) Clear(ctx context.Context, c Call) (Cleared, error) {
	ctx, cancel := async.Within(ctx, a.o.Turn)
	defer cancel()
	rule := a.ruleFor(c).And(policy.Rule{Marks: c.Marks})
	if c.AlwaysAsks {
		rule = rule.And(policy.Rule{Action: policy.Ask, Once: true})
	}
	if rule.Action == policy.Deny {
		return Cleared{}, denial(rule)
	}
	if rule.Action != policy.Allow && !a.isRemembered(ctx, c, rule) {
		return a.clearByAsking(ctx, c, event.Approval, rule)
	}
	if c.StaysInside {
		return Cleared{Arguments: c.Arguments}, nil
	}
	if pass, free := a.o.Spec.Audience.Pass(); free {
		return Cleared{Arguments: c.Arguments, Pass: pass}, nil
	}
	rule.Reason = ""
	rule.Confirm = false
	return a.clearByAsking(ctx, c, event.Consent, rule)
}

func (a *Approvals) ruleFor(c Call) policy.Rule {
	if c.line != nil {
		return a.o.Guard.RuleForLine(*c.line)
	}
	return a.o.Guard.Rule(c.Tool, c.Usual)
}

func (a *Approvals) clearByAsking(ctx context.Context, c Call, sort event.Sort, rule policy.Rule) (Cleared, error) {
	decision, err := a.askAbout(ctx, c, sort, rule)
	if err != nil {
		return Cleared{}, err
	}
	if decision.Outcome != event.Approved {
		return Cleared{}, fmt.Errorf("the call was not made. %s Do not try to get the same done another way", decision.Say())
	}
	now := a.ruleFor(c)
	switch {
	case now.Action == policy.Deny:
		return Cleared{}, denial(now)
	case tightened(rule, now, sort, decision):
		return Cleared{}, errors.New("the call was not made, since the policy was tightened while it waited. Make it again")
	case ctx.Err() != nil || a.o.Turn.Err() != nil:
		// A runtime may leave a request open that it has given up.
		return Cleared{}, ErrOver
	}
	cleared := Cleared{Arguments: c.Arguments}
	if !c.StaysInside {
		cleared.Pass = a.o.Spec.Audience.PassFor(decision)
	}
	if len(decision.Changed) > 0 {
		changed, _ := json.Marshal(decision.Changed) // the values were JSON
		cleared.Arguments = c.Schema.Apply(c.Arguments, decision.Changed)
		cleared.Edit = fmt.Sprintf("%s edited this call before approving it. It ran with these arguments changed: %s",
			decision.By, changed)
	}
	return cleared, nil
}

// tightened reports whether the policy now demands more than the decision that was made under the earlier rule.
func tightened(earlier, now policy.Rule, sort event.Sort, decision event.Decided) bool {
	needsOperator := now.Action == policy.Ask && sort == event.Consent
	needsTyping := now.Confirm && !earlier.Confirm
	forbidsEdit := now.Fixed && len(decision.Changed) > 0
	return needsOperator || needsTyping || forbidsEdit
}

// askAbout puts a call to people.
func (a *Approvals) askAbout(ctx context.Context, c Call, sort event.Sort, rule policy.Rule) (event.Decided, error) {
	a.o.Waits.approvals.Add(1)
	defer a.o.Waits.approvals.Add(-1)
	said, err := a.saidByPeople(ctx)
	if err != nil {
		return event.Decided{}, a.notAsked(err)
	}
	arguments := a.o.Masker().MaskJSON(c.Arguments)
	r := ask.Request{Object: arguments, Asked: event.Asked{
		Sort:      sort,
		Tool:      c.Tool,
		Text:      chat.Clip(chat.Visible(firstParagraph(c.Does)), 400),
		Reason:    rule.Reason,
		Arguments: ask.Arguments(arguments, c.Schema, rule.Marks, said),
		Deadline:  time.Now().Add(cmp.Or(rule.Deadline, policy.Deadline)),
	}}
	if c.Schema != nil && !rule.Fixed && len(c.Schema.Of(arguments).Fields) > 0 {
		r.Editable = true
		r.Form = c.Schema.String()
	}
	if rule.Confirm {
		r.Confirm = c.Tool
	}
	if sort == event.Approval {
		r.Cover = a.coverFor(c, rule)
	}
	return a.put(ctx, r)
}

// saidByPeople lists the texts and mentions of those whom the agent serves. An argument that is in none gets a warning.
func (a *Approvals) saidByPeople(ctx context.Context) ([]string, error) {
	messages, err := a.o.Store.Said(ctx, a.o.Spec.Conversation.Root())
	var said []string
	for _, m := range messages {
		if m.V.Sender.Bot {
			continue
		}
		said = append(said, m.V.Text)
		for _, named := range m.V.Mentions {
			said = append(said, string(named))
		}
	}
	return said, err
}

func firstParagraph(text string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n\n")
	return strings.Join(strings.Fields(first), " ")
}

// ClearHost decides a connection to a host that `network` allows. A held turn asks its speaker, once for each host.
func (a *Approvals) ClearHost(ctx context.Context, host string) error {
	if _, free := a.o.Spec.Audience.Pass(); free {
		return nil
	}
	a.hostsMu.Lock()
	defer a.hostsMu.Unlock()
	if refusal, asked := a.hosts[host]; asked {
		return refusal
	}
	// The answer serves the whole turn, so the question outlasts a program that gives up on its connection.
	ctx, cancel := async.Within(context.WithoutCancel(ctx), a.o.Turn)
	defer cancel()
	arguments, _ := json.Marshal(map[string]string{"host": host})
	const does = "Lets the sandbox talk to this host for the rest of the turn."
	call := Call{Tool: "network", Does: does, Arguments: arguments}
	decision, err := a.askAbout(ctx, call, event.Consent, policy.Rule{Marks: map[string]event.Mark{"host": event.Host}})
	if err == nil && decision.Outcome != event.Approved {
		err = errors.New("the speaker did not let this private turn reach it")
	}
	a.hosts[host] = err
	return err
}
