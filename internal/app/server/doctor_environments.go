package server

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"parley/internal/agent"
	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/store"
	"parley/internal/workspace/environment"
)

// The end of a failed build's log that doctor shows.
const (
	buildLogLines = 15
	buildLogBytes = 2000
)

// checkEnvironments reports the last build of each environment of the configured agents.
func (d *doctor) checkEnvironments(ctx context.Context) {
	statuses, err := d.listEnvironments(ctx)
	if err != nil {
		d.report("builds", "", err)
		return
	}
	for _, status := range statuses {
		owner := slices.IndexFunc(d.cfg.Agents, func(a agent.Agent) bool { return a.ID == status.Agent })
		if owner < 0 {
			continue
		}
		e := ops.DescribeEnvironment(status, d.cfg.Agents[owner].Handle)
		d.report("build/"+string(status.Agent), e.MadeOf()+" is "+e.State(), buildFailure(e))
	}
}

func (d *doctor) listEnvironments(ctx context.Context) ([]environment.Status, error) {
	db, err := store.Attach(ctx, sqlitePath(d.cfg), d.cfg.Database)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return environment.New(environment.Options{Store: db}).List(ctx)
}

func buildFailure(e resource.Environment) error {
	if !e.Failed() {
		return nil
	}
	var say strings.Builder
	fmt.Fprintf(&say, "the last build of %s failed: %s\n", e.MadeOf(), e.LastBuild.Failure)
	for line := range strings.Lines(logEnd(e.LastBuild.Log)) {
		say.WriteString("| " + strings.TrimSuffix(line, "\n") + "\n")
	}
	return fmt.Errorf("%s%s\n`parley environments show %s` has the whole log. Mend the cause, and run\n"+
		"`parley environments rebuild %[3]s`", say.String(), e.Meanwhile(), e.ID)
}

func logEnd(log string) string {
	log = strings.TrimRight(log, "\n")
	lines := strings.Split(log[max(len(log)-buildLogBytes, 0):], "\n")
	return strings.ToValidUTF8(strings.Join(lines[max(len(lines)-buildLogLines, 0):], "\n"), "")
}
