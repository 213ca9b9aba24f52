package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/app/terminal"
	"parley/internal/domain/chat"
)

func connectCommand(s *Settings) *cobra.Command {
	return &cobra.Command{
		Use: "connect ID|AGENT", Short: "Chat in a conversation, or in a new one with an agent", Args: cobra.ExactArgs(1),
		Long: "Replay a conversation, follow it, and send to it. A message sent during a turn steers that turn.\n" +
			"Away from a terminal, each line of stdin is a message, and it ends once those are answered.",
		RunE: s.client(func(cmd *cobra.Command, c *client.Client, args []string) error {
			chat, err := findChat(cmd.Context(), c, args[0])
			if err != nil {
				return err
			}
			if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && term.IsTerminal(int(os.Stdin.Fd())) {
				return chat.Run(cmd.Context(), width)
			}
			return chat.Pipe(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		}),
	}
}

func findChat(ctx context.Context, c *client.Client, name string) (*terminal.Chat, error) {
	all, err := c.Agents(ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(all.Agents, func(a resource.Agent) bool { return a.Handle == name }) {
		return &terminal.Chat{Client: c, Agent: name}, nil
	}
	found, err := c.Conversation(ctx, chat.ConversationID(name))
	t := &terminal.Chat{Client: c, Agent: found.Agent, ID: found.ID}
	switch {
	case found.Parent != "":
		t.WatchOnly = fmt.Sprintf("Watching only, since it is a child of %s.", found.Parent)
	case found.Surface != chat.API:
		t.WatchOnly = fmt.Sprintf("Watching only. Reply on %s: %s", found.Surface, found.Link)
	case found.WatchOnly:
		t.WatchOnly = "Watching only, since it takes no follow-up."
	}
	return t, err
}
