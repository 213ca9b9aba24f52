package session

import (
	"context"

	"parley/internal/domain/event"
	"parley/internal/domain/policy"
	"parley/internal/people/login"
	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turn/project"
	"parley/internal/pipeline/turn/tool"
	"parley/internal/pipeline/turnspec"
	"parley/internal/workspace/worker"
)

// Program is the agent's program as one turn needs it.
type Program struct {
	Spec turnspec.Spec
	// Payer is the one to start the program for. It changes if the turn moves to a provider of another mode.
	Payer   func() login.Payer
	Guard   *turnspec.Guard
	Session *Session
	Memory  *Memory
	Project *project.Project
	Tools   *tool.Toolbox
	Journal *journal.Journal
	// Reconfigured is closed once the configuration that the turn began with has changed.
	Reconfigured <-chan struct{}
}

func (p *Program) key() launchKey {
	return launchKey{
		payer: p.Payer().ID, model: p.model(), connections: p.Spec.Connections(), hooks: p.Project.RunsHooks(),
		subject: subjectOf(p.Spec), guarded: p.Project.GuardsShell(),
	}
}

func subjectOf(spec turnspec.Spec) string {
	if !spec.OnForge() {
		return ""
	}
	return spec.Message().Work.URL
}

// model is how the agent's program must call the model for the turn's present payer.
func (p *Program) model() worker.Model {
	agent, conversation := p.Spec.Agent, p.Spec.Conversation
	return worker.Model{
		Name:      p.Spec.Model,
		Provider:  p.Payer().Mode(),
		Effort:    agent.EffortIn(conversation.Effort),
		WebSearch: p.offersSearch(),
		HourCache: agent.CachesForAnHour(followup.OneShot(conversation, agent)),
	}
}

// offersSearch keeps the tool from a program that could never use it. The gateway decides each search.
func (p *Program) offersSearch() bool {
	if !p.Spec.Agent.WebSearch || !p.Payer().Mode().Kind.Searches() || p.Spec.Audience.Held() {
		return false
	}
	action := p.Guard.Rule(event.WebSearch, policy.Allow).Action
	if p.Payer().Kind == login.Plan {
		// No gateway sees a plan's searches, and Codex does not ask before one.
		return action == policy.Allow
	}
	return action != policy.Deny
}

// suitsRunning reports whether the program of the turn before can go on.
func (p *Program) suitsRunning(ctx context.Context) bool {
	s := p.Session
	if !s.Running() || s.onlyVisited || !s.workspace.Worker().Alive() || s.startedFor != p.key() {
		return false
	}
	// A program that reads its tools only when it starts has to start again once a missing server is back.
	missingBefore := s.missingServers
	if missingBefore > 0 {
		p.offerTools(ctx)
	}
	return s.missingServers >= missingBefore || s.workspace.Worker().FollowsTools()
}

// suitsVisitedWorker reports whether the turn's agent can start in a sandbox that was woken for visitors, so that
// their terminals and previews go on.
func (p *Program) suitsVisitedWorker(emptyTree bool) bool {
	s := p.Session
	return s.onlyVisited && !emptyTree && p.Payer().Kind != login.Plan && p.Spec.Connections() == "" &&
		s.startedFor.subject == subjectOf(p.Spec)
}

func (p *Program) offerTools(ctx context.Context) {
	missing, notices := p.Tools.Offer(ctx)
	p.Session.missingServers = missing
	for _, notice := range notices {
		p.Journal.Queue(event.Notice{Text: notice})
	}
}

func (p *Program) startWithTools(ctx context.Context) error {
	p.offerTools(ctx)
	if err := p.start(ctx); err != nil {
		return err
	}
	_, err := p.Project.Load(ctx, false)
	return err
}

// start starts the agent's program, on the conversation's memory if the same runtime wrote that.
func (p *Program) start(ctx context.Context) error {
	agent, w := p.Spec.Agent, p.Session.workspace.Worker()
	instructions := prompt.Instructions(agent, p.Spec.Conversation.Surface, w.Box.Inside().Skills)
	return w.Start(ctx, p.model(), p.Project.ForProgram(), instructions, p.Memory.resumable())
}
