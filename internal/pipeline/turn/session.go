package turn

import (
	"context"
	"log/slog"
	"sync/atomic"

	"parley/internal/lib/async"
	"parley/internal/pipeline/turn/outage"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/pipeline/visit"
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
	// hosts is nil while no worker follows the hosts that are allowed for the thread. The gateway reads it too.
	hosts atomic.Pointer[allowedHosts]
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

// NewSession returns a session in which nothing runs yet.
func NewSession(w workspace.Workspace, visitors *visit.Gate, log *slog.Logger) *Session {
	return &Session{workspace: w, visitors: visitors, log: log, git: &repos.Access{}}
}

// Running reports whether the session has a worker.
func (s *Session) Running() bool { return s.workspace.Worker() != nil }

// Stop ends the worker, if there is one, and the tokens that were issued for it.
func (s *Session) Stop(ctx context.Context) {
	s.visitors.Shut(visit.ErrStopped)
	s.leaveHosts()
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
