package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"parley/internal/app/client"
	"parley/internal/domain/chat"
)

const (
	// lookAtSizeEvery stands in for a signal, which Windows lacks.
	lookAtSizeEvery = 200 * time.Millisecond
	endOfInput      = "\x04"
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

	screen := &shellScreen{}
	go sendKeys(ctx, shell)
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
}

func (s *shellScreen) Write(output []byte) (int, error) {
	if !s.begun {
		s.begun = true
		s.keyboard, _ = term.MakeRaw(int(os.Stdin.Fd())) // the input may be a pipe
		interpretEscapes(os.Stdout)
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
func sendKeys(ctx context.Context, shell *client.Terminal) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := os.Stdin.Read(buffer)
		if shell.Type(ctx, buffer[:n]) != nil {
			return
		}
		if err != nil {
			break
		}
	}
	for range time.Tick(time.Second) {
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
