package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/internal/app/client"
	"parley/internal/pipeline/children"
	"parley/internal/runtime/claude"
	"parley/test/scripted"
	"parley/test/slacktest"
)

const (
	childRounds = 5
	// thirtyThousandFiles makes a repository of 300 folders with 100 files each.
	thirtyThousandFiles = `git init -q -b main repo; cd repo
		for p in $(seq 300); do mkdir pkg$p; for f in $(seq 100); do echo "package pkg$p // $f" > pkg$p/file$f.go; done; done
		git add -A; git commit -qm first`
	childsTask = "Look at the work."
	// childsCommand prints "finished" only in a tree that has the parent's edit, on another branch than the parent's.
	childsCommand = `tail -n 1 pkg1/file1.go | grep -q edited && ! cmp -s .git/HEAD parents-head && echo finished`
)

// childrenModel has a parent edit a file and start children, and has each child or bare program run one command.
type childrenModel struct {
	// asked gets the time at which the model calls the tool, and ran the time at which it has each command's output.
	asked, ran chan time.Time
	// started gets the time of each bare program's first call.
	started chan time.Time
	// holding keeps those that have run their command from ending, which would take the processor from the others.
	holding chan struct{}
}

func (m childrenModel) script(c *scripted.Call) {
	prompt, output := c.From(scripted.User), c.New(scripted.Tool)
	switch {
	case strings.Contains(prompt, "Your children have ended"), strings.Contains(output, "They start"):
		c.Say("Done.")
	case strings.Contains(output, "finished"):
		m.ran <- time.Now()
		c.Wait(m.holding)
		c.Say("Done.")
	case strings.Contains(prompt, childsTask) && output == "":
		c.Shell(childsCommand)
	case strings.Contains(prompt, "hello") && output == "":
		m.started <- time.Now()
		c.Shell("echo finished")
	case output == "":
		c.Shell("echo edited | tee -a pkg1/file1.go; cp .git/HEAD parents-head")
	case strings.Contains(output, "edited"):
		var tasks []string
		for i := range children.Max {
			tasks = append(tasks, fmt.Sprintf(`{"name":"child %d","task":%q}`, i, childsTask))
		}
		m.asked <- time.Now()
		c.Tool("start_children", `{"tasks":[`+strings.Join(tasks, ",")+`]}`)
	default:
		c.Say("That went wrong: " + output)
	}
}

// allRan waits for eight commands, lets their programs go on, and gives the time of the last.
func (m childrenModel) allRan() (last time.Time, _ error) {
	for range children.Max {
		select {
		case last = <-m.ran:
		case <-time.After(giveUpAfter):
			return last, errors.New("not every command ran")
		}
	}
	for range children.Max {
		m.holding <- struct{}{}
	}
	return last, nil
}

// eightChildren times children from the model's call of the tool until each has run a command, and bare programs from
// their start until each has called the model, and until each has run a command. The two take turns, so that both meet
// the same machine.
func eightChildren(binary, dir string) error {
	ctx := context.Background()
	program, ok := claude.Release.Find(filepath.Join(filepath.Dir(binary), "runtimes"))
	if !ok {
		return errors.New("run `make runtimes` first")
	}
	if _, err := shell(ctx, dir, thirtyThousandFiles); err != nil {
		return err
	}
	model := childrenModel{
		asked: make(chan time.Time, 1), ran: make(chan time.Time, 64), started: make(chan time.Time, 64),
		holding: make(chan struct{}),
	}
	installed, done, err := install(binary, filepath.Join(dir, "server"), setUp{
		top: fmt.Sprint("max_running: ", children.Max), program: program, script: model.script,
		agent: fmt.Sprintf("repos: [%q], warm_for: 0s, %s", dir+"/repo", noSpare),
	})
	if err != nil {
		return err
	}
	defer done()
	b := threadBench{bench: installed}
	b.client = client.NewLocal(b.data())
	if _, err := b.firstBuild(ctx); err != nil {
		return err
	}

	var inParley, bareStarted, bareRan []time.Duration
	for i := range childRounds {
		took, err := b.timeChildren(ctx, model)
		if err != nil {
			return fmt.Errorf("%w: %.4000s", err, b.server.Log())
		}
		inParley = append(inParley, took)
		bare, err := b.timeBare(model, program, filepath.Join(dir, fmt.Sprint("bare", i)))
		if err != nil {
			return err
		}
		bareStarted, bareRan = append(bareStarted, bare.asked), append(bareRan, bare.finished)
	}
	report("Eight children's first commands", inParley)
	report("Eight bare programs' first calls", bareStarted)
	report("Eight bare programs' commands", bareRan)
	took := median(inParley).Seconds()
	fmt.Printf("%-34s %.2f times their first calls, %.2f times their commands\n", "The children take",
		took/median(bareStarted).Seconds(), took/median(bareRan).Seconds())
	return nil
}

func median(took []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(took))[len(took)/2]
}

func (b threadBench) timeChildren(ctx context.Context, model childrenModel) (time.Duration, error) {
	syscall.Sync()
	ended := strings.Count(b.server.Log(), "turn ended")
	b.slack.Say(slacktest.Ana, slacktest.General, b.app.Mention()+" split the work")
	last, err := model.allRan()
	if err != nil {
		return 0, err
	}
	deadline := time.Now().Add(giveUpAfter)
	for strings.Count(b.server.Log(), "turn ended") < ended+children.Max+2 {
		if time.Now().After(deadline) {
			return 0, errors.New("no summary came")
		}
		time.Sleep(100 * time.Millisecond)
	}
	return last.Sub(<-model.asked), b.settle(ctx)
}

// timeBare starts each program in an empty folder, with no sandbox and no repository.
func (b threadBench) timeBare(model childrenModel, program, dir string) (took timing, _ error) {
	syscall.Sync()
	began := time.Now()
	var running errgroup.Group
	for i := range children.Max {
		running.Go(func() error {
			home := filepath.Join(dir, fmt.Sprint(i))
			if err := os.MkdirAll(home, 0o700); err != nil {
				return err
			}
			return bareCommand(program, home, b.model, "--allowedTools", "Bash").Run()
		})
	}
	last, err := model.allRan()
	if err != nil {
		return took, err
	}
	took.finished = last.Sub(began)
	for range len(model.started) {
		took.asked = max(took.asked, (<-model.started).Sub(began))
	}
	return took, running.Wait()
}
