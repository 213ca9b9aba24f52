// Demo opens the console on a room in which both real runtimes change and review a repository.
// The model is scripted.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"parley/test/scripted"
	"parley/test/servertest"
)

// config takes the repository's address.
const config = `users: {you: {role: owner}}
agents:
  claude: {runtime: claude, repos: [%q]}
  codex: {runtime: codex, repos: [%[1]q]}`

const welcome = `The server, the sandbox, Claude Code and Codex are real. ` +
	`The model is SCRIPTED: no AI writes the answers.

  %s

Open that link. One agent changes a small shop, the other reviews that, and a comment on a line has it mended.
The summary under an answer leads to the diff, with a preview and a terminal beside it.
Ctrl-C ends the demo and erases it.
`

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
	if err := makeRepository(dir); err != nil {
		return err
	}
	model := scripted.New(script)
	defer model.Close()
	server, err := servertest.New(binary, dir, model, fmt.Sprintf(config, "file://"+dir+"/shop.git"))
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	you, err := begin(server)
	if err != nil {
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
	if err := commentOnTheLine(ctx, server, you); err != nil && ctx.Err() == nil {
		return err
	}
	<-ctx.Done()
	return nil
}
