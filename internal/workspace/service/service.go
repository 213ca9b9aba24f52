package service

import (
	"context"
	"fmt"
	"time"

	"parley/internal/domain/recipe"
	"parley/internal/workspace/sandbox"
)

const (
	// stopGrace is how long a service has to write out its data.
	stopGrace = 5 * time.Second
	// retryFor bounds a turn's wait for a service that had failed before.
	retryFor = 2 * time.Second
	// settleFor is how long a service without a check must last to count as started.
	settleFor = 200 * time.Millisecond
)

// state is what is known of a service's latest start.
type state int

const (
	starting state = iota
	ready
	failed
)

// service is one definition, through all its starts.
type service struct {
	recipe.Service
	box     sandbox.Box
	logPath string

	state state
	// run is nil until the first start.
	run *run
}

func (s *service) usable() bool { return s.state == ready && s.run.alive() }

func (s *service) stop() {
	if s.run != nil {
		s.run.stop()
	}
}

// ensure starts the service unless it runs, and waits until it is ready. A service that is not ready in time is left
// running, since it may only be slow.
func (s *service) ensure(ctx context.Context) *Failure {
	// Without a check, an early end is the only sign of a start that went wrong.
	var unnoticed *Failure
	if s.state == ready && s.Ready == "" && s.run.lasted < s.Timeout {
		unnoticed = &Failure{Name: s.Name, Cause: s.run.ending() + ", and was started again", Log: s.run.output.String()}
	}
	repeated := s.state == failed
	if !repeated {
		s.state = starting
	}
	cause := s.bringUp(ctx)
	switch {
	case ctx.Err() != nil:
		return nil
	case cause == "":
		s.state = ready
		return unnoticed
	}
	s.state = failed
	failure := &Failure{Name: s.Name, Cause: cause, Repeated: repeated}
	if s.run != nil {
		failure.Log = s.run.output.String()
	}
	return failure
}

// bringUp gives the cause of a failure, or "" once the service is ready.
func (s *service) bringUp(ctx context.Context) (cause string) {
	check := check{box: s.box, service: s.Service, patience: s.Timeout}
	if s.state == failed {
		check.patience = min(s.Timeout, retryFor)
	}
	if s.run != nil && s.run.alive() {
		// A service that has had its time is asked once.
		check.once = s.state == failed
		return check.await(ctx, s.run)
	}
	started, err := start(ctx, s.box, s.Service, s.logPath)
	if err != nil {
		return fmt.Sprintf("could not be started: %v", err)
	}
	s.run = started
	return check.await(ctx, s.run)
}
