package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/terminal"
)

// listing makes a command that prints what it gets from the server: as a table, or with --json as it came.
func listing[T any](
	s *Settings, cmd *cobra.Command,
	get func(*cobra.Command, *client.Client, []string) (T, error), show func(io.Writer, T),
) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = s.client(func(cmd *cobra.Command, c *client.Client, args []string) error {
		got, err := get(cmd, c, args)
		if err != nil {
			return err
		}
		if *asJSON {
			return PrintJSON(cmd.OutOrStdout(), got)
		}
		show(cmd.OutOrStdout(), got)
		return nil
	})
	return cmd
}

// table prints a header, whose names are parted by spaces, and a row for each item.
func table[T any](w io.Writer, header string, items []T, row func(T) []string) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer columns.Flush()
	fmt.Fprintln(columns, strings.ReplaceAll(header, " ", "\t"))
	for _, item := range items {
		cells := row(item)
		for i := range cells {
			cells[i] = cmp.Or(oneLine(cells[i]), "-")
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
}

func oneLine(s string) string { return strings.Join(strings.Fields(terminal.Printable(s)), " ") }

// when is a time for a table, or "" for the zero one.
func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04")
}

// PrintJSON prints what a command gives for --json.
func PrintJSON[T any](w io.Writer, v T) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(v)
}

// isTerminal also knows the terminal of Git for Windows, which programs see as a pipe.
func isTerminal(f *os.File) bool { return isatty.IsTerminal(f.Fd()) || isatty.IsCygwinTerminal(f.Fd()) }
