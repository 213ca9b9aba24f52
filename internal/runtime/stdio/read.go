package stdio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
	"parley/internal/lib/panics"
	"parley/internal/runtime"
)

const (
	// maxLine is far above the largest tool result. A longer line ends the program, not the server.
	maxLine = 64 << 20
	// itemWeight is what any queued item counts as besides its content, so that a queue of empty ones fills too.
	itemWeight = 256
	// maxMessageWeight keeps a prompt with pictures from filling the input queue by itself.
	maxMessageWeight = 1 << 20
)

var (
	errLongLine   = fmt.Errorf("a line of its output is over %d MiB", maxLine>>20)
	errNotReading = errors.New("it goes on making requests and does not read the answers")
)

// Listen passes the program's output to h.
func (p *Program) Listen(h Handler) {
	p.running.Go(func() {
		defer close(p.ended)
		defer p.events.end()
		err := p.readToEnd(h)
		p.Lock()
		defer p.Unlock()
		p.err = fmt.Errorf("the program ended: %w", err)
		if crash := panics.Run(func() { h.Ended(p.err) }); crash != nil {
			p.Emit(runtime.Done{Failure: &runtime.Failure{Cause: fault.Exited, Err: crash}})
		}
	})
}

// readToEnd returns why the program ended, which is never nil.
func (p *Program) readToEnd(h Handler) error {
	if err := panics.Catch(func() error { return p.read(h) }); err != nil {
		p.process.Kill()
		return err
	}
	if err := p.process.Wait(); err != nil {
		return err
	}
	return errors.New("exit status 0")
}

// read returns nil at the end of the output. While the events are not taken it reads nothing, so the program waits.
func (p *Program) read(h Handler) error {
	output := bufio.NewReaderSize(p.process.Stdout(), 16<<10)
	for {
		line, err := readLine(output)
		if len(line) > 0 {
			p.pass(h, line)
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case p.input.full():
			return errNotReading
		}
		p.events.awaitRoom()
	}
}

func (p *Program) pass(h Handler, line []byte) {
	p.Lock()
	defer p.Unlock()
	h.Line(line)
}

// readLine differs from a bufio.Scanner in that a long line's memory is not kept for as long as the program runs.
func readLine(r *bufio.Reader) ([]byte, error) {
	var pieces [][]byte
	size := 0
	for {
		piece, err := r.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			piece = bytes.Clone(piece)
		} else {
			piece = bytes.TrimRight(piece, "\r\n")
		}
		size += len(piece)
		if size > maxLine {
			return nil, errLongLine
		}
		pieces = append(pieces, piece)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.Join(pieces, nil), err
		}
	}
}

func weighMessage(line []byte) int { return itemWeight + min(len(line), maxMessageWeight) }

func weighEvent(e runtime.Event) int {
	weight := itemWeight
	switch e := e.(type) {
	case runtime.Text:
		weight += len(e.Text)
	case runtime.ToolStarted:
		weight += len(e.ID) + len(e.Name) + len(e.Detail) + len(e.Parent) + weighEdits(e.Edits)
		for _, argument := range e.Arguments {
			weight += len(argument.Name) + len(argument.Value)
		}
	case runtime.Sleeping:
		weight += len(e.ID)
	case runtime.Todos:
		for _, todo := range e.Items {
			weight += itemWeight + len(todo.Text) + len(todo.State)
		}
	case runtime.ToolEnded:
		weight += len(e.ID) + len(e.Output) + weighEdits(e.Edits)
	case runtime.PermissionRequest:
		weight += len(e.Arguments)
	case runtime.QuestionRequest:
		for _, q := range e.Questions {
			weight += itemWeight + len(q.Text)
		}
	}
	return weight
}

func weighEdits(edits []event.FileEdit) (weight int) {
	for _, edit := range edits {
		weight += len(edit.Path) + len(edit.Diff)
	}
	return weight
}
