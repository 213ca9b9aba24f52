package inbox

import (
	"context"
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
	recent, recentFor = 40, 30 * 24 * time.Hour
	// followUpFor is how long after a room's last post the same person is taken to be carrying on.
	followUpFor = 10 * time.Minute
	electFor    = 8 * time.Second
	// A channel has electionBurst elections in hand, and one more each electEvery.
	electionBurst, electEvery = 10, 5 * time.Second
	// A paced turn starts this long after its post, which leaves the model time to land within 9 s.
	paceFrom, paceUntil = 3 * time.Second, 6 * time.Second
)

// Election is a question to a cheap model, which one of the candidates pays for.
type Election struct {
	Candidates         []agent.Agent
	Speaker            chat.Identity
	Instructions, Text string
}

// elect decides whether this agent answers a post that addresses nobody.
func (s *sorting) elect(ctx context.Context, mode route.ReplyMode) (route.Reason, error) {
	// Each app has its own copy of the post, and one call serves them all.
	winner, err, _ := s.electing.Do(s.m.Thread.Channel+" "+string(s.m.ID), func() (any, error) {
		if picked, err := s.Store.GetPick(ctx, s.m.Thread.Channel, s.m.ID); !store.NotFound(err) {
			return picked, err
		}
		choice, err := s.choose(ctx)
		if err != nil {
			return nil, err
		}
		return s.propose(ctx, choice)
	})
	switch {
	case err != nil || winner != s.agent.ID:
		return route.NotElected, err
	case mode == route.Social && s.overtaken(ctx):
		return route.Overtaken, ctx.Err()
	}
	return route.Elected, ctx.Err()
}

// choose returns "" for nobody, as it does after any failure of the surface or the model.
func (s *sorting) choose(ctx context.Context) (_ chat.AgentID, err error) {
	if s.m.Sender, err = s.sender(ctx); err != nil || s.m.Sender.Bot || time.Since(s.m.SentAt) > staleAfter {
		return "", err
	}
	asking, cancel := context.WithTimeout(ctx, electFor)
	defer cancel()
	line := s.m.Address
	if !s.m.Main {
		line.Thread.ID = ""
	}
	posts := slices.DeleteFunc(s.history(asking, line, s.m.SentAt.Add(-recentFor)), func(p chat.Inbound) bool { return !p.SentAt.Before(s.m.SentAt) })
	posts = posts[max(len(posts)-recent, 0):]
	candidates, err := s.candidates(ctx, posts)
	if err != nil || len(candidates) == 0 {
		return "", err
	}
	if last, err := s.followsUp(ctx, posts); err != nil || slices.ContainsFunc(candidates, func(a agent.Agent) bool { return a.ID == last }) {
		return last, err
	}
	limiter, _ := s.elections.LoadOrStore(s.m.Thread.Channel, rate.NewLimiter(rate.Every(electEvery), electionBurst))
	if !limiter.(*rate.Limiter).Allow() {
		return "", nil
	}
	posts = append(posts[max(len(posts)-10, 0):], s.m)
	for i, p := range posts {
		posts[i].Text = s.Masker.MaskInput(surface.NameMentions(asking, s.app.Surface, p))
	}
	instructions, text := prompt.Election(candidates, posts)
	answer, err := s.Elect(asking, Election{candidates, s.m.Sender.ID.On(s.m.Thread.Surface), instructions, text})
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("an election failed, so nobody answers", "channel", s.m.Thread.Channel, "err", err)
	}
	for _, a := range candidates {
		if err == nil && strings.EqualFold(a.Handle, strings.Trim(answer, " \n\t@`*\"'.")) {
			return a.ID, nil
		}
	}
	return "", ctx.Err()
}

func (s *sorting) history(ctx context.Context, in chat.Address, after time.Time) (posts []chat.Inbound) {
	if historian, ok := s.app.Surface.(surface.HistoryReader); ok {
		posts, _ = historian.History(ctx, in, after) // an election can do without
	}
	return posts
}

// candidates are the roster and the agents among the posts, as far as they would serve the sender.
func (s *sorting) candidates(ctx context.Context, posts []chat.Inbound) (all []agent.Agent, _ error) {
	ids := slices.Clone(s.roster)
	for _, p := range posts {
		if p.Sender.ID == s.self {
			ids = append(ids, s.agent.ID)
		} else if app, ok := s.neighbours[p.Sender.ID]; ok {
			ids = append(ids, app.Agent)
		}
	}
	for i, id := range ids {
		if a := s.Agents.Get()[id]; a.Unavailable() == "" && slices.Index(ids, id) == i {
			if served, err := s.Accounts.Admits(ctx, s.Store.Queries, a.Allow, s.m.Sender, s.m.Thread.Surface); err != nil {
				return nil, err
			} else if served {
				all = append(all, a)
			}
		}
	}
	return all, nil
}

// followsUp returns the one agent that took the sender's post before, if no other person has spoken since.
func (s *sorting) followsUp(ctx context.Context, posts []chat.Inbound) (chat.AgentID, error) {
	if len(posts) == 0 || len(s.m.Mentions) > 0 || !s.m.Main || s.m.SentAt.Sub(posts[len(posts)-1].SentAt) > followUpFor {
		return "", nil
	}
	people := slices.DeleteFunc(slices.Clone(posts), func(p chat.Inbound) bool {
		_, isCommand := command.Parse(p)
		return p.Sender.Bot || isCommand
	})
	if len(people) == 0 || people[len(people)-1].Sender.ID != s.m.Sender.ID {
		return "", nil
	}
	before := people[len(people)-1].ID
	if picked, err := s.Store.GetPick(ctx, s.m.Thread.Channel, before); !store.NotFound(err) {
		return picked, err
	}
	taken, err := s.Store.FindInputs(ctx, before)
	if len(taken) != 1 {
		return "", err
	}
	return taken[0].Agent, err
}

// overtaken waits for a paced answer's time, and reports whether the room has gone on meanwhile.
func (s *sorting) overtaken(ctx context.Context) bool {
	// A post's time lies in the future after the clock has been set back.
	age := max(time.Since(s.m.SentAt), 0)
	due := time.After(paceFrom + rand.N(paceUntil-paceFrom) - age)
	under := s.m.Address
	under.Thread.ID = string(s.m.ID)
	for waiting := true; waiting; {
		select {
		case <-s.rung:
		case <-due:
			waiting = false
		case <-ctx.Done():
			return false
		}
		if len(s.history(ctx, under, s.m.SentAt)) > 0 || s.m.Main && len(s.history(ctx, s.m.Address, s.m.SentAt)) > 0 {
			return true
		}
	}
	return false
}
