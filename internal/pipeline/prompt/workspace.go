package prompt

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Trouble is something that went wrong while the workspace was prepared.
type Trouble struct {
	// Note is in Parley's own words. Output is a program's or a repository's, and may be empty.
	Note, Output string
}

// Trouble adds one.
func (p *Builder) Trouble(t Trouble) {
	if t.Output != "" {
		p.b.WriteString(fence("result", "", t.Output))
	}
	p.note(t.Note)
}

// Services says which services run beside the agent. logs has their logs' paths by their names.
func (p *Builder) Services(logs map[string]string) {
	if len(logs) == 0 {
		return
	}
	var list strings.Builder
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		fmt.Fprintf(&list, "- %s: %s\n", name, logs[name])
	}
	p.note("These services were started for you, on localhost. One that ends is started again before your next turn. " +
		"Their logs:\n" + list.String())
}
