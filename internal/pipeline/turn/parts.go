package turn

import (
	"parley/internal/gateway/git"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/pipeline/turn/control"
	"parley/internal/pipeline/turn/follow"
	"parley/internal/pipeline/turn/grant"
	"parley/internal/pipeline/turn/hosts"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turn/meter"
	"parley/internal/pipeline/turn/outage"
	"parley/internal/pipeline/turn/prepare"
	"parley/internal/pipeline/turn/project"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/pipeline/turn/rescue"
	"parley/internal/pipeline/turn/session"
	"parley/internal/pipeline/turn/steer"
	"parley/internal/pipeline/turn/tool"
	"parley/internal/pipeline/turnspec"
)

// basics are what a turn has before its spec.
type basics struct {
	Order
	// firstSeq is the turn's first event.
	firstSeq int64
	audience *audience.Audience
	control  *control.Turn
	line     *steer.Line
	journal  *journal.Journal
}

// parts are what a run's steps call. Each has only the others that it uses.
type parts struct {
	files    *session.Files
	launcher *session.Launcher
	briefing *briefing
	dialogue *dialogue
	steering *steer.Steering
	billing  billing
}

// assemble makes a turn's parts, each from those before it. It starts and stores nothing.
func (s *Starter) assemble(t basics, spec turnspec.Spec) *parts {
	space, guard := t.Session.Workspace(), s.Specs.Guard(spec)
	bill := s.newBilling(t, spec, guard)
	approvals := approval.New(approval.Options{
		Turn: t.control.Context(), Spec: spec, Guard: guard, Waits: t.control.Waits,
		Store: s.Store, Masker: t.journal.Masker, Log: t.Log,
	})
	memory := &session.Memory{
		Conversation: spec.Conversation.ID, Runtime: spec.Agent.Runtime,
		Session: t.Session, Store: s.Store.Queries, Claim: t.Claim,
	}
	steering := &steer.Steering{Line: t.line, Spec: spec, Store: s.Store.Queries, Claim: t.Claim, Journal: t.journal}

	// The working tree. The repositories' part is valid for as long as the present worker runs.
	repositories := func() *repos.Repos {
		return &repos.Repos{
			Spec: spec, Guard: guard, Approvals: approvals, Access: t.Session.Git(), Worker: space.Worker(),
			Mirrors: s.Mirrors, Store: s.Store.Queries, Claim: t.Claim, Log: t.Log, FirstSeq: t.firstSeq,
			HandedOut: memory.HandedOut(),
		}
	}
	additions := repos.NewAdditions(spec, guard, t.Claim, space)
	preparer := &prepare.Preparer{
		Spec: spec, Environments: s.Environments, Workspace: space, Repos: repositories, Journal: t.journal, Log: t.Log,
	}
	fromTree := &project.Project{
		Spec: spec, Approvals: approvals, Workspace: space, Masker: t.journal.Masker, Log: t.Log,
		Repos: func() []git.Repo { return preparer.Present(guard.Repos()) },
	}

	// What the sandbox can reach.
	tools := tool.New(tool.Env{
		Spec: spec, Guard: guard, Approvals: approvals, Workspace: space,
		Additions: additions, CheckOut: fromTree.After(checkOutWithHistory(preparer, t.control)),
		Store: s.Store, Accounts: s.Accounts, EndSoon: t.control.EndSoon,
		Masker: s.Masker, TurnMasker: t.journal.Masker, Log: t.Log,
	})
	grants := &grant.Grants{
		Control: t.control, Audience: t.audience, Workspace: space, Repos: repositories, Approvals: approvals,
		Allowed: t.Session.Hosts(), Tools: tools, Router: bill.router, Meter: bill.meter, Journal: t.journal,
		Refusals: &hosts.Refusals{
			Began: t.Request.Agent, Agents: s.Agents, Allowed: t.Session.Hosts(), Audience: t.audience,
			Masker: s.Masker, TurnMasker: t.journal.Masker, Log: t.Log,
		},
	}

	// Starting the agent.
	files := &session.Files{Session: t.Session, Memory: memory, Journal: t.journal}
	launcher := &session.Launcher{
		Session: t.Session, Files: files, Project: fromTree, Preparer: preparer, Grant: grants.ToPrepare,
		Sandbox: &session.Sandbox{
			Spec: spec, Payer: bill.router.ProgramPayer, Session: t.Session,
			Agents: s.Agents, Logins: s.Logins, Journal: t.journal, Log: t.Log,
		},
		Program: &session.Program{
			Spec: spec, Payer: bill.router.ProgramPayer, Guard: guard, Session: t.Session, Memory: memory,
			Project: fromTree, Tools: tools, Journal: t.journal, Reconfigured: t.Reconfigured,
		},
	}

	// Talking to it.
	brief := &briefing{
		control: t.control, guard: guard, session: t.Session, memory: memory, additions: additions,
		preparer: preparer, grants: grants, steering: steering, journal: t.journal,
		sources: compose.Turn{
			Spec: spec, FirstSeq: t.firstSeq, Interrupts: t.Interrupts, IsThreadLink: guard.IsThreadLink, Items: tools,
			Store: s.Store, Accounts: s.Accounts, Files: s.Files, Workspace: space,
			Journal: t.journal, Masker: s.Masker, Log: t.Log,
		},
	}
	pursuer := &rescue.Pursuer{
		Session: t.Session, Memory: memory, Steering: steering,
		Router: bill.router, Meter: bill.meter, Journal: t.journal, Log: t.Log,
		Follower: &follow.Follower{
			Control: t.control, Session: t.Session, Memory: memory, Steering: steering, Approvals: approvals,
			Meter: bill.meter, Router: bill.router, Journal: t.journal, Log: t.Log,
		},
		Restarter: &rescue.Restarter{
			Session: t.Session, Launcher: launcher, Grants: grants, Steering: steering, Journal: t.journal,
		},
	}
	talk := &dialogue{
		output: spec.Agent.Output, grants: grants, pursuer: pursuer, steering: steering, journal: t.journal,
	}
	return &parts{files: files, launcher: launcher, briefing: brief, dialogue: talk, steering: steering, billing: bill}
}

// newBilling puts the turn on the provider that it begins with.
func (s *Starter) newBilling(t basics, spec turnspec.Spec, guard *turnspec.Guard) billing {
	router := outage.New(outage.Options{
		Turn: &routedTurn{control: t.control, claim: t.Claim, audience: t.audience, journal: t.journal},
		Ctx:  t.control.Context(), Payer: spec.Payer, Fallbacks: spec.Fallbacks, Detour: t.Session.Detour(), Log: t.Log,
	})
	return billing{router: router, meter: meter.New(meter.Options{
		Turn: meteredTurn{control: t.control, router: router, journal: t.journal}, Spec: spec, Guard: guard,
		Store: s.Store.Queries, Claim: t.Claim, Prices: s.Prices, Log: t.Log,
	})}
}
