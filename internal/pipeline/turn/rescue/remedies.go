package rescue

import (
	"context"
	"slices"

	"parley/internal/domain/fault"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/runtime"
)

// remedy is one way to make a history usable again.
type remedy struct {
	// apply begins with the program stopped. It starts that, and returns its prompt, or fails with errNoRemedy.
	apply func(*rescue, context.Context) (runtime.Prompt, error)
	// done ends the line that people are told if the remedy works.
	done string
}

var (
	dropReasoning = &remedy{dropping(runtime.Reasoning), "the agent's earlier reasoning was left out"}
	dropMedia     = &remedy{dropping(runtime.Media), "earlier pictures and documents were left out"}
	dropPictures  = &remedy{(*rescue).withoutPictures, "this message's pictures were not shown to the model"}
	dropRecalled  = &remedy{(*rescue).withoutRecalled, "the agent was not told what it had missed"}
	compact       = &remedy{(*rescue).compact, "the agent's memory was compacted"}
	fromWhole     = &remedy{startingFrom(compose.Whole), "the agent carries on from this conversation's transcript"}
	fromBrief     = &remedy{startingFrom(compose.Brief), "the agent carries on from the end of the transcript"}
	fromBare      = &remedy{startingFrom(compose.Bare), "the agent carries on without the earlier turns"}
)

// treatment is what a turn does about one cause.
type treatment struct {
	// trouble begins the line that people are told.
	trouble string
	// remedies has the gentlest first.
	remedies []*remedy
	// byProgram ends that line if the program has got over the failure by itself.
	byProgram string
	// onlyIfRepeated is set where a single failure is more likely the message's fault, or chance.
	onlyIfRepeated bool
}

// treatments has the causes for which a history can be to blame.
var treatments = map[fault.Cause]treatment{
	fault.ContextFull: {
		trouble:   "The model's context was full",
		remedies:  []*remedy{compact, fromWhole, fromBrief},
		byProgram: compact.done,
	},
	fault.TooLarge: {
		trouble:   "The request was too large for the provider",
		remedies:  []*remedy{dropMedia, dropPictures, compact, fromWhole, fromBrief},
		byProgram: compact.done,
	},
	fault.BadMedia: {
		trouble:   "The provider could not read a picture or a document",
		remedies:  []*remedy{dropPictures, dropMedia, fromWhole, fromBrief},
		byProgram: "the agent went on without it",
	},
	fault.BadHistory: {
		trouble:   "The provider refused the history",
		remedies:  []*remedy{dropReasoning, fromWhole, fromBare},
		byProgram: dropReasoning.done,
	},
	fault.BadRequest: {
		trouble:  "The provider refused the request",
		remedies: []*remedy{dropRecalled, dropPictures, dropReasoning, fromWhole, fromBare},
	},
	fault.Declined: {
		trouble:        "The provider's safeguards refused the history",
		remedies:       []*remedy{fromWhole, fromBare},
		onlyIfRepeated: true,
	},
	fault.Exited: {
		trouble:        "The agent's program quit again",
		remedies:       []*remedy{fromWhole},
		onlyIfRepeated: true,
	},
	fault.Unknown: {
		trouble:        "The agent's program failed again",
		remedies:       []*remedy{fromWhole},
		onlyIfRepeated: true,
	},
}

func (t treatment) line(done string) string { return t.trouble + ", so " + done + "." }

func dropping(item runtime.Item) func(*rescue, context.Context) (runtime.Prompt, error) {
	return func(s *rescue, ctx context.Context) (runtime.Prompt, error) {
		editor, ok := s.program.(runtime.Editor)
		if !ok || !s.hasMemory {
			return runtime.Prompt{}, errNoRemedy
		}
		dropped, err := editor.Drop(ctx, s.box(), item)
		if err != nil {
			s.Log.Warn("cannot edit the agent's memory", "err", err)
		}
		if err != nil || !dropped {
			return runtime.Prompt{}, errNoRemedy
		}
		return s.resume(ctx, s.prompt)
	}
}

func (s *rescue) withoutPictures(ctx context.Context) (runtime.Prompt, error) {
	if len(s.prompt.Images) == 0 {
		return runtime.Prompt{}, errNoRemedy
	}
	var note prompt.Builder
	note.PicturesLeftOut()
	return s.resume(ctx, runtime.Prompt{Text: s.prompt.Text + "\n" + note.String()})
}

// withoutRecalled is for a message that was refused in an earlier turn, which this turn's prompt recalls.
func (s *rescue) withoutRecalled(ctx context.Context) (runtime.Prompt, error) {
	draft := s.draft
	present := draft.Present()
	if !s.hasMemory || s.prompt.Text != draft.Prompt().Text || s.prompt.Text == present.Text {
		return runtime.Prompt{}, errNoRemedy
	}
	return s.resume(ctx, present)
}

func (s *rescue) compact(ctx context.Context) (runtime.Prompt, error) {
	if _, ok := s.program.(runtime.Compacter); !ok || !s.hasMemory {
		return runtime.Prompt{}, errNoRemedy
	}
	next, err := s.resume(ctx, s.prompt)
	if err != nil || s.onFresh {
		return next, err
	}
	result := s.watch(func() ending.Outcome { return s.Follower.Compact(ctx, s.draft) })
	if result.Ending == ending.Answered {
		return next, nil
	}
	if cause := result.Ending.Cause; cause == fault.None || cause.Passes() || ctx.Err() != nil {
		return runtime.Prompt{}, result.Ending
	}
	s.Log.Warn("cannot compact the agent's memory", "err", result.Err)
	if err := s.withdraw(ctx); err != nil {
		return runtime.Prompt{}, err
	}
	return runtime.Prompt{}, errNoRemedy
}

func startingFrom(recall compose.Recall) func(*rescue, context.Context) (runtime.Prompt, error) {
	return func(s *rescue, ctx context.Context) (runtime.Prompt, error) {
		p, err := s.Restarter.afresh(ctx, s.draft, recall)
		if err != nil {
			return p, err
		}
		same := func(tried runtime.Prompt) bool { return tried.Text == p.Text && len(tried.Images) == len(p.Images) }
		if slices.ContainsFunc(s.triedAfresh, same) {
			return p, errNoRemedy
		}
		s.triedAfresh = append(s.triedAfresh, p)
		s.onFresh = true
		s.Memory.SetAside()
		return p, s.Restarter.start(ctx)
	}
}
