package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/test/scripted"
	"parley/test/slacktest"
)

const (
	// threadsEach is how many threads each figure is the median of.
	threadsEach = 7
	// settleFor lets a spare start, and the last thread's snapshot be stored, before the next thread.
	settleFor = 2 * time.Second
	// giveUpAfter bounds each wait but that for the build.
	giveUpAfter = 5 * time.Minute
	withSpare   = "spare_for: 1h"
	noSpare     = "spare_for: 0s"
)

// firstCommands are those whose end is timed. Each prints "finished" only if it has worked.
var firstCommands = []struct{ name, script string }{
	{"echo", "echo finished"},
	{"git status", "git status > /dev/null && echo finished"},
}

// modelCall is one that has reached the scripted model.
type modelCall struct {
	at time.Time
	// output is that of the command which has just run, if any.
	output string
}

// threadBench is a server whose agent has the trial's project, and whose threads sleep as soon as they are answered.
type threadBench struct {
	bench
	trial
	client *client.Client
	calls  chan modelCall
}

func (t trial) measureThreads(ctx context.Context) error {
	calls := make(chan modelCall, 64)
	s := setUp{
		program: t.program,
		agent:   fmt.Sprintf("%s repos: [%q], warm_for: 0s, %s", t.agent, t.repo, withSpare),
		script: func(c *scripted.Call) {
			calls <- modelCall{at: time.Now(), output: scripted.Output(c.New(scripted.Tool))}
			scripted.Obey(c)
		},
	}
	if t.setup != "" {
		s.agent += fmt.Sprintf(", setup: %q", t.setup)
	}
	installed, done, err := install(t.binary, filepath.Join(t.dir, "server"), s)
	if err != nil {
		return err
	}
	defer done()
	b := threadBench{bench: installed, trial: t, calls: calls}
	b.client = client.NewLocal(b.data())
	return b.measure(ctx)
}

func (b threadBench) data() string { return filepath.Join(b.server.Dir, "data") }

func (b threadBench) measure(ctx context.Context) error {
	built, err := b.firstBuild(ctx)
	if err != nil {
		return err
	}
	if err := b.storedForOneFile(ctx); err != nil {
		return err
	}
	if err := b.afterSleep(ctx); err != nil {
		return err
	}
	for _, pushing := range []bool{false, true} {
		for _, spare := range []string{withSpare, noSpare} {
			if err := b.newThreads(ctx, spare, pushing); err != nil {
				return err
			}
		}
	}
	last, err := b.client.Environment(ctx, built.ID)
	if err == nil && !last.Base.Built.Equal(built.Base.Built) {
		return errors.New("the base was built again meanwhile, so the figures are not what their names say")
	}
	return err
}

// firstBuild starts the server, and returns the agent's tree once it has a base.
func (b threadBench) firstBuild(ctx context.Context) (tree resource.Environment, _ error) {
	syscall.Sync()
	began := time.Now()
	if err := b.server.Start(); err != nil {
		return tree, err
	}
	for tree.LastBuild == nil {
		time.Sleep(100 * time.Millisecond)
		all, err := b.client.Environments(ctx)
		if err != nil {
			return tree, err
		}
		for _, e := range all.Environments {
			if e.Kind == resource.TreeEnvironment {
				tree = e
			}
		}
	}
	took := time.Since(began)
	if tree.Failed() {
		shown, _ := b.server.Command("environments", "show", tree.ID).CombinedOutput()
		return tree, fmt.Errorf("the build failed:\n%s", shown)
	}
	fmt.Printf("%-34s %.1f s, %s stored\n", "First build", took.Seconds(), humanize.Bytes(uint64(tree.Base.Size)))
	syscall.Sync()
	return tree, nil
}

// timing is how long after a message the model was first called, and how long until it had the command's output.
type timing struct{ asked, finished time.Duration }

// command has the agent run a script in a thread, which begins if root is the zero message. It returns when the
// thread sleeps.
func (b threadBench) command(ctx context.Context, root *slacktest.Message, script string) (timing, string, error) {
	text := slacktest.Escape("{{run " + script + "}}")
	sent := time.Now()
	if root.TS == "" {
		*root = b.slack.Say(slacktest.Ana, slacktest.General, b.app.Mention()+" "+text)
	} else {
		b.slack.Reply(slacktest.Ana, *root, text)
	}
	var took timing
	for {
		select {
		case call := <-b.calls:
			if call.output != "" {
				took.finished = call.at.Sub(sent)
				return took, call.output, b.settle(ctx)
			}
			took.asked = call.at.Sub(sent)
		case <-ctx.Done():
			return took, "", ctx.Err()
		case <-time.After(giveUpAfter):
			return took, "", fmt.Errorf("%s never ran: %+v\n%.4000s", script, b.app.Posts(*root), b.server.Log())
		}
	}
}

// settle waits until no conversation has a working copy, and a little longer.
func (b threadBench) settle(ctx context.Context) error {
	deadline := time.Now().Add(giveUpAfter)
	for time.Now().Before(deadline) && ctx.Err() == nil {
		awake, _ := filepath.Glob(filepath.Join(b.data(), "conversations", "*"))
		if len(awake) == 0 {
			time.Sleep(settleFor)
			return nil
		}
		time.Sleep(50 * time.Millisecond)
	}
	return fmt.Errorf("a thread does not go to sleep: %.4000s", b.server.Log())
}

// storedForOneFile also shows what a thread has, to set beside the clone by hand.
func (b threadBench) storedForOneFile(ctx context.Context) error {
	blobs := filepath.Join(b.data(), "snapshots")
	before, err := folderSize(blobs)
	if err != nil {
		return err
	}
	const change = `echo changed >> "$(git ls-files | tail -n 1)"; git status --short --untracked-files=no; ` + countFiles
	_, output, err := b.command(ctx, &slacktest.Message{}, change)
	if err != nil {
		return err
	}
	after, err := folderSize(blobs)
	fmt.Printf("%-34s %s; the thread has %q\n", "Stored for one changed file", humanize.Bytes(after-before), output)
	return err
}

func folderSize(dir string) (size uint64, _ error) {
	err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += uint64(info.Size())
		}
		return err
	})
	return size, err
}

// restartWith sets spare_for, and has one thread answered, after which there is a spare if there may be one.
func (b threadBench) restartWith(ctx context.Context, spare string) error {
	if err := b.server.Stop(); err != nil {
		return err
	}
	config, err := os.ReadFile(b.server.Config())
	if err != nil {
		return err
	}
	for _, old := range []string{withSpare, noSpare} {
		config = bytes.ReplaceAll(config, []byte(old), []byte(spare))
	}
	if err := os.WriteFile(b.server.Config(), config, 0o644); err != nil {
		return err
	}
	if err := b.server.Start(); err != nil {
		return err
	}
	time.Sleep(settleFor)
	_, _, err = b.command(ctx, &slacktest.Message{}, "echo finished")
	return err
}

// newThreads times each first command. With pushing, a commit is pushed just before each message.
func (b threadBench) newThreads(ctx context.Context, spare string, pushing bool) error {
	if err := b.restartWith(ctx, spare); err != nil {
		return err
	}
	fmt.Printf("New thread, %s, %s\n", spare, branchState(pushing))
	var root slacktest.Message
	err := b.timeCommands(ctx, func() (*slacktest.Message, error) {
		root = slacktest.Message{}
		if pushing {
			return &root, b.push(ctx)
		}
		return &root, nil
	})
	if err != nil {
		return err
	}
	// A thread that was quick because it was stale would prove nothing.
	_, has, err := b.command(ctx, &root, "git rev-parse HEAD")
	if err != nil {
		return err
	}
	tip, err := shell(ctx, b.repo, "git rev-parse HEAD")
	if err == nil && has != tip {
		return fmt.Errorf("the last thread is on %s, and the branch on %s", has, tip)
	}
	return err
}

func branchState(pushing bool) string {
	if pushing {
		return "the branch ahead of the base"
	}
	return "the branch unchanged"
}

// afterSleep times each first command in a thread that has changed a file and slept.
func (b threadBench) afterSleep(ctx context.Context) error {
	var root slacktest.Message
	if _, _, err := b.command(ctx, &root, `echo changed | tee -a "$(git ls-files | tail -n 1)"`); err != nil {
		return err
	}
	fmt.Println("After sleep")
	return b.timeCommands(ctx, func() (*slacktest.Message, error) { return &root, nil })
}

func (b threadBench) timeCommands(ctx context.Context, nextThread func() (*slacktest.Message, error)) error {
	for _, first := range firstCommands {
		var all []timing
		for range threadsEach {
			root, err := nextThread()
			if err != nil {
				return err
			}
			took, output, err := b.command(ctx, root, first.script)
			if err != nil {
				return err
			}
			if output != "finished" {
				return fmt.Errorf("%s printed %q", first.script, output)
			}
			all = append(all, took)
		}
		slices.SortFunc(all, func(x, y timing) int { return int(x.finished - y.finished) })
		median, worst := all[len(all)/2], all[len(all)-1]
		fmt.Printf("  %-32s p50 %s (%s until the first model call), worst %s; %.1f%% of by hand\n", first.name,
			millis(median.finished), millis(median.asked), millis(worst.finished),
			100*median.finished.Seconds()/b.byHand.Seconds())
	}
	return nil
}
