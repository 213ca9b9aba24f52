package main

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/app/ops"
	"parley/test/servertest"
)

//go:embed all:shop
var shop embed.FS

// makeRepository commits the shop to a new bare repository, shop.git in dir.
func makeRepository(dir string) error {
	if err := os.CopyFS(dir, shop); err != nil {
		return err
	}
	git := exec.Command("sh", "-ec", `git init -q -b main shop; cd shop; git add .
		git -c user.name=Demo -c user.email=demo@example.com commit -qm 'Show a cart'; git clone -q --bare . ../shop.git`)
	git.Dir = dir
	git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if said, err := git.CombinedOutput(); err != nil {
		return fmt.Errorf("make the repository: %w: %s", err, said)
	}
	return nil
}

// begin makes the room, and asks both agents there.
func begin(server *servertest.Server) (*servertest.Visitor, error) {
	link, err := server.Invitation("you")
	if err != nil {
		return nil, err
	}
	you, err := servertest.SignIn(link, "", nil)
	if err != nil {
		return nil, err
	}
	const description = "Two real agents on a scripted model"
	made, err := you.Post("/rooms",
		"name", "shop", "icon", "code", "description", description, "roster", "claude", "roster", "codex")
	if err != nil {
		return nil, err
	}
	_, err = you.Post(made.Get("go").Str, "text", request)
	return you, err
}

// commentOnTheLine waits for both answers, and then sends what a comment on claude's Changes tab does.
func commentOnTheLine(ctx context.Context, server *servertest.Server, you *servertest.Visitor) error {
	var answered gjson.Result
	for len(answered.Array()) < 2 {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
		listed, err := server.Command("threads", "--json").Output()
		if err != nil {
			return fmt.Errorf("list the conversations: %w", err)
		}
		answered = gjson.GetBytes(listed, `threads.#(turn=="answered")#`)
	}
	line := strings.Count(addDiscount[:strings.Index(addDiscount, unrounded)], "\n")
	onLine := ops.LineComment{Path: "site/discount.js", Line: line, Code: unrounded, Text: comment}
	comments, err := json.Marshal([]ops.LineComment{onLine})
	if err != nil {
		return err
	}
	_, err = you.Post("/threads/"+answered.Get(`#(agent=="claude").id`).Str+"/changes", "comments", string(comments))
	return err
}
