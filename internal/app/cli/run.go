package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/app/terminal"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// runOptions are the flags of `parley run`.
type runOptions struct {
	id, model, saveIn     string
	repos, files          []string
	stdin                 stdinMode
	asJSON, final, noSave bool
}

func runCommand(s *Settings) *cobra.Command {
	o := &runOptions{stdin: stdinAuto}
	cmd := &cobra.Command{
		Use: "run AGENT TEXT", Short: "Run one turn", Args: cobra.MinimumNArgs(2),
		Long: "Run one turn. The answer goes to stdout; progress and the conversation's id go to stderr.\n" +
			"What is piped in goes under the TEXT, or is the text if that is -. Ctrl-C stops the turn.",
		Example: `  git diff | parley run claude "Review this"`,
		RunE:    s.client(o.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.id, "continue", "", "carry on the conversation with this `ID`")
	flags.StringArrayVar(&o.repos, "repo", nil, "add the repository `OWNER/NAME[#BRANCH]`; can be repeated")
	flags.StringArrayVar(&o.files, "file", nil, "send the file at `PATH`, or with - stdin; can be repeated")
	flags.StringVar(&o.model, "model", "", "use the model of this `NAME` in the conversation")
	flags.Var(&o.stdin, "stdin", "auto takes a pipe that begins within 3 s; wait has no limit; ignore leaves it unread")
	flags.StringVar(&o.saveIn, "save", "", "save the agent's files in this `FOLDER` (default: parley-ID)")
	flags.BoolVar(&o.noSave, "no-save", false, "leave the agent's files on the server")
	flags.BoolVar(&o.asJSON, "json", false, "print the outcome as one JSON object")
	flags.BoolVar(&o.final, "final", false, "print only the agent's last words, and no progress")
	cmd.MarkFlagsMutuallyExclusive("json", "final")
	cmd.MarkFlagsMutuallyExclusive("save", "no-save")
	return cmd
}

var errLateInput = errors.New("stdin began after the message had gone without it; run this again with --stdin wait")

func (o *runOptions) run(cmd *cobra.Command, c *client.Client, args []string) error {
	if cmd.Flags().Changed("continue") && o.id == "" {
		return errors.New("--continue needs an id from `parley threads`")
	}
	text, idle, err := o.text(cmd, strings.Join(args[1:], " "))
	if err != nil {
		return err
	}
	if err := checkText(text); err != nil {
		return err
	}
	receipt, err := o.send(cmd, c, args[0], text)
	if err != nil {
		return err
	}
	if !o.final {
		cmd.PrintErrln("conversation", oneLine(string(receipt.ID)))
	}
	if err := o.answer(cmd, c, receipt); err != nil {
		return err
	}
	if idle != nil && idle.hasBegun() {
		return errLateInput
	}
	return nil
}

// text gives the message's text, with what is piped. idle is set if it stopped waiting for a pipe.
func (o *runOptions) text(cmd *cobra.Command, words string) (text string, idle *piped, _ error) {
	attached := slices.Contains(o.files, "-")
	switch {
	case words == "-" && attached:
		return "", nil, errors.New("stdin can be the text or a file, but not both")
	case words == "-":
		input, err := readText(cmd.InOrStdin()).wait(cmd.Context())
		return string(input), nil, err
	case attached || o.stdin == stdinIgnore || o.stdin == stdinAuto && isDevice(cmd.InOrStdin()):
		return words, nil, nil
	}
	pipe := readText(cmd.InOrStdin())
	if o.stdin == stdinAuto && !pipe.endsSoon(cmd.Context()) {
		if !pipe.hasBegun() {
			cmd.PrintErrf("· Nothing came on stdin in %v, so it is left out. --stdin wait or ignore settles that.\n",
				pipePatience)
			return words, pipe, nil
		}
		cmd.PrintErrln("· Waiting for the end of stdin.")
	}
	input, err := pipe.wait(cmd.Context())
	if len(input) > resource.MaxText {
		return "", nil, checkText(string(input))
	}
	return withPiped(words, string(input)), nil, err
}

func (o *runOptions) send(cmd *cobra.Command, c *client.Client, agent, text string) (resource.Receipt, error) {
	uploads, err := upload(cmd, c, o.files)
	if err != nil {
		return resource.Receipt{}, err
	}
	if o.id == "" {
		start := resource.Start{Agent: agent, Text: text, Repos: o.repos, Files: uploads, Model: o.model}
		return c.Start(cmd.Context(), "", start)
	}
	message := resource.Message{Agent: agent, Text: text, Repos: o.repos, Files: uploads, Model: o.model}
	return c.Send(cmd.Context(), chat.ConversationID(o.id), "", message)
}

// outcome is what --json prints.
type outcome struct {
	resource.Answer
	// Saved has the paths of the agent's files.
	Saved []string `json:"saved,omitempty"`
}

// answer follows a message to its outcome, prints that, and saves its files. Any outcome but an answer is an error.
func (o *runOptions) answer(cmd *cobra.Command, c *client.Client, r resource.Receipt) error {
	p := &progress{answer: cmd.OutOrStdout(), notes: cmd.ErrOrStderr(), quiet: o.final}
	p.live = !o.asJSON && !o.final && isTerminal(os.Stdout)
	tracker := resource.Track(r.ID, r.Message)
	lost := follow(cmd, c, r, tracker, p)
	out := outcome{Answer: tracker.Answer()}
	p.endLine()
	if !o.asJSON && (!p.live || out.Turn == "") {
		o.print(cmd.OutOrStdout(), out.Answer, tracker.Summary.Result)
	}
	if lost == nil {
		p.footer(&tracker.Summary)
	}
	var saveErr, printErr, failure error
	out.Saved, saveErr = o.save(cmd, c, out.Answer)
	if o.asJSON {
		printErr = PrintJSON(cmd.OutOrStdout(), out)
	}
	if out.State == resource.Failed {
		failure = errors.New(out.Say)
	}
	return errors.Join(lost, failure, saveErr, printErr)
}

// print gives a pipe the answer exactly. result is the JSON that the answer ends in, if there is any.
func (o *runOptions) print(w io.Writer, a resource.Answer, result *event.Result) {
	text := strings.TrimSuffix(a.Text, "\n")
	switch {
	case result != nil:
		text = string(result.Value)
	case o.final:
		text = a.Final
	}
	if a.Turn == "" || isTerminal(os.Stdout) {
		text = terminal.Printable(text)
	}
	if text != "" {
		fmt.Fprintln(w, text)
	}
}

// save fails only for a folder that was asked for, so that a script in a read-only place still gets its answer.
func (o *runOptions) save(cmd *cobra.Command, c *client.Client, a resource.Answer) ([]string, error) {
	if o.noSave {
		return nil, nil
	}
	// A folder of their own keeps the files from being taken for a project's, such as a Makefile.
	dir := cmp.Or(o.saveIn, portableName("parley-"+string(a.Conversation)))
	paths, err := saveAttachments(context.WithoutCancel(cmd.Context()), c, a, dir)
	for _, path := range paths {
		cmd.PrintErrln("· saved", path)
	}
	if err != nil && o.saveIn == "" {
		cmd.PrintErrln("·", terminal.Printable(err.Error()))
		return paths, nil
	}
	return paths, err
}

// follow shows a message's turn until it has its outcome. When the command is interrupted, it stops the turn.
func follow(cmd *cobra.Command, c *client.Client, r resource.Receipt, t *resource.Tracker, p *progress) error {
	ctx := context.WithoutCancel(cmd.Context())
	defer context.AfterFunc(cmd.Context(), func() {
		if _, err := c.Stop(ctx, r.ID); err != nil {
			cmd.PrintErrln("parley:", err)
		}
	})()
	err := c.Stay(ctx, r.ID, r.After, func(e event.Event) bool {
		if t.Add(e) {
			p.add(e)
		}
		return !t.Over()
	})
	if err != nil {
		return fmt.Errorf("%w; the message is stored, and `parley why %s` says what became of it", err, r.Message)
	}
	return nil
}
