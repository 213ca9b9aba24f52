package policy

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"parley/internal/domain/event"
)

func TestASK2WhichToolsARuleCovers(t *testing.T) {
	for _, c := range []struct {
		pattern, tool string
		want          bool
	}{
		{"bank.pay", "bank.pay", true},
		{"bank.pay", "bank.payroll", false},
		{"bank.pay", "bank_pay", false},
		{"bank.*", "bank.pay", true},
		{"bank.*", "mybank.pay", false},
		{"*.pay", "bank.pay", true},
		{"Bank.PAY", "bank.pay", true},
		{"bank.pay", "Bank.PAY", true},
		{"*", "files/write", true},
		{"files/*", "files/a/write", true},
	} {
		if got := (Rule{Tool: c.pattern}).Matches(c.tool); got != c.want {
			t.Errorf("%q covers %q: got %v, want %v", c.pattern, c.tool, got, c.want)
		}
	}
}

// checkDecision decides on bank.pay with the rules in both orders, since their order must not matter.
func checkDecision(t *testing.T, rules Rules, usual Action, want Rule) {
	t.Helper()
	want.Tool = "bank.pay"
	reversed := slices.Clone(rules)
	slices.Reverse(reversed)
	for _, order := range []Rules{rules, reversed} {
		got := order.Decide("bank.pay", usual)
		if len(got.Marks) == 0 {
			got.Marks = nil
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("[%v], usually %s:\ngot  %+v\nwant %+v", order, usual, got, want)
		}
	}
}

func TestASK2DenyBeatsAskAndAskBeatsAllow(t *testing.T) {
	allow := Rule{Tool: "bank.pay", Action: Allow, Reason: "it is harmless"}
	ask := Rule{Tool: "bank.*", Action: Ask, Reason: "it is money"}
	deny := Rule{Tool: "*", Action: Deny, Reason: "the books are closed"}
	for _, c := range []struct {
		rules Rules
		want  Rule
	}{
		{Rules{allow}, allow},
		{Rules{allow, ask}, ask},
		{Rules{allow, deny}, deny},
		{Rules{ask, deny}, deny},
		{Rules{allow, deny, ask}, deny},
		// A reason comes only from a rule with the action that wins.
		{Rules{ask, {Tool: "*", Action: Ask}}, ask},
		{Rules{allow, {Tool: "*", Action: Deny}}, Rule{Action: Deny}},
	} {
		checkDecision(t, c.rules, Ask, c.want)
	}
}

func TestASK2AToolWithNoRuleGetsItsDefault(t *testing.T) {
	for _, usual := range []Action{Allow, Ask, Deny} {
		checkDecision(t, nil, usual, Rule{Action: usual})
		checkDecision(t, Rules{{Tool: "mail.*", Action: Deny, Confirm: true}}, usual, Rule{Action: usual})
	}
}

func TestASK11AToolThatIsDeniedByDefaultMustBeNamedExactly(t *testing.T) {
	for _, c := range []struct {
		rules Rules
		want  Action
	}{
		{Rules{{Tool: "*", Action: Allow, Reason: "anything goes"}}, Deny},
		{Rules{{Tool: "bank.*", Action: Ask}}, Deny},
		{Rules{{Tool: "bank.pay", Action: Allow}}, Allow},
		{Rules{{Tool: "Bank.Pay", Action: Allow}}, Allow},
		{Rules{{Tool: "bank.pay", Action: Allow}, {Tool: "*", Action: Ask}}, Ask},
	} {
		checkDecision(t, c.rules, Deny, Rule{Action: c.want})
	}
}

func TestASK3TheShortestDeadlineHolds(t *testing.T) {
	for _, c := range []struct{ first, second, want time.Duration }{
		{0, 0, 0},
		{0, 2 * time.Hour, 2 * time.Hour},
		{time.Minute, 2 * time.Hour, time.Minute},
	} {
		rules := Rules{{Tool: "*", Action: Ask, Deadline: c.first}, {Tool: "bank.*", Action: Ask, Deadline: c.second}}
		checkDecision(t, rules, Allow, Rule{Action: Ask, Deadline: c.want})
	}
}

func TestASK3TheMarksOfEveryRuleAddUp(t *testing.T) {
	type marks = map[string]event.Mark
	rules := Rules{
		{Tool: "bank.*", Action: Ask, Marks: marks{"to": event.Recipient}},
		{Tool: "bank.pay", Action: Allow, Marks: marks{"sum": event.Amount, "to": event.Host}},
	}
	checkDecision(t, rules, Allow, Rule{Action: Ask, Marks: marks{"to": event.Recipient, "sum": event.Amount}})
	if len(rules[0].Marks) != 1 {
		t.Errorf("deciding changed a rule's own marks to %v", rules[0].Marks)
	}
}

func TestASK5AConditionOfAnyRuleHolds(t *testing.T) {
	rules := Rules{{Tool: "bank.*", Action: Ask, Confirm: true}, {Tool: "bank.pay", Action: Ask, Fixed: true}}
	checkDecision(t, rules, Allow, Rule{Action: Ask, Confirm: true, Fixed: true})
}

func TestASK2APolicyIsDescribedWithEveryCondition(t *testing.T) {
	marks := map[string]event.Mark{"to": event.Recipient}
	rules := Rules{
		{Tool: "shell", Action: Allow},
		{Tool: "bank.*", Action: Ask, Confirm: true, Fixed: true, Deadline: time.Minute, Marks: marks},
	}
	const want = "shell: allow; bank.*: ask, typed, not editable, within 1m0s, marks to as recipient"
	if got := rules.String(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
