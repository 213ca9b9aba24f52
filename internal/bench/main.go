// Bench measures the real binary on SQLite, with a stand-in runtime in the real sandbox and the fake Slack's limits off.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"time"

	"parley/internal/scripted"
	"parley/internal/server/servertest"
	"parley/internal/surface/slack/slacktest"
)

const (
	starts   = 20
	messages = 300
	// gap lets one answer settle before the next message.
	gap     = 30 * time.Millisecond
	idleFor = 15 * time.Second
)

func main() {
	var err error
	switch os.Args[1] {
	case roundTripFlag:
		err = roundTrip(os.Args[2])
	default:
		err = run(os.Args[1], os.Args[2:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run measures the named parts, or all.
func run(binary string, only []string) error {
	fmt.Printf("%d cores, %s\n", runtime.NumCPU(), runtime.Version())
	for _, part := range []struct {
		name    string
		measure func(dir string) error
	}{{"server", func(dir string) error { return serving(binary, dir) }}, {"console", func(dir string) error { return pages(binary, dir) }}, {"snapshots", snapshots}} {
		if len(only) > 0 && !slices.Contains(only, part.name) {
			continue
		}
		// The temporary folder may be in memory, where a commit would cost nothing.
		dir, err := os.MkdirTemp(filepath.Dir(binary), "bench-")
		if err != nil {
			return err
		}
		if err := errors.Join(part.measure(dir), os.RemoveAll(dir)); err != nil {
			return err
		}
	}
	return nil
}

type bench struct {
	server *servertest.Server
	slack  *slacktest.Slack
	app    *slacktest.App
}

// install writes a configuration with one agent in Slack. done stops all that there is.
func install(binary, dir, more string) (b bench, done func(), err error) {
	standIn, err := servertest.Build(dir, "parley/internal/standin")
	if err != nil {
		return b, nil, err
	}
	model, slack := scripted.New(scripted.Obey), slacktest.New()
	slack.Unlimited()
	b = bench{slack: slack, app: slack.Install("echo")}
	b.server, err = servertest.New(binary, dir, model, more+fmt.Sprintf(
		"runtimes: {claude: {path: %q}}\nagents: {echo: {runtime: claude, slack: {api_url: %q, bot_token: %s, app_token: %s}}}",
		standIn, slack.APIURL, b.app.BotToken, b.app.AppToken))
	return b, func() {
		if err := b.server.Stop(); err != nil {
			fmt.Println("The server ended with", err)
		}
		slack.Close()
		model.Close()
	}, err
}

func serving(binary, dir string) error {
	b, done, err := install(binary, dir, "")
	if err != nil {
		return err
	}
	defer done()
	for _, measure := range []func() error{b.ready, b.memory("Idle memory"), b.firstWords, b.memory("Idle memory after those")} {
		if err := measure(); err != nil {
			return err
		}
	}
	return nil
}

func (b bench) ready() error {
	var took []time.Duration
	for range starts {
		err := b.server.Stop()
		began := time.Now()
		if err := errors.Join(err, b.server.Start()); err != nil {
			return err
		}
		took = append(took, time.Since(began))
	}
	fmt.Printf("%-34s %s\n", "Ready, with an empty data folder", millis(took[0]))
	report("Ready, on a restart", took[1:])
	return nil
}

func (b bench) memory(name string) func() error {
	return func() error {
		time.Sleep(idleFor)
		pid := b.server.PID()
		fmt.Printf("%-34s %.1f MiB resident, of which %.1f MiB is not the binary's own pages\n", name, mebibytes(pid, "VmRSS"), mebibytes(pid, "RssAnon"))
		return nil
	}
}

// firstWords times each message from its sending until Slack has the post with the agent's words.
func (b bench) firstWords() error {
	shown := make(chan time.Time, 1)
	b.slack.Watch(func(m slacktest.Message) {
		if m.Body() != "" && (len(m.Earlier) == 0 || m.Earlier[len(m.Earlier)-1].Body() == "") {
			shown <- time.Now()
		}
	})
	var root slacktest.Message
	var took []time.Duration
	for i := range 1 + messages {
		sent := time.Now()
		if i == 0 {
			root = b.slack.Say(slacktest.Ana, slacktest.General, b.app.Mention()+" hello")
		} else {
			b.slack.Reply(slacktest.Ana, root, "and again")
		}
		select {
		case at := <-shown:
			took = append(took, at.Sub(sent))
		case <-time.After(time.Minute):
			return fmt.Errorf("no answer came: %s", b.server.Log())
		}
		time.Sleep(gap)
	}
	fmt.Printf("%-34s %s\n", "First words, in a new thread", millis(took[0]))
	report("First words, in a warm thread", took[1:])
	return nil
}

func report(name string, took []time.Duration) {
	slices.Sort(took)
	fmt.Printf("%-34s p50 %s, p95 %s (%d runs)\n", name, millis(took[len(took)/2]), millis(took[len(took)*95/100]), len(took))
}

func millis(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

func mebibytes(pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		panic(err)
	}
	kib, _ := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	return kib / 1024
}
