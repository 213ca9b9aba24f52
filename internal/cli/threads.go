package cli

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"parley/internal/api"
	"parley/internal/chat"
)

func threadsCommand(s *settings) *cobra.Command {
	var days, limit int
	var after string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "threads", Short: "List conversations, newest first", Args: cobra.NoArgs,
		RunE: s.client(func(cmd *cobra.Command, c *api.Client, _ []string) error {
			page, err := c.Threads(cmd.Context(), days, limit, chat.ConversationID(after))
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), page)
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tSURFACE\tPLACE\tAGENT\tTURN\tSPEAKER\tUPDATED")
			for _, t := range page.Threads {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", t.ID, t.Surface, cell(t.Place), t.Agent, cell(t.Turn), cell(t.Speaker),
					t.Updated.Local().Format("2006-01-02 15:04"))
			}
			if err = table.Flush(); page.Next != "" {
				cmd.PrintErrf("There are more. Add `--after %s`.\n", page.Next)
			}
			return err
		}),
	}
	cmd.Flags().IntVar(&days, "days", 7, "list those started in the last `N` days")
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `N`")
	cmd.Flags().StringVar(&after, "after", "", "go on after this `ID`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func cell(s string) string { return cmp.Or(oneLine(s), "-") }

func oneLine(s string) string { return strings.Join(strings.Fields(printable(s)), " ") }
