package service

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"parley/internal/domain/recipe"
	"parley/internal/workspace/sandbox"
)

// checkScript runs $1 until it succeeds, or only once if $2 is true. Its pauses grow to half a second.
const checkScript = `exec 2>&1
pause=10
until "$BASH" -ec "$1" ready; do
	"$2" && exit 1
	printf -v seconds 0.%03d "$pause"
	sleep "$seconds"
	pause=$((pause < 400 ? pause * 5 / 4 : 500))
done`

// check is one wait for a service to be ready.
type check struct {
	box      sandbox.Box
	service  recipe.Service
	patience time.Duration
	once     bool
}

// await gives the cause of a failure, or "" once the service is ready.
func (c check) await(ctx context.Context, r *run) (cause string) {
	if c.service.Ready == "" {
		return settle(ctx, r)
	}
	command := bash(checkScript, c.service.Ready, strconv.FormatBool(c.once))
	command.Dir = c.service.Dir
	checker, err := c.box.Start(ctx, command)
	if err != nil {
		return fmt.Sprintf("could not be checked: %v", err)
	}
	checker.Stdin().Close()
	var output tail
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		_, _ = io.Copy(&output, checker.Stdout()) // Wait says how the check went
	}()
	select {
	case <-finished:
	case <-r.ended:
	case <-ctx.Done():
	case <-time.After(c.patience):
	}
	checker.Kill()
	<-finished

	switch {
	case !r.alive():
		return r.ending()
	case checker.Wait() == nil:
		return ""
	case c.once || c.patience < c.service.Timeout:
		return "is still not ready" + lastWords(output.String())
	}
	return fmt.Sprintf("was not ready within %s%s", c.patience, lastWords(output.String()))
}

func settle(ctx context.Context, r *run) (cause string) {
	select {
	case <-r.ended:
		return r.ending()
	case <-ctx.Done():
	case <-time.After(settleFor):
	}
	return ""
}

// lastWords quotes a check's last line, since the fault may be in the check.
func lastWords(output string) string {
	if output == "" {
		return ""
	}
	return "; its check said: " + output[strings.LastIndexByte(output, '\n')+1:]
}
