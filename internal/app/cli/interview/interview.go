// Package interview asks the person at the command line.
package interview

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

// Interview asks questions at a terminal, or reads the answers from a pipe, one to a line.
type Interview struct {
	Ctx   context.Context
	Lines *bufio.Reader
	Out   io.Writer
}

// Question is asked until Check has no objection.
type Question struct {
	Text, Usual string
	Secret      bool
	Check       func(string) error
}

// AtTerminal asks on stderr, which leaves stdout to the command's result.
func AtTerminal(cmd *cobra.Command) Interview {
	return Interview{Ctx: cmd.Context(), Lines: bufio.NewReader(os.Stdin), Out: cmd.ErrOrStderr()}
}

// AnyAnswer is the Check that has no objection.
func AnyAnswer(string) error { return nil }

// Say prints a line.
func (i Interview) Say(format string, args ...any) { fmt.Fprintf(i.Out, format+"\n", args...) }

// Complain says what is wrong with an answer.
func (i Interview) Complain(err error) { i.Say("  %s", terminal.Printable(err.Error())) }

// Ask returns the first answer that passes the check.
func (i Interview) Ask(q Question) (string, error) {
	for {
		if q.Usual != "" {
			fmt.Fprintf(i.Out, "%s [%s]: ", q.Text, q.Usual)
		} else {
			fmt.Fprintf(i.Out, "%s: ", q.Text)
		}
		line, err := i.Read(q.Secret)
		if err != nil {
			return "", err
		}
		answer := cmp.Or(strings.Trim(line, " \t\r\n\"'\ufeff"), q.Usual)
		if err := q.Check(answer); err != nil {
			i.Complain(err)
			continue
		}
		return answer, nil
	}
}

var errInterrupted = errors.New("interrupted")

// Read waits for one line. It gives up on Ctrl-C, and leaves the terminal as it was.
func (i Interview) Read(secret bool) (string, error) {
	type result struct {
		line string
		err  error
	}
	// An interrupted read is still waiting for its line.
	if i.Ctx.Err() != nil {
		return "", errInterrupted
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
			i.Say("")
		}
		return r.line, r.err
	case <-i.Ctx.Done():
		if atTerminal {
			_ = term.Restore(stdin, state) // the command is ending either way
		}
		return "", errInterrupted
	}
}

func (i Interview) readLine(hidden bool) (string, error) {
	if hidden {
		line, err := term.ReadPassword(int(os.Stdin.Fd()))
		return string(line), err
	}
	line, err := i.Lines.ReadString('\n')
	if line == "" {
		return "", fmt.Errorf("the answers ended: %w", err)
	}
	return line, nil
}
