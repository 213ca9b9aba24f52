package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"parley/internal/runtime/claude"
	"parley/test/scripted"
	"parley/test/slacktest"
)

func serving(binary, dir string) error {
	b, done, err := install(binary, dir, setUp{})
	if err != nil {
		return err
	}
	defer done()
	if err := b.ready(); err != nil {
		return err
	}
	b.memory("Idle memory")
	if err := b.firstWords("First words, in a warm thread", 300, 30*time.Millisecond, true); err != nil {
		return err
	}
	b.memory("Idle memory after those")
	return nil
}

func (b bench) ready() error {
	var took []time.Duration
	for range 20 {
		if err := b.server.Stop(); err != nil {
			return err
		}
		began := time.Now()
		if err := b.server.Start(); err != nil {
			return err
		}
		took = append(took, time.Since(began))
	}
	fmt.Printf("%-34s %s\n", "Ready, with an empty data folder", millis(took[0]))
	report("Ready, on a restart", took[1:])
	return nil
}

// firstWords times n messages after a first, in one thread or each in a new one. The gap lets an answer settle.
func (b bench) firstWords(name string, n int, gap time.Duration, warm bool) error {
	thread := make([]slacktest.Message, 1)
	took := make([]time.Duration, 1+n)
	for i := range took {
		var err error
		if took[i], err = b.answer(thread); err != nil {
			return err
		}
		time.Sleep(gap)
		if !warm {
			clear(thread)
		}
	}
	report(name, took[1:])
	return nil
}

// slowCall is about what a call to the real Slack takes.
const slowCall = 50 * time.Millisecond

func slowSlack(binary, dir string) error {
	const messages, gap = 40, 300 * time.Millisecond
	return with(binary, dir, setUp{latency: slowCall, agent: "warm_for: 2s"}, func(b bench) error {
		if err := b.firstWords("The same, at 50 ms a call", messages, gap, true); err != nil {
			return err
		}
		var fresh, mentions []time.Duration
		for _, person := range slacktest.Crowd()[:messages] {
			sent := time.Now()
			root := b.slack.Say(person, slacktest.General, b.app.Mention()+" hello")
			took, err := b.untilShown(sent, 1)
			if err != nil {
				return err
			}
			fresh = append(fresh, took)
			time.Sleep(gap)

			sent = time.Now()
			b.slack.Reply(person, root, b.app.Mention()+" and again")
			if took, err = b.untilShown(sent, 1); err != nil {
				return err
			}
			mentions = append(mentions, took)
			time.Sleep(gap)
		}
		report("A new thread, from a new person", fresh)
		report("A follow-up with a mention", mentions)
		return nil
	})
}

// coldStart compares new threads on the real Claude Code with that program by itself.
func coldStart(binary, dir string) error {
	const threads = 12
	const gap = 1500 * time.Millisecond
	program, ok := claude.Release.Find(filepath.Join(filepath.Dir(binary), "runtimes"))
	if !ok {
		return errors.New("run `make runtimes` first")
	}
	for _, spare := range []string{"1h", "0s"} {
		s := setUp{program: program, agent: "warm_for: 0s, spare_for: " + spare}
		err := with(binary, filepath.Join(dir, spare), s, func(b bench) error {
			return b.firstWords("New thread, spare_for: "+spare, threads, gap, false)
		})
		if err != nil {
			return err
		}
	}
	model := scripted.New(scripted.Obey)
	defer model.Close()
	took := make([]time.Duration, threads)
	for i := range took {
		var err error
		if took[i], err = bare(program, filepath.Join(dir, fmt.Sprint(i)), model); err != nil {
			return err
		}
		time.Sleep(gap)
	}
	report("  against Claude Code bare", took)
	return nil
}

// bareCommand has the program answer one prompt outside Parley.
func bareCommand(program, home string, model *scripted.Server, flags ...string) *exec.Cmd {
	cmd := exec.Command(program, "-p", "hello", "--output-format", "stream-json", "--verbose")
	cmd.Args = append(cmd.Args, "--include-partial-messages", "--setting-sources", "")
	cmd.Args = append(cmd.Args, flags...)
	cmd.Dir = home
	cmd.Env = []string{
		"HOME=" + home,
		"PATH=/usr/bin:/bin",
		"ANTHROPIC_BASE_URL=" + model.URL,
		"ANTHROPIC_API_KEY=" + scripted.Key,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}
	return cmd
}

// bare times the program from its start until its first words.
func bare(program, home string, model *scripted.Server) (time.Duration, error) {
	cmd := bareCommand(program, home, model)
	out, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	began := time.Now()
	if err := os.Mkdir(home, 0o700); err != nil {
		return 0, err
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	var took time.Duration
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if took == 0 && strings.Contains(lines.Text(), "text_delta") {
			took = time.Since(began)
		}
	}
	if err := cmd.Wait(); err != nil || took == 0 {
		return 0, errors.Join(errors.New("the bare program said nothing"), err)
	}
	return took, nil
}
