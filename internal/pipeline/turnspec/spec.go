// Package turnspec works out, once and before a turn runs, what the turn may use: agent, payer, model, repositories,
// tools' servers and audience. A Guard then applies the few rules that tighten while the turn runs.
package turnspec

import (
	"cmp"
	"context"
	"fmt"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/gateway/connector"
	"parley/internal/lib/live"
	"parley/internal/people/login"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
	"parley/internal/surface"
)

// Request is what a conversation knows of a turn when it starts one.
type Request struct {
	ID chat.TurnID
	// Conversation is its row as the turn begins.
	Conversation store.Conversation
	// Surface is nil for the API.
	Surface surface.Surface
	// Agent is the configuration that the conversation's worker began with.
	Agent agent.Agent
	// Inputs are the messages to answer. One speaker sent them all.
	Inputs []store.Input
}

// Message is the newest message, which the answer replies to.
func (r Request) Message() chat.Inbound { return r.Inputs[len(r.Inputs)-1].Message.V }

// Speaker is the person whose messages began the turn.
func (r Request) Speaker() chat.Identity { return r.Message().Sender.ID.On(r.Conversation.Surface) }

// Spec is all that is settled about a turn before it runs. Nothing changes it afterwards.
type Spec struct {
	// Request has the agent narrowed to what this thread may use.
	Request
	Audience *audience.Audience
	Payer    login.Payer
	// Fallbacks are the keys for the agent's other providers, in order. They have the same holder as Payer.
	Fallbacks []login.Payer
	// Model is empty for the runtime's default.
	Model string
	// Servers are the MCP servers that the turn can use. Unconnected names the personal ones that the speaker lacks.
	Servers     []connector.Access
	Unconnected []string
	// FormerURLs are the addresses that the thread's own repository had in earlier turns, newest first.
	FormerURLs []string
	// RepoLeftOut is true if one of the agent's repositories is kept from the thread's outsiders.
	RepoLeftOut bool
	// SecretsLeftOut is true if the agent's secrets or credentials are kept from them.
	SecretsLeftOut bool
	// Added has the repositories that were ever added to the thread, with those that this turn's messages and the
	// channel bring. Agent.Repos has the ones that the turn gets, after the agent's own.
	Added repolist.List
	// TooManyRepos is true if a link was passed over, since the thread has repolist.Max.
	TooManyRepos bool
	// RepoAwaitsRestart is true if the thread has asked for a repository whose pattern is newer than its worker.
	RepoAwaitsRestart bool
}

// Connections is equal for two turns only if they use the same people's same connections.
func (s Spec) Connections() (key string) {
	for _, server := range s.Servers {
		if server.Person != "" {
			key = fmt.Sprint(key, server.Person, server.Since.UnixMicro())
		}
	}
	return key
}

// Resolver works out specs.
type Resolver struct {
	Store  *store.Queries
	Agents *live.Value[agent.Set]
	Apps   *live.Value[surface.Apps]
	Logins *login.Manager
	// OutwardTools names those of Parley's own tools that can carry something out of a turn.
	OutwardTools []string
}

// Resolve may call the forge and refresh tokens. It fails with a *login.NoPayerError if nobody can pay for the turn,
// and with ErrOpenedToOutsiders or ErrKnowsInsideNotes.
func (r *Resolver) Resolve(ctx context.Context, request Request, seenBy *audience.Audience) (Spec, error) {
	spec := Spec{Request: request, Audience: seenBy}
	payers, err := r.Logins.PayersFor(ctx, r.Store, request.Agent, request.Message())
	if err != nil {
		return spec, err
	}
	spec.Payer, spec.Fallbacks = payers[0], payers[1:]
	spec.Model = cmp.Or(request.Conversation.Model, request.Agent.Model)

	if err := r.narrowAgent(ctx, &spec); err != nil {
		return spec, err
	}
	if err := r.findServers(ctx, &spec); err != nil {
		return spec, err
	}
	return spec, ctx.Err()
}

// narrowAgent gives the spec's agent the repositories, the secrets and the tools that its thread may have.
func (r *Resolver) narrowAgent(ctx context.Context, spec *Spec) error {
	if err := r.followRenames(ctx, spec); err != nil {
		return err
	}
	spec.Agent = forSubject(spec.Agent, spec.Message().Work, r.OutwardTools)
	if err := r.addRepos(ctx, spec); err != nil {
		return err
	}
	if spec.Audience.Thread() != audience.World {
		return nil
	}
	if err := r.checkEarlierNotes(ctx, *spec); err != nil {
		return err
	}
	spec.SecretsLeftOut = spec.Agent.KeepsSecretsFromOutsiders()
	spec.Agent = spec.Agent.ForOutsiders()
	return r.keepPublicRepos(ctx, spec)
}

func (r *Resolver) findServers(ctx context.Context, spec *Spec) error {
	for _, server := range spec.Agent.Servers {
		if server.Personal == "" {
			spec.Servers = append(spec.Servers, connector.Access{Server: server})
			continue
		}
		if !spec.Audience.CanBePrivate() {
			continue
		}
		access, err := r.Logins.Access(ctx, spec.Speaker(), server)
		if err != nil {
			return err
		}
		if access.Person == "" {
			spec.Unconnected = append(spec.Unconnected, server.Name)
		} else {
			spec.Servers = append(spec.Servers, access)
		}
	}
	return nil
}
