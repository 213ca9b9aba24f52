package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/app/terminal"
	"parley/internal/domain/chat"
)

func transcriptCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "transcript ID",
		Short: "Print a conversation; --json has the tools' output too",
		Args:  cobra.ExactArgs(1),
	}
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, args []string) (resource.Transcript, error) {
		return c.Transcript(cmd.Context(), chat.ConversationID(args[0]))
	}, func(w io.Writer, all resource.Transcript) {
		for _, t := range all.Turns {
			printTurn(w, t)
		}
	})
}

func printTurn(w io.Writer, t resource.Turn) {
	note := func(text string) {
		if text != "" {
			fmt.Fprintln(w, "·", oneLine(text))
		}
	}
	for _, m := range t.Messages {
		quoted := strings.ReplaceAll(terminal.Printable(m.Text), "\n", "\n> ")
		fmt.Fprintf(w, "%s, %s:\n> %s\n\n", oneLine(m.Sender.Shown()), when(t.Started), quoted)
	}
	for _, todo := range t.Todos {
		note(todo.Shown().String())
	}
	for _, step := range t.Steps() {
		call := chat.Clip(step.Tool.Name+": "+step.Tool.Detail, maxDetail)
		switch {
		case step.Remark != "":
			note(step.Remark)
		case step.Tool.Subagent > 0:
			note(fmt.Sprintf("subagent %d: %s", step.Tool.Subagent, call))
		default:
			note(call)
		}
	}
	for _, call := range t.Approvals {
		note(call.Tool + ": " + call.Outcome.Say())
		for _, line := range terminal.Arguments(call.Arguments) {
			fmt.Fprintln(w, " ", oneLine(line))
		}
	}
	if t.Text != "" {
		fmt.Fprintln(w, terminal.Printable(t.Text))
	}
	for _, f := range t.Files {
		note("attached " + f.Name)
	}
	for _, text := range append(t.Notices, t.Say) {
		note(text)
	}
	if t.Private {
		note("Only its speaker can read this turn.")
	}
	if t.Undone {
		note("This turn was undone.")
	}
	fmt.Fprintln(w)
}
