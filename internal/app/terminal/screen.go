package terminal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
)

const (
	// maxPartial is how many rows of an unfinished line show.
	maxPartial = 8
	// maxUnsent is how many messages can be typed ahead while the server is away.
	maxUnsent = 32
)

// screen is the display for a terminal. Finished lines go into its history, so that it scrolls and searches as usual.
type screen struct {
	*Chat
	ctx     context.Context
	program *tea.Program
	width   atomic.Int64
	unsent  chan string

	// Only the program's own goroutine uses these.
	input   textarea.Model
	now     status
	leaving bool
}

type (
	tick struct{}
	// refused is a message that was not taken.
	refused string
)

var styles = map[kind]lipgloss.Style{heading: lipgloss.NewStyle().Bold(true), note: lipgloss.NewStyle().Faint(true)}

// Run chats at the terminal, which is that wide, until the person leaves. A turn that is running goes on.
func (c *Chat) Run(ctx context.Context, width int) error {
	c.prepare()
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	s := &screen{Chat: c, ctx: ctx, unsent: make(chan string, maxUnsent), input: newInput()}
	s.width.Store(int64(width))
	s.program = tea.NewProgram(s, tea.WithContext(ctx))
	var lost error
	running.Go(func() {
		lost = c.follow(ctx, s)
		s.program.Quit()
	})
	running.Go(s.sendTyped)
	_, err := s.program.Run()
	if ctx.Err() != nil {
		err = nil
	}
	cancel()
	running.Wait()
	return errors.Join(err, lost)
}

func newInput() textarea.Model {
	input := textarea.New()
	input.Prompt = "> "
	input.ShowLineNumbers = false
	input.DynamicHeight = true
	input.MaxHeight = 6
	input.MaxContentHeight = 1 << 16
	input.KeyMap.InsertNewline.SetKeys("alt+enter", "shift+enter", "ctrl+j")
	look := textarea.Styles{}
	look.Cursor.Shape = tea.CursorBar
	input.SetStyles(look)
	input.SetVirtualCursor(false)
	input.SetHeight(1)
	input.Focus()
	return input
}

func (s *screen) sendTyped() {
	for {
		select {
		case text := <-s.unsent:
			if _, err := s.send(s.ctx, s, text); err != nil {
				s.change(s, func(sc *script) { sc.note("Not sent: " + err.Error()) })
				s.program.Send(refused(text))
			}
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *screen) rows(text string) []string {
	text = strings.ReplaceAll(Printable(text), "\t", "    ")
	width := max(int(s.width.Load())-1, 10)
	return strings.Split(ansi.Wrap(text, width, ""), "\n")
}

// print goes row by row, since the renderer cannot insert more than the window holds.
func (s *screen) print(l line) {
	for _, row := range s.rows(l.text) {
		if row == "" {
			row = " "
		}
		s.program.Send(tea.Println(styles[l.kind].Render(row))())
	}
}

func (s *screen) update(now status) { s.program.Send(now) }

func (s *screen) Init() tea.Cmd {
	return tea.Every(time.Second, func(time.Time) tea.Msg { return tick{} })
}

func (s *screen) Update(msg tea.Msg) (_ tea.Model, cmd tea.Cmd) {
	switch msg := msg.(type) {
	case tick:
		return s, s.Init()
	case status:
		s.now = msg
	case refused:
		s.input.InsertString(string(msg))
	case tea.WindowSizeMsg:
		s.width.Store(int64(msg.Width))
		s.input.SetWidth(msg.Width)
	case tea.KeyPressMsg:
		if cmd, handled := s.key(msg.String()); handled {
			return s, cmd
		}
	}
	if s.WatchOnly == "" {
		s.input, cmd = s.input.Update(msg)
	}
	return s, cmd
}

func (s *screen) key(key string) (cmd tea.Cmd, handled bool) {
	text := s.input.Value()
	switch {
	case key == "ctrl+c" && text != "":
		s.input.Reset()
	case key == "ctrl+c", key == "ctrl+d" && text == "":
		s.leaving = true
		cmd = tea.Quit
	case key == "esc" && async.IsClosed(s.begun):
		cmd = s.stop
	case key != "enter":
		return nil, false
	case strings.TrimSpace(text) != "" && len(s.unsent) < maxUnsent:
		s.unsent <- text
		s.input.Reset()
	}
	return cmd, true
}

func (s *screen) stop() tea.Msg {
	if _, err := s.Client.Stop(s.ctx, s.ID); err != nil {
		s.change(s, func(sc *script) { sc.note("Not stopped: " + err.Error()) })
	}
	return nil
}

func (s *screen) View() tea.View {
	var rows []string
	if s.now.partial != "" {
		rows = s.rows(chat.ClipStart(s.now.partial, 8<<10))
		rows = rows[max(len(rows)-maxPartial, 0):]
	}
	if s.leaving {
		return tea.NewView(strings.Join(append(rows, ""), "\n"))
	}
	faint := func(text string) string {
		return styles[note].Render(ansi.Truncate(oneLine(Printable(text)), int(s.width.Load()), "…"))
	}
	rows = append(rows, "")
	for _, m := range s.now.pending[max(len(s.now.pending)-3, 0):] {
		rows = append(rows, faint("sent: "+chat.Clip(m.text, 1<<10)))
	}
	rows = append(rows, faint(s.hint()))
	if s.WatchOnly != "" {
		return tea.NewView(strings.Join(rows, "\n"))
	}
	view := tea.NewView(strings.Join(append(rows, s.input.View()), "\n"))
	if view.Cursor = s.input.Cursor(); view.Cursor != nil {
		view.Cursor.Y += len(rows)
	}
	return view
}

func (s *screen) hint() string {
	switch {
	case s.now.away:
		return "Lost the server. Trying again, and keeping what you send."
	case !s.now.since.IsZero():
		elapsed := max(time.Since(s.now.since), 0).Round(time.Second)
		return fmt.Sprintf("%s · %s · %s · Esc stops it", s.Agent, s.now.doing, elapsed)
	case s.WatchOnly != "":
		return s.WatchOnly
	}
	return "Enter sends · Ctrl-J is a new line · !help · Ctrl-D leaves"
}
