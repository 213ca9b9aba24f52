package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"parley/internal/app/terminal"
)

// interview asks questions at a terminal, or reads the answers from a pipe, one to a line.
type interview struct {
	ctx   context.Context
	lines *bufio.Reader
	out   io.Writer
}

// question is asked until check has no objection.
type question struct {
	text, usual string
	secret      bool
	check       func(string) error
}

// interviewAtTerminal asks on stderr, which leaves stdout to the command's result.
func interviewAtTerminal(cmd *cobra.Command) interview {
	return interview{ctx: cmd.Context(), lines: bufio.NewReader(os.Stdin), out: cmd.ErrOrStderr()}
}

func anyAnswer(string) error { return nil }

func (i interview) say(format string, args ...any) { fmt.Fprintf(i.out, format+"\n", args...) }

func (i interview) complain(err error) { i.say("  %s", terminal.Printable(err.Error())) }

func (i interview) ask(q question) (string, error) {
	for {
		if q.usual != "" {
			fmt.Fprintf(i.out, "%s [%s]: ", q.text, q.usual)
		} else {
			fmt.Fprintf(i.out, "%s: ", q.text)
		}
		line, err := i.read(q.secret)
		if err != nil {
			return "", err
		}
		answer := cmp.Or(strings.Trim(line, " \t\r\n\"'\ufeff"), q.usual)
		if err := q.check(answer); err != nil {
			i.complain(err)
			continue
		}
		return answer, nil
	}
}

// read waits for one line. It gives up on Ctrl-C, and leaves the terminal as it was.
func (i interview) read(secret bool) (string, error) {
	type result struct {
		line string
		err  error
	}
	stdin := int(os.Stdin.Fd())
	state, err := term.GetState(stdin)
	atTerminal := err == nil
	done := make(chan result, 1)
	go func() {
		line, err := i.readLine(atTerminal && secret)
		done <- result{line, err}
	}()
	select {
	case r := <-done:
		if !atTerminal || secret {
			i.say("")
		}
		return r.line, r.err
	case <-i.ctx.Done():
		if atTerminal {
			_ = term.Restore(stdin, state) // the command is ending either way
		}
		return "", errors.New("interrupted")
	}
}

func (i interview) readLine(hidden bool) (string, error) {
	if hidden {
		line, err := term.ReadPassword(int(os.Stdin.Fd()))
		return string(line), err
	}
	line, err := i.lines.ReadString('\n')
	if line == "" {
		return "", fmt.Errorf("the answers ended: %w", err)
	}
	return line, nil
}
