package server

import "parley/internal/app/ops"

func (n *Node) newOps() *ops.Service {
	access := &ops.Access{Store: n.Store, Accounts: n.Accounts, Asks: n.asks}
	return &ops.Service{
		Access: access,
		People: &ops.People{
			Store: n.Store, Agents: n.agents, Apps: n.apps, Accounts: n.Accounts, Logins: n.logins, Hub: n.hub,
			ConsoleURL: n.ConsoleURL,
		},
		Rooms: &ops.Rooms{
			Store: n.Store, Agents: n.agents, Apps: n.apps, Accounts: n.Accounts, Inbox: n.inbox, Files: n.files,
			Hub: n.hub, Masker: n.Masker,
		},
		Visits: &ops.Visits{
			Store: n.Store, Agents: n.agents, Accounts: n.Accounts, Masker: n.Masker, Access: access,
			Enter: n.runner.Visit, Locate: n.runner.Locate, Terminals: n.Launcher.Terminals,
		},
		Notes: &ops.Notes{Store: n.Store, Agents: n.agents, Masker: n.Masker, Access: access},
		Schedules: &ops.Schedules{
			Store: n.Store, Agents: n.agents, Masker: n.Masker, Schedules: n.schedules, Access: access,
		},
		Environments: &ops.Environments{Store: n.Store, Agents: n.agents, Environments: n.environments},
		Explainer:    &ops.Explainer{Store: n.Store, Agents: n.agents, Apps: n.apps, Inbox: n.inbox, Access: access},

		Store:    n.Store,
		Agents:   n.agents,
		Apps:     n.apps,
		Accounts: n.Accounts,
		Logins:   n.logins,
		Inbox:    n.inbox,
		Asks:     n.asks,
		Commands: n.inbox.Commands,
		Files:    n.files,
		Hub:      n.hub,
		Trees:    n.trees,
		Masker:   n.Masker,
		Member:   n.Member,
		Peers:    n.newForwarder(),
		Inspect:  n.Launcher.Inspect,
	}
}
