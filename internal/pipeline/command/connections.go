package command

import (
	"fmt"
	"strings"
	"time"

	"parley/internal/people/usage"
)

var connections = command{
	name: "connections",
	does: "list your logins and their health",
	run:  runConnections,
}

func runConnections(r running) (Result, error) {
	all, err := r.logins.Connections(r.ctx, r.tx.Queries, r.sender())
	if err != nil {
		return Result{}, err
	}
	if len(all) == 0 {
		return sayPrivately("You have no logins. Add one with !connect %s.", r.usualVendor())
	}
	var lines []string
	for _, c := range all {
		health := strings.TrimSuffix("working · "+usage.Allowances(c.Allowances, time.Now()), " · ")
		if c.Broken {
			health = "broken; send !connect " + c.Name
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %s", c.Name, c.Kind, health))
	}
	return sayPrivately("%s", strings.Join(lines, "\n"))
}
