// Package session keeps a conversation's worker and its agent's program from one turn to the next. A turn's Launcher
// gives the session those that suit the turn.
package session

import (
	"context"
	"log/slog"

	"parley/internal/domain/recipe"
	"parley/internal/lib/async"
	"parley/internal/pipeline/turn/hosts"
	"parley/internal/pipeline/turn/outage"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/pipeline/visit"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/workspace"
	"parley/internal/workspace/environment"
	"parley/internal/workspace/worker"
)

// Session is a conversation's agent program as it lasts from one turn to the next. It belongs to the running turn, and
// between turns to the conversation's loop. The workspace's worker is stopped only through it.
type Session struct {
	workspace workspace.Workspace
	// visitors are sent away before the worker stops.
	visitors *visit.Gate
	hosts    *hosts.Allowed
	log      *slog.Logger

	startedFor launchKey
	// onlyVisited is true while the worker is one that was woken for visitors, and has no agent's program.
	onlyVisited bool
	// remembers is true while the program holds the earlier turns.
	remembers bool
	// missingServers counts the MCP servers whose tools the program lacks.
	missingServers int
	// contextSize is the last that the program reported.
	contextSize int64
	git         *repos.Access
	// plan is the running worker's environment.
	plan environment.Plan
	// detour is the fallback that the conversation has moved to.
	detour outage.Detour
	// restarted is true from a !restart until the next worker has started.
	restarted bool
	// overrun is why the last worker was killed for its use of the disk, until the thread has been told.
	overrun *workspace.Overrun
}

// launchKey is what a program is started for and cannot change. When the payer or the personal connections change,
// every process of the turn before ends first.
type launchKey struct {
	payer, connections string
	// subject is the repository that the thread is about. The gateway knows it by its address.
	subject string
	model   worker.Model
	hooks   bool
	// guarded is runtime.Project's.
	guarded bool
}

// New returns a session in which nothing runs yet.
func New(w workspace.Workspace, visitors *visit.Gate, db *store.Store, log *slog.Logger) *Session {
	return &Session{workspace: w, visitors: visitors, hosts: hosts.NewAllowed(db, log), log: log, git: &repos.Access{}}
}

// Workspace has the conversation's files and its worker.
func (s *Session) Workspace() workspace.Workspace { return s.workspace }

// Visitors is the gate to the worker.
func (s *Session) Visitors() *visit.Gate { return s.visitors }

// Hosts follows those that are allowed for the thread.
func (s *Session) Hosts() *hosts.Allowed { return s.hosts }

// Detour belongs to the running turn's router.
func (s *Session) Detour() *outage.Detour { return &s.detour }

// Git is valid for as long as the present worker runs.
func (s *Session) Git() *repos.Access { return s.git }

// Services are those that are to run beside the agent.
func (s *Session) Services() []recipe.Service { return s.plan.Recipe.Services }

// Agent is the running program.
func (s *Session) Agent() runtime.Session { return s.workspace.Worker().Session }

// Remembers reports whether the program holds the earlier turns.
func (s *Session) Remembers() bool { return s.remembers }

// ContextSize is the last that was given to SetContextSize.
func (s *Session) ContextSize() int64 { return s.contextSize }

// SetContextSize keeps what the program reports.
func (s *Session) SetContextSize(tokens int64) { s.contextSize = tokens }

// Running reports whether the session has a worker.
func (s *Session) Running() bool { return s.workspace.Worker() != nil }

// Stop ends the worker, if there is one, and the tokens that were issued for it.
func (s *Session) Stop(ctx context.Context) {
	s.visitors.Shut(visit.ErrStopped)
	s.hosts.Leave()
	s.onlyVisited = false
	if overrun := s.workspace.StopWorker(ctx); overrun != nil {
		s.overrun = overrun
	}
	s.plan = environment.Plan{}
	s.git.Revoke(s.log)
	s.git = &repos.Access{}
}

// Restart is Stop for !restart. The next worker also gets the repositories' recipes as they are then.
func (s *Session) Restart(ctx context.Context) {
	s.Stop(ctx)
	s.restarted = true
	s.detour.End()
}

// wokeForVisitors follows the start of a worker that has no agent's program.
func (s *Session) wokeForVisitors(plan environment.Plan, subject string) {
	s.plan = plan
	s.restarted = false
	s.startedFor = launchKey{subject: subject}
	s.onlyVisited = true
}

// launched follows the start of a worker with its program. Visitors may then come in.
func (s *Session) launched(plan environment.Plan, key launchKey, emptyTree bool) {
	if key.model.Name != s.startedFor.model.Name || emptyTree {
		s.contextSize = 0
	}
	s.plan = plan
	s.restarted = false
	s.programStarted(key)
	s.visitors.Open(s.workspace.Worker())
}

// programStarted follows each start of the agent's program, which may be in mid-turn.
func (s *Session) programStarted(key launchKey) {
	s.startedFor = key
	s.remembers = s.workspace.Worker().Resumed
}

// lost reports whether the worker has gone with its changes, and the thread has yet to be told.
func (s *Session) lost() bool { return !s.Running() && s.overrun != nil && s.overrun.Lost != "" }

// takeOverrun stops a worker that was killed for its use of the disk. It returns why that was, once.
func (s *Session) takeOverrun(ctx context.Context) *workspace.Overrun {
	if async.IsClosed(s.workspace.Overran()) {
		s.visitors.Shut(visit.ErrOverran)
		s.Stop(ctx)
	}
	overrun := s.overrun
	s.overrun = nil
	return overrun
}
