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

	"parley/internal/app/terminal"

	"golang.org/x/term"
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

func (i interview) say(format string, args ...any) { fmt.Fprintf(i.out, format+"\n", args...) }

func (i interview) ask(q question) (string, error) {
	for {
		if q.usual != "" {
			fmt.Fprintf(i.out, "%s [%s]: ", q.text, q.usual)
		} else {
			fmt.Fprintf(i.out, "%s: ", q.text)
		}
		line, err := i.read(q.secret)
		if err != nil {
			return "", fmt.Errorf("%w; nothing was saved", err)
		}
		answer := cmp.Or(strings.Trim(line, " \t\r\n\"'\ufeff"), q.usual)
		if err := q.check(answer); err != nil {
			i.say("  %s", terminal.Printable(err.Error()))
			continue
		}
		return answer, nil
	}
}

// read gives up on Ctrl-C, with the terminal as it was.
func (i interview) read(secret bool) (string, error) {
	type result struct {
		line string
		err  error
	}
	stdin, done := int(os.Stdin.Fd()), make(chan result, 1)
	state, notTerminal := term.GetState(stdin)
	go func() {
		if notTerminal == nil && secret {
			line, err := term.ReadPassword(stdin)
			done <- result{string(line), err}
		} else if line, err := i.lines.ReadString('\n'); line != "" {
			done <- result{line, nil}
		} else {
			done <- result{"", fmt.Errorf("the answers ended: %w", err)}
		}
	}()
	select {
	case r := <-done:
		if notTerminal != nil || secret {
			i.say("")
		}
		return r.line, r.err
	case <-i.ctx.Done():
		if notTerminal == nil {
			_ = term.Restore(stdin, state) // the command is ending either way
		}
		return "", errors.New("interrupted")
	}
}
