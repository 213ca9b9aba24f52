package inbox

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/prompt"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	// recent is how many posts an election looks back over, and recentFor how far.
	recent    = 40
	recentFor = 30 * 24 * time.Hour
	// shownPosts is how many of those posts the model is shown.
	shownPosts = 10
	// followUpFor is how long after a room's last post the same person is taken to be carrying on.
	followUpFor = 10 * time.Minute
	// electFor bounds the reading of the thread and the call to the model together.
	electFor = 8 * time.Second
	// A channel has electionBurst elections in hand, and one more each electEvery.
	electionBurst = 10
	electEvery    = 5 * time.Second
	// A paced turn starts between paceFrom and paceUntil after its post, so that its answer can land within 9 s.
	paceFrom  = 3 * time.Second
	paceUntil = 6 * time.Second
)

// Election is a question to a cheap model, which one of the candidates pays for.
type Election struct {
	Candidates         []agent.Agent
	Speaker            chat.Identity
	Instructions, Text string
}

// elect decides whether this agent answers a post that addresses nobody.
func (r *routing) elect(ctx context.Context) (route.Reason, error) {
	// Each app has its own copy of the post, and one call serves them all.
	winner, err, _ := r.inbox.electing.Do(r.m.Thread.Channel+" "+string(r.m.ID), func() (any, error) {
		if picked, err := r.store.GetPick(ctx, r.m.Thread.Channel, r.m.ID); !store.NotFound(err) {
			return picked, err
		}
		choice, err := r.choose(ctx)
		if err != nil {
			return nil, err
		}
		return r.propose(ctx, choice)
	})
	switch {
	case err != nil || winner != r.agent.ID:
		return route.NotElected, err
	case r.mode == route.Social && r.overtaken(ctx):
		return route.Overtaken, ctx.Err()
	}
	return route.Elected, ctx.Err()
}

// choose returns "" for nobody, as it does after any failure of the surface or the model.
func (r *routing) choose(ctx context.Context) (chat.AgentID, error) {
	sender, err := lookUpSender(ctx, r.app, r.agent, r.m)
	if err != nil {
		return "", err
	}
	r.m.Sender = sender
	if sender.Bot || time.Since(r.m.SentAt) > staleAfter {
		return "", nil
	}
	briefly, cancel := context.WithTimeout(ctx, electFor)
	defer cancel()
	posts := r.recentPosts(briefly)
	candidates, err := r.candidates(ctx, posts)
	if err != nil || len(candidates) == 0 {
		return "", err
	}
	last, err := r.followsUp(ctx, posts)
	if err != nil {
		return "", err
	}
	var ids []chat.AgentID
	for _, a := range candidates {
		ids = append(ids, a.ID)
	}
	if slices.Contains(ids, last) {
		return last, nil
	}
	if !r.inbox.mayElect(r.m.Thread.Channel) {
		return "", r.hintAtElection(ctx, hintTooMany, ids)
	}
	winner, err := r.askModel(briefly, candidates, posts)
	if err != nil && ctx.Err() == nil {
		r.inbox.Log.Warn("an election failed, so nobody answers", "channel", r.m.Thread.Channel, "err", err)
		return "", r.hintAtElection(ctx, hintNoElection, ids)
	}
	if winner == "" {
		return "", ctx.Err()
	}
	return winner, nil
}

// mayElect takes one election from a channel's rate limit, and reports whether there was one.
func (in *Inbox) mayElect(channel string) bool {
	limiter, _ := in.electionLimits.LoadOrStore(channel, rate.NewLimiter(rate.Every(electEvery), electionBurst))
	return limiter.(*rate.Limiter).Allow()
}

// askModel returns the candidate that the model names, or "" if it says that none should answer.
func (r *routing) askModel(ctx context.Context, candidates []agent.Agent, posts []chat.Inbound) (chat.AgentID, error) {
	posts = append(posts[max(len(posts)-shownPosts, 0):], r.m)
	for i, p := range posts {
		posts[i].Text = r.inbox.Masker.MaskInput(surface.NameMentions(ctx, r.app.Surface, p))
	}
	election := Election{Candidates: candidates, Speaker: r.m.Sender.ID.On(r.m.Thread.Surface)}
	election.Instructions, election.Text = prompt.Election(candidates, posts)
	answer, err := r.inbox.Elect(ctx, election)
	if err != nil {
		return "", err
	}
	name := strings.Trim(answer, " \n\t@`*\"'.")
	for _, a := range candidates {
		if strings.EqualFold(a.Handle, name) {
			return a.ID, nil
		}
	}
	if !strings.EqualFold(name, "none") {
		return "", errors.New("the model named no candidate")
	}
	return "", nil
}

// recentPosts returns the top-level posts before the message, oldest first.
func (r *routing) recentPosts(ctx context.Context) []chat.Inbound {
	topLevel := r.m.Address
	if !r.m.Main {
		topLevel.Thread.ID = ""
	}
	posts := r.history(ctx, topLevel, r.m.SentAt.Add(-recentFor))
	posts = slices.DeleteFunc(posts, func(p chat.Inbound) bool { return !p.SentAt.Before(r.m.SentAt) })
	return posts[max(len(posts)-recent, 0):]
}

func (r *routing) history(ctx context.Context, in chat.Address, after time.Time) (posts []chat.Inbound) {
	if reader, ok := r.app.Surface.(surface.HistoryReader); ok {
		posts, _ = reader.History(ctx, in, after) // an election can do without
	}
	return posts
}

// candidates are the roster and the agents among the posts, as far as they would serve the sender.
func (r *routing) candidates(ctx context.Context, posts []chat.Inbound) (all []agent.Agent, _ error) {
	ids := slices.Clone(r.roster)
	for _, p := range posts {
		if p.Sender.ID == r.self {
			ids = append(ids, r.agent.ID)
		} else if app, ok := r.neighbours[p.Sender.ID]; ok {
			ids = append(ids, app.Agent)
		}
	}
	for i, id := range ids {
		a := r.inbox.Agents.Get()[id]
		if a.Unavailable() != "" || slices.Contains(ids[:i], id) {
			continue
		}
		served, err := r.inbox.Accounts.Admits(ctx, r.store.Queries, a.Allow, r.m.Sender, r.m.Thread.Surface)
		if err != nil {
			return nil, err
		}
		if served {
			all = append(all, a)
		}
	}
	return all, nil
}

// followsUp returns the one agent that took the sender's post before, if no other person has spoken since.
func (r *routing) followsUp(ctx context.Context, posts []chat.Inbound) (chat.AgentID, error) {
	if len(posts) == 0 || len(r.m.Mentions) > 0 || !r.m.Main {
		return "", nil
	}
	if r.m.SentAt.Sub(posts[len(posts)-1].SentAt) > followUpFor {
		return "", nil
	}
	people := slices.DeleteFunc(slices.Clone(posts), func(p chat.Inbound) bool {
		_, isCommand := command.Parse(p)
		return p.Sender.Bot || isCommand
	})
	if len(people) == 0 || people[len(people)-1].Sender.ID != r.m.Sender.ID {
		return "", nil
	}
	before := people[len(people)-1].ID
	if picked, err := r.store.GetPick(ctx, r.m.Thread.Channel, before); !store.NotFound(err) {
		return picked, err
	}
	inputs, err := r.store.FindInputs(ctx, before)
	if err != nil || len(inputs) != 1 {
		return "", err
	}
	return inputs[0].Agent, nil
}

// overtaken waits for a paced answer's time, and reports whether the room has gone on meanwhile.
func (r *routing) overtaken(ctx context.Context) bool {
	// A post's time lies in the future after the clock has been set back.
	age := max(time.Since(r.m.SentAt), 0)
	due := time.After(paceFrom + rand.N(paceUntil-paceFrom) - age)
	under := r.m.Address
	under.Thread.ID = string(r.m.ID)
	for waiting := true; waiting; {
		select {
		case <-r.newer:
		case <-due:
			waiting = false
		case <-ctx.Done():
			return false
		}
		if len(r.history(ctx, under, r.m.SentAt)) > 0 {
			return true
		}
		if r.m.Main && len(r.history(ctx, r.m.Address, r.m.SentAt)) > 0 {
			return true
		}
	}
	return false
}
