package main

import (
	"cmp"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"time"

	"parley/test/scripted"
	"parley/test/servertest"
	"parley/test/slacktest"
)

// idleFor is how long a server rests before its memory is read.
const idleFor = 15 * time.Second

// bench is a server with one agent in Slack.
type bench struct {
	server *servertest.Server
	slack  *slacktest.Slack
	app    *slacktest.App
	model  *scripted.Server
	// shown gets the time at which each answer's first words reach Slack.
	shown chan time.Time
}

// setUp is what a part adds to the configuration.
type setUp struct {
	top, agent string
	// runtime is Claude Code, and program the stand-in, unless they are set.
	runtime, program string
	// latency comes before each call to Slack.
	latency time.Duration
	// script is the model's. It is scripted.Obey unless it is set.
	script func(*scripted.Call)
}

// install writes the configuration. done stops all that there is.
func install(binary, dir string, s setUp) (b bench, done func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return b, nil, err
	}
	if s.program == "" {
		if s.program, err = servertest.Build(dir, "parley/test/standin"); err != nil {
			return b, nil, err
		}
	}
	if s.script == nil {
		s.script = scripted.Obey
	}
	b = bench{slack: slacktest.New(), model: scripted.New(s.script), shown: make(chan time.Time, 1<<14)}
	b.app = b.slack.Install("echo")
	b.slack.Unlimited()
	b.slack.ListCrowd()
	b.slack.Watch(func(m slacktest.Message) {
		wasEmpty := len(m.Earlier) == 0 || m.Earlier[len(m.Earlier)-1].Body() == ""
		if wasEmpty && m.Body() != "" {
			b.shown <- time.Now()
		}
	})
	api, _ := url.Parse(b.slack.APIURL)
	slow := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		time.Sleep(s.latency)
		r.SetURL(api)
	}})
	address := b.slack.APIURL
	if s.latency > 0 {
		address = slow.URL
	}
	const format = `%s
runtimes: {%s: {path: %q}}
agents: {echo: {runtime: %s, slack: {api_url: %q, bot_token: %s, app_token: %s}, %s}}`
	runtime := cmp.Or(s.runtime, "claude")
	config := fmt.Sprintf(format, s.top, runtime, s.program, runtime, address, b.app.BotToken, b.app.AppToken, s.agent)
	b.server, err = servertest.New(binary, dir, b.model, config)
	done = func() {
		if err := b.server.Stop(); err != nil {
			fmt.Println("The server ended with", err)
		}
		slow.Close()
		b.slack.Close()
		b.model.Close()
	}
	return b, done, err
}

// with runs f on a server that has started and is listening.
func with(binary, dir string, s setUp, f func(bench) error) error {
	b, done, err := install(binary, dir, s)
	if err != nil {
		return err
	}
	defer done()
	if err := b.server.Start(); err != nil {
		return err
	}
	time.Sleep(time.Second)
	return f(b)
}

// send begins a thread if root is the zero message, and else replies in it.
func (b bench) send(root *slacktest.Message) {
	if root.TS == "" {
		*root = b.slack.Say(slacktest.Ana, slacktest.General, b.app.Mention()+" hello")
	} else {
		b.slack.Reply(slacktest.Ana, *root, "and again")
	}
}

// answer sends a message in each thread at once, and gives the time until the last has its first words.
func (b bench) answer(roots []slacktest.Message) (time.Duration, error) {
	sent := time.Now()
	for i := range roots {
		b.send(&roots[i])
	}
	return b.untilShown(sent, len(roots))
}

// untilShown gives the time until so many answers have their first words.
func (b bench) untilShown(sent time.Time, answers int) (took time.Duration, _ error) {
	for range answers {
		select {
		case at := <-b.shown:
			took = at.Sub(sent)
		case <-time.After(time.Minute):
			return 0, fmt.Errorf("no answer came: %.4000s", b.server.Log())
		}
	}
	return took, nil
}

// memory lets the server rest, and prints its resident memory as the system reports it.
func (b bench) memory(name string) {
	time.Sleep(idleFor)
	fmt.Printf("%-34s %.1f MiB resident\n", name, servertest.Mebibytes(b.server.PID(), "VmRSS"))
}
