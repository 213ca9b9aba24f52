package command

import (
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

var skills = command{
	name: "skill",
	args: "[NAME ARGS]",
	does: "list the skills, or start one",
	acts: withArgs,
	run:  runSkill,
}

func runSkill(r running) (Result, error) {
	if s, ok := r.Agent.Skill(r.word()); ok {
		return Result{Request: store.AnswerRequest{Skill: s.Name}}, nil
	}
	if len(r.Agent.Skills) == 0 {
		return say("%s has no skills. The owner adds them under `skills`.", r.Agent.Handle)
	}
	lines := []string{"Start one with !skill NAME and what it should work on."}
	if r.Args != "" {
		lines[0] = "No skill is named " + chat.Clip(r.word(), 64) + ". There are:"
	}
	for _, s := range r.Agent.Skills {
		lines = append(lines, strings.TrimSuffix(s.Name+": "+chat.Clip(s.Description, 160), ": "))
	}
	return say("%s", strings.Join(lines, "\n"))
}
