package command

import (
	"fmt"
	"strings"
	"time"

	"parley/internal/domain/money"
	"parley/internal/people/login"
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
	return sayPrivately("%s", DescribeLogins(all))
}

// DescribeLogins gives a line for each of a person's logins, with its health and no secret.
func DescribeLogins(all []login.Connection) string {
	var lines []string
	for _, c := range all {
		health := strings.TrimSuffix("working · "+money.Allowances(c.Allowances, time.Now()), " · ")
		if c.Broken {
			health = "broken; send !connect " + c.Name
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %s", c.Name, c.Kind, health))
	}
	return strings.Join(lines, "\n")
}
