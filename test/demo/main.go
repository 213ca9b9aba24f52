// Demo opens the console on a room with both real runtimes, on the scripted model.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"parley/test/scripted"
	"parley/test/servertest"
)

const request = "@claude write a script that prints the first ten squares. @codex then add them up."

const config = `users: {you: {role: owner}}
agents: {claude: {runtime: claude}, codex: {runtime: codex}}`

const welcome = `The server, the sandbox, Claude Code and Codex are real. ` +
	`The model is SCRIPTED: no AI writes the answers.

  %s

Open that link. Ctrl-C ends the demo and erases it.
`

// script stands in for the model. What it says of a command comes from that command's real output.
func script(c *scripted.Call) {
	const squares = `seq 10 | awk '{print $1 * $1}'`
	result := scripted.Output(c.New(scripted.Tool))
	_, latest, _ := strings.Cut(c.New(scripted.User), "<parley-message")
	claude := strings.Contains(c.From(scripted.System), "You are claude,")
	switch {
	case strings.Contains(c.Body, "Say which one agent should answer"):
		c.Say("claude")
	case result != "" && claude:
		code := "```sh\n# The first ten squares\n" + squares + " | xargs\n```"
		c.Say("I wrote `squares.sh`:\n\n" + code + "\n\nIt printed: " + result)
	case result != "":
		table := "| Numbers | Sum of their squares |\n|---|--:|\n| 1 to 10 | " + result + " |"
		c.Say("I ran the sum in my own sandbox.\n\n" + table)
	case !strings.Contains(latest, "squares"):
		c.Say("The model here is scripted, and knows only about **squares**. " +
			"The server, the sandbox and I are real: try `!help`, attach a file, or fork this room. " +
			"For real answers, use `make run`.")
	case claude:
		c.Shell("cat > squares.sh <<'END'\n" + squares + " | xargs\nEND\nsh squares.sh")
	default:
		c.Shell(squares + ` | awk '{sum += $1} END {print sum}'`)
	}
}

func main() {
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(binary string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "parley-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	model := scripted.New(script)
	defer model.Close()
	server, err := servertest.New(binary, dir, model, config)
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if err := furnish(server); err != nil {
		return err
	}
	link, err := server.Invitation("you")
	if err != nil {
		return err
	}
	fmt.Printf(welcome, link)
	if os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "" {
		_ = exec.Command("xdg-open", link).Start() // the link is printed too
	}
	<-ctx.Done()
	return nil
}

// furnish makes the room, and asks both agents there.
func furnish(server *servertest.Server) error {
	link, err := server.Invitation("you")
	if err != nil {
		return err
	}
	you, err := servertest.SignIn(link, "", nil)
	if err != nil {
		return err
	}
	const description = "Two real agents on a scripted model"
	made, err := you.Post("/rooms",
		"name", "demo", "icon", "flask", "description", description, "roster", "claude", "roster", "codex")
	if err != nil {
		return err
	}
	_, err = you.Post(made.Get("go").Str, "text", request)
	return err
}
