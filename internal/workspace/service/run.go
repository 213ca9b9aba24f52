package service

import (
	"context"
	"io"
	"strings"
	"time"

	"parley/internal/domain/recipe"
	"parley/internal/workspace/sandbox"
)

// runScript runs $1 with its errors in its output. Each program of a box may have process ids of its own, whose lowest
// go to the threads of its first process. The script uses those up, since PostgreSQL and others refuse to start if
// the id in a file that a crash has left is in use.
const runScript = `exec 2>&1
until (test "$BASHPID" -ge 32); do :; done
"$BASH" -ec "$1" run
exit`

// bash runs a script with the box's own bash.
func bash(script string, args ...string) sandbox.Command {
	return sandbox.Command{Program: "/bin/bash", Inside: true, Args: append([]string{"-c", script, "service"}, args...)}
}

// run is one start of a service.
type run struct {
	process sandbox.Process
	log     *logFile
	output  tail

	// ended is closed once every process has ended and its output has been read. lasted and err are set by then.
	ended  chan struct{}
	lasted time.Duration
	err    error
}

func start(ctx context.Context, box sandbox.Box, s recipe.Service, logPath string) (*run, error) {
	log, err := openLog(ctx, box, logPath)
	if err != nil {
		return nil, err
	}
	command := bash(runScript, s.Run)
	command.Dir = s.Dir
	command.Linger = true
	// The input stays open, since some development servers end when it closes.
	process, err := box.Start(ctx, command)
	if err != nil {
		log.close()
		return nil, err
	}
	r := &run{process: process, log: log, ended: make(chan struct{})}
	go r.follow()
	return r, nil
}

func (r *run) follow() {
	defer close(r.ended)
	began := time.Now()
	_, _ = io.Copy(io.MultiWriter(&r.output, r.log), r.process.Stdout()) // it fails only when the box is stopped
	r.err = r.process.Wait()
	r.lasted = time.Since(began)
	r.log.close()
}

func (r *run) alive() bool {
	select {
	case <-r.ended:
		return false
	default:
		return true
	}
}

// ending says how the run has ended.
func (r *run) ending() string {
	if r.err == nil {
		return "ended, and left nothing running"
	}
	return "ended with " + strings.TrimSuffix(r.err.Error(), ": ")
}

func (r *run) stop() {
	r.process.Terminate(stopGrace)
	<-r.ended
}
