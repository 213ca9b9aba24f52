// Demo holds a short conversation with each real runtime, on the scripted model.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"parley/internal/scripted"
	"parley/internal/server/servertest"
)

const (
	request  = "Write a script that prints the first ten squares, and run it."
	followUp = "What do they add up to?"
)

// script stands in for the model. What it says of a command comes from that command's real output.
func script(c *scripted.Call) {
	result := scripted.Output(c.New(scripted.Tool))
	switch asked := c.From(scripted.User); {
	case !strings.Contains(asked, request):
		c.Say("I have no memory of any script.")
	case result != "":
		c.Say("It printed: " + result)
	case strings.Contains(asked, followUp):
		c.Say("The script from before is still in my working tree, so I'll add up its output.")
		c.Shell(`sh squares.sh | tr ' ' '\n' | awk '{sum += $1} END {print sum}'`)
	default:
		c.Say("I'll write squares.sh and run it.")
		c.Shell(`echo 'seq 10 | awk "{print \$1 * \$1}" | xargs' > squares.sh; sh squares.sh`)
	}
}

func main() {
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(binary string) (err error) {
	fmt.Println("The server, the sandbox, Claude Code and Codex are real. The model is SCRIPTED: no AI wrote these answers.")
	dir, err := os.MkdirTemp("", "parley-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	model := scripted.New(script)
	defer model.Close()
	server, err := servertest.New(binary, dir, model, "")
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()

	for _, agent := range []string{"claude", "codex"} {
		id, err := show(server, "run", agent, request)
		if err != nil {
			return err
		}
		if _, err := show(server, "run", agent, followUp, "--continue", id); err != nil {
			return err
		}
	}
	_, err = show(server, "threads")
	return err
}

var conversation = regexp.MustCompile(`conversation (\w+)`)

// show runs a command as a person would, and returns the conversation that it names.
func show(server *servertest.Server, args ...string) (id string, err error) {
	fmt.Print("\n$ parley")
	for _, arg := range args {
		if strings.Contains(arg, " ") {
			arg = `"` + arg + `"`
		}
		fmt.Print(" ", arg)
	}
	fmt.Println()
	var notes bytes.Buffer
	cmd := server.Command(args...)
	cmd.Stdout = io.MultiWriter(os.Stdout, &notes)
	cmd.Stderr = cmd.Stdout
	err = cmd.Run()
	if m := conversation.FindStringSubmatch(notes.String()); m != nil {
		id = m[1]
	}
	return id, err
}
