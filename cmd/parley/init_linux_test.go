package main

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"parley/internal/workspace/sandbox/holder"
	"parley/internal/workspace/sandbox/inside"
	"parley/internal/workspace/sandbox/supervisor"
)

var traceLine = regexp.MustCompile(`(?m)^init (\S+) @.* (\d+) allocs$`)

// traceInit runs this binary, which links all that the server does. It returns the packages that initialised, with the
// number of allocations that each made, and the whole output.
func traceInit(arg string) (allocations map[string]int, output string) {
	cmd := exec.Command(os.Args[0], arg)
	cmd.Env = []string{"GODEBUG=inittrace=1"}
	text, _ := cmd.CombinedOutput() // a first process with no options fails
	allocations = map[string]int{}
	for _, match := range traceLine.FindAllStringSubmatch(string(text), -1) {
		allocations[match[1]], _ = strconv.Atoi(match[2])
	}
	return allocations, string(text)
}

func TestLIFE1AFirstProcessStartsBeforeTheServersDependencies(t *testing.T) {
	server, _ := traceInit("-test.run=^$")
	for verb, c := range map[string]struct {
		// later are packages that must not have initialised. The server's dependencies wait for them.
		later []string
		// maxAllocations bounds the libraries that need none of those, and that Go therefore puts first.
		maxAllocations int
	}{
		inside.Verb:     {later: []string{"unicode", "regexp/syntax", "net"}, maxAllocations: 200},
		holder.Verb:     {later: []string{"unicode", "regexp/syntax", "net"}, maxAllocations: 200},
		supervisor.Verb: {later: []string{"regexp/syntax", "net"}, maxAllocations: 1500},
	} {
		t.Run(verb, func(t *testing.T) {
			first, output := traceInit(verb)
			if len(first) == 0 || !strings.Contains(output, inside.ErrArguments.Error()) {
				t.Fatalf("no first process was traced:\n%s", output)
			}
			for _, name := range c.later {
				if _, ok := server[name]; !ok {
					t.Errorf("%s is not in the server's trace, so its absence proves nothing", name)
				}
				if _, ok := first[name]; ok {
					t.Errorf("%s initialised before the first process", name)
				}
			}
			total := 0
			for name, allocations := range first {
				if root, _, _ := strings.Cut(name, "/"); root == "parley" || strings.Contains(root, ".") {
					total += allocations
				}
			}
			if total > c.maxAllocations {
				t.Errorf("the server's dependencies made %d allocations before the first process:\n%s", total, output)
			}
		})
	}
}
