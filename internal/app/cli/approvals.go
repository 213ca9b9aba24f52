package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"parley/internal/app/cli/interview"
	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/app/terminal"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

func approvalsCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "List and decide the questions and approvals that are waiting",
		Args:  cobra.NoArgs,
	}
	show := &cobra.Command{Use: "show ASK_ID", Short: "Show one; --json has its arguments uncut", Args: cobra.ExactArgs(1)}
	approve := &cobra.Command{
		Use:   "approve ASK_ID",
		Short: "Approve a call, with --set after changing it",
		Args:  cobra.ExactArgs(1),
	}
	allow := &cobra.Command{
		Use:   "allow ASK_ID",
		Short: "Allow for its thread what `show` says it covers",
		Args:  cobra.ExactArgs(1),
	}
	deny := &cobra.Command{Use: "deny ASK_ID [REASON]", Short: "Deny a call", Args: cobra.MinimumNArgs(1)}
	answer := &cobra.Command{
		Use:   "answer ASK_ID [TEXT]",
		Short: "Answer a question, with --set if it has a form",
		Args:  cobra.MinimumNArgs(1),
	}
	getAll := func(cmd *cobra.Command, c *client.Client, _ []string) (resource.Approvals, error) {
		return c.Approvals(cmd.Context())
	}
	getOne := func(cmd *cobra.Command, c *client.Client, args []string) (resource.ApprovalInFull, error) {
		return c.Approval(cmd.Context(), args[0])
	}
	cmd.AddCommand(
		listing(s, show, getOne, showApproval),
		decisionCommand(s, chat.Approve, approve),
		decisionCommand(s, chat.Allow, allow),
		allowedCommand(s),
		revokeAllowedCommand(s),
		decisionCommand(s, chat.Deny, deny),
		decisionCommand(s, chat.Answer, answer),
	)
	return listing(s, cmd, getAll, showApprovals)
}

func showApprovals(w io.Writer, all resource.Approvals) {
	table(w, "ID SORT AGENT CONVERSATION UNTIL WHAT", all.Approvals, func(a resource.Approval) []string {
		what := chat.Clip(cmp.Or(a.Tool, a.Text), 60)
		return []string{a.ID, string(a.Sort), a.Agent, string(a.Conversation), when(a.Deadline), what}
	})
}

func showApproval(w io.Writer, a resource.ApprovalInFull) {
	for _, line := range terminal.Asked(a.Asked) {
		fmt.Fprintln(w, terminal.Printable(line))
	}
	for _, f := range a.Fields {
		if !a.Open() {
			takes := cmp.Or(strings.Join(f.Choices, " | "), string(f.Kind), "text")
			if a.Typed && len(f.Value) > 0 {
				takes += " (default: " + strings.Join(f.Value, ", ") + ")"
			}
			fmt.Fprintf(w, "  --set %s=  %s\n", oneLine(f.Name), oneLine(takes))
		}
	}
	if a.Outcome != nil {
		fmt.Fprintln(w, oneLine(a.Outcome.Say()))
	}
}

func decisionCommand(s *Settings, action chat.Action, cmd *cobra.Command) *cobra.Command {
	var set []string
	d := chat.Decision{Action: action}
	if action == chat.Approve || action == chat.Answer {
		cmd.Flags().StringArrayVar(&set, "set", nil, "give a field a value, as `NAME=VALUE`; repeat it for a list")
	}
	if action == chat.Approve {
		cmd.Flags().StringVar(&d.Confirm, "confirm", "", "the tool's `NAME`, for a call that needs it typed")
	}
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, args []string) (none event.Decided, err error) {
		d.Text = strings.Join(args[1:], " ")
		d.Values = chat.Values{}
		for _, pair := range set {
			name, value, ok := strings.Cut(pair, "=")
			if !ok {
				return none, fmt.Errorf("--set takes NAME=VALUE, not %q", pair)
			}
			d.Values[name] = append(d.Values[name], value)
			if action == chat.Approve {
				d.Action = chat.Edit
			}
		}
		if action == chat.Approve && d.Confirm == "" {
			if d.Confirm, err = confirmation(cmd, c, args[0]); err != nil {
				return none, err
			}
		}
		return c.Decide(cmd.Context(), args[0], d)
	}, func(w io.Writer, outcome event.Decided) {
		for _, line := range terminal.Decided(outcome) {
			fmt.Fprintln(w, oneLine(line))
		}
	})
}

// confirmation has a person at a terminal type what a call needs, after seeing the call.
func confirmation(cmd *cobra.Command, c *client.Client, id string) (string, error) {
	a, err := c.Approval(cmd.Context(), id)
	switch {
	case err != nil || a.Confirm == "" || a.Outcome != nil:
		return "", nil //nolint:nilerr // the decision itself gets the cause
	case !isTerminal(os.Stdin):
		return "", fmt.Errorf("that call needs a typed confirmation; add --confirm %s", a.Confirm)
	}
	showApproval(cmd.ErrOrStderr(), a)
	question := interview.Question{Text: "Type " + a.Confirm + " to approve", Check: interview.AnyAnswer}
	return interview.AtTerminal(cmd).Ask(question)
}
