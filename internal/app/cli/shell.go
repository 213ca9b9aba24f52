package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"parley/internal/app/client"
	"parley/internal/domain/chat"
	"parley/internal/lib/async"
)

const (
	// lookAtSizeEvery stands in for a signal, which Windows lacks.
	lookAtSizeEvery = 200 * time.Millisecond
	endOfInput      = "\x04"
	// awaitsLine turns bracketed paste on, which bash does each time that it is ready for a line.
	awaitsLine = "\x1b[?2004h"
)

// exitStatus is an error with nothing to say but the command's exit status.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func shellCommand(s *Settings) *cobra.Command {
	return &cobra.Command{
		Use: "shell ID", Short: "Open a shell in a conversation's sandbox", Args: cobra.ExactArgs(1),
		RunE: s.client(func(cmd *cobra.Command, c *client.Client, args []string) error {
			return runShell(cmd.Context(), c, chat.ConversationID(args[0]))
		}),
	}
}

func runShell(ctx context.Context, c *client.Client, id chat.ConversationID) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	rows, columns := screenSize()
	shell, err := c.Terminal(ctx, id, rows, columns)
	if err != nil {
		return err
	}
	defer shell.Close()

	screen := &shellScreen{prompted: make(chan struct{}, 1)}
	go sendKeys(ctx, shell, screen)
	go sendSizes(ctx, shell, rows, columns)
	end, err := shell.Show(ctx, screen)
	screen.restore(err != nil || end.Say != "")
	switch {
	case err != nil:
		return err
	case end.Say != "":
		return errors.New(end.Say)
	case end.Status != 0:
		return exitStatus(end.Status)
	}
	return nil
}

// shellScreen takes over the keyboard at the shell's first output. Until then Ctrl-C gives up the wait for the sandbox.
type shellScreen struct {
	begun bool
	// keyboard is nil unless the keyboard is raw.
	keyboard *term.State
	// prompts counts the times that the shell has been ready for a line. prompted is ready when that has grown.
	prompts  atomic.Int64
	prompted chan struct{}
}

func (s *shellScreen) Write(output []byte) (int, error) {
	if !s.begun {
		s.begun = true
		s.keyboard, _ = term.MakeRaw(int(os.Stdin.Fd())) // the input may be a pipe
		interpretEscapes(os.Stdout)
	}
	if prompts := bytes.Count(output, []byte(awaitsLine)); prompts > 0 {
		s.prompts.Add(int64(prompts))
		async.Notify(s.prompted)
	}
	return os.Stdout.Write(output)
}

// leaveModes shows the cursor, and ends colours, mouse reports, bracketed paste and the alternate screen.
const leaveModes = "\x1b[m\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?2004l\x1b[?1047l\r\n"

// restore gives the keyboard back. A program that was cut off has had no time to put the screen right.
func (s *shellScreen) restore(cutOff bool) {
	if s.begun && cutOff && term.IsTerminal(int(os.Stdout.Fd())) {
		fmt.Print(leaveModes)
	}
	if s.keyboard != nil {
		_ = term.Restore(int(os.Stdin.Fd()), s.keyboard) // it fails if the window has closed
	}
}

func screenSize() (rows, columns int) {
	columns, rows, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		return 24, 80
	}
	return rows, columns
}

// sendKeys ends a piped input with Ctrl-D. It repeats that, since only the program that is reading just then hears it.
func sendKeys(ctx context.Context, shell *client.Terminal, screen *shellScreen) {
	buffer := make([]byte, 32<<10)
	var lines int
	var inLine bool
	for {
		n, err := os.Stdin.Read(buffer)
		keys := buffer[:n]
		if n > 0 {
			inLine = keys[n-1] != '\n' && keys[n-1] != '\r'
		}
		if err != nil && inLine {
			// A shell takes no Ctrl-D in the middle of a line.
			keys = append(keys, '\n')
		}
		lines += bytes.Count(keys, []byte("\n")) + bytes.Count(keys, []byte("\r"))
		if shell.Type(ctx, keys) != nil {
			return
		}
		if err != nil {
			break
		}
	}
	tick := time.Tick(time.Second)
	for {
		select {
		case <-tick:
		case <-screen.prompted:
			// While lines are still unread, a command that reads them would get the key as one more byte.
			if screen.prompts.Load() <= int64(lines) {
				continue
			}
		}
		if shell.Type(ctx, []byte(endOfInput)) != nil {
			return
		}
	}
}

func sendSizes(ctx context.Context, shell *client.Terminal, rows, columns int) {
	for ctx.Err() == nil {
		time.Sleep(lookAtSizeEvery)
		nowRows, nowColumns := screenSize()
		if nowRows != rows || nowColumns != columns {
			rows, columns = nowRows, nowColumns
			_ = shell.Resize(ctx, rows, columns) // a lost connection shows in the output
		}
	}
}
