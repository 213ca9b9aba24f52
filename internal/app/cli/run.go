package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

func runCommand(s *Settings) *cobra.Command {
	var id string
	var repos []string
	cmd := &cobra.Command{
		Use: "run AGENT TEXT", Short: "Run one turn", Args: cobra.MinimumNArgs(2),
		Long: "Run one turn. The answer goes to stdout; progress and the conversation's id go to stderr.\n" +
			"A TEXT of - is read from stdin. Ctrl-C stops the turn.",
		RunE: s.client(func(cmd *cobra.Command, c *client.Client, args []string) error {
			text, err := readText(cmd.InOrStdin(), args[1:])
			if err != nil {
				return err
			}
			var receipt resource.Receipt
			switch {
			case !cmd.Flags().Changed("continue"):
				receipt, err = c.Start(cmd.Context(), "", resource.Start{Agent: args[0], Text: text, Repos: repos})
			case id == "":
				err = errors.New("--continue needs an id from `parley threads`")
			default:
				message := resource.Message{Agent: args[0], Text: text, Repos: repos}
				receipt, err = c.Send(cmd.Context(), chat.ConversationID(id), "", message)
			}
			if err != nil {
				return err
			}
			cmd.PrintErrln("conversation", receipt.ID)
			return follow(cmd, c, receipt)
		}),
	}
	cmd.Flags().StringVar(&id, "continue", "", "carry on the conversation with this `ID`")
	cmd.Flags().StringArrayVar(&repos, "repo", nil, "add the repository `OWNER/NAME[#BRANCH]`; can be repeated")
	return cmd
}

func readText(stdin io.Reader, words []string) (string, error) {
	text := strings.Join(words, " ")
	if text == "-" {
		decoded := transform.NewReader(stdin, unicode.BOMOverride(transform.Nop))
		data, err := io.ReadAll(io.LimitReader(decoded, resource.MaxText+1))
		if err != nil {
			return "", err
		}
		text = string(data)
	}
	if len(text) > resource.MaxText {
		return "", fmt.Errorf("the text is over %d KiB; send less at a time", resource.MaxText>>10)
	}
	if !utf8.ValidString(text) {
		return "", errors.New("the text is not UTF-8; convert it with `iconv -t utf-8`")
	}
	return text, nil
}

// follow shows the turn that answers a message. When the command is interrupted, it stops the turn and shows that.
func follow(cmd *cobra.Command, c *client.Client, r resource.Receipt) error {
	ctx := context.WithoutCancel(cmd.Context())
	defer context.AfterFunc(cmd.Context(), func() {
		if _, err := c.Stop(ctx, r.ID); err != nil {
			cmd.PrintErrln("parley:", err)
		}
	})()
	p := newProgress(cmd.OutOrStdout(), cmd.ErrOrStderr(), r.Message)
	var outcome error
	err := c.Events(ctx, r.ID, r.After, client.Watcher{Event: func(e event.Event) bool {
		var over bool
		over, outcome = p.add(e)
		return !over
	}})
	if err != nil {
		p.finish()
		return fmt.Errorf("%w; the message is stored, and `parley why %s` says what became of it", err, r.Message)
	}
	return outcome
}
