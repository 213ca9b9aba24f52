package helper

import (
	"context"
	"errors"
	"io"
	"net"

	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox"
)

var errNotShut = errors.New("no program starts before the Pod's network has been seen to be shut")

// pipeKey names a program's input or its output.
type pipeKey struct {
	op      link.Op
	process int
}

// run answers Start. The program is killed if the server closes the channel.
func (s *server) run(channel net.Conn, command sandbox.Command) {
	if !s.shut.Load() {
		respond(channel, link.Reply{}, errNotShut)
		return
	}
	p, err := s.box.Start(context.Background(), command)
	if err != nil {
		respond(channel, link.Reply{}, err)
		return
	}
	id := int(s.programs.Add(1))
	s.pipes.Store(pipeKey{link.Stdin, id}, p)
	s.pipes.Store(pipeKey{link.Stdout, id}, p)
	respond(channel, link.Reply{Process: id}, nil)
	go func() {
		defer p.Kill()
		for {
			r, err := link.Read[link.Request](channel)
			if err != nil || r.Op == link.Kill {
				return
			}
			go p.Terminate(r.Within)
		}
	}()
	respond(channel, link.Reply{}, p.Wait())
}

// feed copies a channel to a program's input.
func (s *server) feed(channel net.Conn, process int) {
	p, found := s.pipes.LoadAndDelete(pipeKey{link.Stdin, process})
	if !found {
		return
	}
	input := p.(sandbox.Process).Stdin()
	defer input.Close()
	if _, err := io.Copy(input, channel); err != nil {
		// This tells the server that the program has closed its input.
		channel.Close()
		_, _ = io.Copy(io.Discard, channel) // the server's writes must not wait for ever
	}
}

// drain copies a program's output to a channel.
func (s *server) drain(channel net.Conn, process int) {
	if p, found := s.pipes.LoadAndDelete(pipeKey{link.Stdout, process}); found {
		go hangUpAtEnd(channel)
		_, _ = io.Copy(channel, p.(sandbox.Process).Stdout()) // Start's second reply says how the program ended
	}
}
