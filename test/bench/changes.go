package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/runtime/claude"
	"parley/test/servertest"
	"parley/test/slacktest"
)

// The repository has 2,000 Go files of 300 lines. The agent changes 10 lines, in 10 hunks, in each of 500.
const (
	manyFiles = `git init -q -b main repo; cd repo
		for p in $(seq 20); do mkdir pkg$p; for f in $(seq 100); do
			seq -f "func Step%g_$p$f(name string) error { return run(name, \"step\") }" 300 > pkg$p/file$f.go
		done; done; git add -A; git commit -qm first`
	changeManyFiles = `{{run sed -i '0~30s/run/start/' pkg[1-5]/*.go}}`
	manyChanged     = "500 files, +5000 −5000"
)

// manyChanges times the Changes page of 500 files, while the conversation is warm and after a restart has put it to
// sleep.
func manyChanges(binary, dir string) error {
	program, ok := claude.Release.Find(filepath.Join(filepath.Dir(binary), "runtimes"))
	if !ok {
		return errors.New("run `make runtimes` first")
	}
	if _, err := shell(context.Background(), dir, manyFiles); err != nil {
		return err
	}
	agent := fmt.Sprintf("spare_for: 0s, repos: [%q]", dir+"/repo")
	s := setUp{top: "users: {you: {role: owner}}", program: program, agent: agent}
	return with(binary, filepath.Join(dir, "server"), s, func(b bench) error {
		if err := b.changeManyFiles(); err != nil {
			return err
		}
		if err := b.openChanges("warm"); err != nil {
			return err
		}
		if err := b.server.Stop(); err != nil {
			return err
		}
		if err := b.server.Start(); err != nil {
			return err
		}
		return b.openChanges("asleep")
	})
}

func (b bench) changeManyFiles() error {
	root := b.slack.Say(slacktest.Ana, slacktest.General, b.app.Mention()+" "+changeManyFiles)
	var answered time.Time
	deadline := time.Now().Add(2 * time.Minute)
	for time.Now().Before(deadline) {
		time.Sleep(5 * time.Millisecond)
		if answered.IsZero() && strings.Contains(b.server.Log(), "turn ended") {
			answered = time.Now()
		}
		for _, post := range b.app.Posts(root) {
			if !answered.IsZero() && strings.Contains(string(post.Blocks), manyChanged) {
				fmt.Printf("%-34s %s after the turn's end\n", "Summary of 500 files", millis(time.Since(answered)))
				return nil
			}
		}
	}
	return fmt.Errorf("no summary came: %.4000s", b.server.Log())
}

func (b bench) openChanges(state string) error {
	link, err := b.server.Invitation("you")
	if err != nil {
		return err
	}
	you, err := servertest.SignIn(link, "", nil)
	if err != nil {
		return err
	}
	listed, err := b.server.Command("threads", "--json").Output()
	if err != nil {
		return err
	}
	path := "/threads/" + gjson.GetBytes(listed, "threads.0.id").Str + "/changes"
	var took []time.Duration
	for range 20 {
		began := time.Now()
		page, err := you.Get(path)
		if err != nil {
			return err
		}
		took = append(took, time.Since(began))
		if !strings.Contains(page, manyChanged) {
			return fmt.Errorf("the page is %.2000s", page)
		}
	}
	fmt.Printf("%-34s %s\n", "Changes of 500 files, "+state+", first", millis(took[0]))
	report("Changes of 500 files, "+state, took)
	return nil
}
