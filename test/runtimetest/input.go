package runtimetest

import (
	"slices"
	"strings"

	"parley/internal/domain/event"
)

func reportsInput(r *rig) {
	r.start()
	const command = "echo 'a \"quoted\" word'"
	shell := r.ask("{{run " + command + "}}").tools.Tools[0]
	if !slices.Contains(shell.Arguments, event.CallArgument{Name: "command", Value: command}) {
		r.Errorf("a command has the arguments %q", shell.Arguments)
	}
	write := r.ask("{{write new.txt}}").tools.Tools[0]
	edits := slices.Concat(write.Edits, write.Result.Edits)
	if len(edits) == 0 {
		r.Fatalf("an edit has no diff: %+v", write)
	}
	for _, edit := range edits {
		if !strings.HasSuffix(edit.Path, "/new.txt") || !strings.HasSuffix(edit.Diff, " @@\n+written\n") {
			r.Errorf("a new file is told as %q", edit)
		}
	}
}

func keepsEnds(r *rig) {
	r.start()
	wantBothEnds(r)
}

func wantBothEnds(r *rig) {
	output := r.ask("{{run echo FIRST; seq 100000; echo VERDICT}}").tools.Tools[0].Result.Output
	start, end := output[:min(len(output), 2<<10)], output[max(len(output)-2<<10, 0):]
	if !strings.Contains(start, "FIRST") || !strings.Contains(end, "VERDICT") {
		r.Errorf("the output of %d bytes begins %.300q and ends %q", len(output), start, end[max(len(end)-300, 0):])
	}
}
