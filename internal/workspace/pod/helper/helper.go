// Package helper is Parley's side inside a Pod. It is the container's first process, so the agent can neither stop nor
// trace it, and the Pod ends with it. It ends when its link to the server does.
//
// The link runs over exec streams, because the node writes all that an attached process prints to its logs. The process
// that exec starts only hands its stream over.
//
// Like package inside, this package does its work in init, so that any binary that links it can be a Pod's.
package helper

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox/inside"
)

func init() {
	if len(os.Args) < 2 {
		return
	}
	part := map[string]func() error{link.MainVerb: serve, link.ConnectVerb: connect, link.InstallVerb: install}[os.Args[1]]
	if part == nil {
		return
	}
	if err := part(); err != nil {
		inside.Fail(err)
	}
	os.Exit(0)
}

func hideFromAgent() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

func serve() error {
	if os.Getpid() != 1 {
		return errors.New("this command is for the first process of a Pod that shares its processes with nothing")
	}
	if err := hideFromAgent(); err != nil {
		return err
	}
	// The kernel lets through any signal that has a handler, as all have in Go. Only the kubelet's SIGTERM is to count.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT)
	if len(os.Args) < 3 {
		return inside.ErrArguments
	}
	grace, err := time.ParseDuration(os.Args[2])
	if err != nil {
		return err
	}
	s := &server{}
	if slices.Contains(os.Args[3:], link.BaseInImage) {
		s.beginToAdopt()
	}
	line, err := awaitServer(grace)
	if err != nil {
		return fmt.Errorf("no server has connected: %w", err)
	}
	s.session, err = link.AtPod(line, grace)
	if err != nil {
		return err
	}
	for {
		channel, err := s.session.Accept()
		if err != nil {
			return nil // the server has let go, or has died
		}
		go s.answer(channel)
	}
}
