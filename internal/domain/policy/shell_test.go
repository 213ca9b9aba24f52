package policy_test

import (
	"strings"
	"testing"

	"parley/internal/domain/cmdline"
	"parley/internal/domain/policy"
)

func forCommand(action policy.Action, beginning string) policy.Rule {
	return policy.Rule{Tool: "shell", Action: action, Commands: []cmdline.Beginning{strings.Fields(beginning)}}
}

func TestGRANT1TheStrictestCommandOfALineCounts(t *testing.T) {
	const allow, ask, deny = policy.Allow, policy.Ask, policy.Deny
	git, noCurl := forCommand(allow, "git"), forCommand(deny, "curl")
	whole := func(action policy.Action) policy.Rule { return policy.Rule{Tool: "*", Action: action} }
	for _, c := range []struct {
		rules policy.Rules
		lines map[string]policy.Action
	}{
		{nil, map[string]policy.Action{"curl x": allow, "$X 'open": allow}},
		{policy.Rules{git}, map[string]policy.Action{"git log": allow, "git log; ls": ask, "git log > f": ask, "": ask}},
		{policy.Rules{git, whole(ask)}, map[string]policy.Action{"git log": allow, "ls": ask}},
		{policy.Rules{git, whole(allow)}, map[string]policy.Action{"ls": allow, "$X": allow}},
		{policy.Rules{git, whole(deny)}, map[string]policy.Action{"git log": deny}},
		{policy.Rules{noCurl}, map[string]policy.Action{"ls $X > f": allow, "ls; curl": deny, "$X": ask, "sh x": ask}},
		{policy.Rules{noCurl, forCommand(allow, "curl -I")}, map[string]policy.Action{"curl -I x": deny}},
		{policy.Rules{noCurl, forCommand(allow, "sh ci")}, map[string]policy.Action{"sh ci": allow, "sh x": ask}},
		{
			policy.Rules{git, forCommand(ask, "git push"), forCommand(deny, "git push -f")},
			map[string]policy.Action{"git log": allow, "git push": ask, "git pu{sh,}": ask, "git -C a push b -f": deny},
		},
	} {
		for text, want := range c.lines {
			if got := c.rules.DecideLine(cmdline.Parse(text)); got.Action != want {
				t.Errorf("under %q, %q is %s, want %s", c.rules, text, got.Action, want)
			}
		}
	}
}

func TestGRANT1ARuleForACommandCountsAsALimitOnTheShellAlone(t *testing.T) {
	for _, action := range []policy.Action{policy.Allow, policy.Ask, policy.Deny} {
		rules := policy.Rules{forCommand(action, "curl")}
		shell, edit := rules.Decide("shell", policy.Allow), rules.Decide("edit", policy.Allow)
		if shell.Action != policy.Ask || edit.Action != policy.Allow {
			t.Errorf("under %q the shell is %s, and an edit %s", rules, shell.Action, edit.Action)
		}
	}
}

func TestGRANT7ABeginningDoesNotAnswerANarrowerRule(t *testing.T) {
	rules := policy.Rules{forCommand(policy.Ask, "git push"), forCommand(policy.Ask, "git push --force")}
	for text, want := range map[string]bool{"git push origin": true, "git push --force": false, "git push *": false} {
		if got := rules.DecideLine(cmdline.Parse(text)).Needs[0].MetBy(cmdline.Beginning{"git", "push"}); got != want {
			t.Errorf("git push meets %q: %t", text, got)
		}
	}
}
