package scenario

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
)

// fakeAgent is a runtime, and its sandbox, in memory. It follows the orders in its messages:
//
//	{say TEXT}  {wait TIME}  {tool TIME}  {think TIME}  {retract}  {fetch HOST}  {fail}  {exit}  {deaf}
//	{write NAME}, {list} and {sh SCRIPT} use the working tree
//	{use TOOL NAME=VALUE …} calls one of Parley's, and says the result; "+" is a space, and ( ) are JSON's braces
//	{want SORT} and {wonder} are the runtime's own request for permission, and its own question
//	{run COMMAND} asks for permission to run a command
//	{remark TEXT} is marked as one, {subtool TIME} is a subagent's call, and {todo ✓A,▸B,C} is a to-do list
//	{woken} is the end of a wait for background work
//	{call ORDERS} calls the model, and ends the turn if that is refused; after {leave}, with work left running
//	{choke} makes the program quit, unless it began with no memory
type fakeAgent struct {
	mu           sync.Mutex
	prompts      []string
	instructions string
	starts, open int
	// model, memory and session are those of the newest start.
	model, memory string
	session       *fakeSession
	// forgets makes memories unreadable, and startsIn makes a start slow.
	forgets  bool
	startsIn time.Duration
	// onNews has the orders for each follow-up, whose message has none.
	onNews string
	// onResults has those for the turn that brings the results of children.
	onResults string
	// results has what each call of a tool gave.
	results []string
	// runsGit has the sandbox run the scripts that read a working tree.
	runsGit bool
	// pictures names those that came with the newest prompt.
	pictures []string
	steering steering
	ports    fakePorts
	// variables are all that the sandboxes were given.
	variables []string
	// pods is nil unless the sandboxes are on other machines.
	pods *fakePods
}

// steering is what a fakeAgent does with a message that comes while it works. The zero value takes it.
type steering int

const (
	// dropsSteers finishes before it reads one, and refusesSteers is no runtime.Steerer.
	dropsSteers steering = iota + 1
	refusesSteers
)

func (a *fakeAgent) with(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
}

type fakeBox struct {
	sandbox.Files
	sandbox.Listeners
	spec    sandbox.Spec
	runsGit bool
	agent   *fakeAgent
}

func (a *fakeAgent) Open(_ context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	f := spec.HostFolders()
	for _, dir := range []string{f.Turn, f.Work, f.Home} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	b := fakeBox{Files: box.NewFiles(spec), Listeners: &a.ports, spec: spec, runsGit: a.runsGit, agent: a}
	if a.pods != nil {
		return a.pods.open(b)
	}
	return b, nil
}
func (b fakeBox) gateway() http.Handler   { return b.spec.Gateway }
func (b fakeBox) Inside() sandbox.Folders { return b.spec.HostFolders() }
func (fakeBox) Stop()                     {}
func (fakeBox) GatewayURL() string        { return "" }
func (fakeBox) DeletedBytes() int64       { return 0 }
func (fakeBox) Getenv(string) string      { return "" }
func (b fakeBox) Setenv(variables ...string) {
	b.agent.with(func() { b.agent.variables = append(b.agent.variables, variables...) })
}

// fetchScript and a URL make the only script that a fakeBox runs.
const fetchScript = "fetch "

// Start runs next to nothing. After the scripts that leave a checkout in a folder, that folder looks like one.
func (b fakeBox) Start(ctx context.Context, command sandbox.Command) (sandbox.Process, error) {
	// A shell's arguments are -c, the script, its name, and then the script's own.
	args := command.Args
	if b.runsGit && len(args) > 2 && (args[2] == "compare" || args[2] == "export") {
		return runInTree(b.Inside(), args), nil
	}
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, fetchScript) }); i >= 0 {
		url := strings.TrimPrefix(args[i], fetchScript)
		b.spec.Gateway.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, url, nil))
	}
	if len(args) > 4 && (args[2] == "checkout" || args[2] == "place") && args[4] != ".parley-arriving" {
		return idle{}, b.WriteFile(ctx, sandbox.Work, args[4]+"/.git/HEAD", []byte("ref"))
	}
	return idle{}, nil
}

// idle is a program, such as a checkout, that does nothing and succeeds.
type idle struct{ io.Writer }

func (p idle) Stdin() io.WriteCloser { return p }
func (idle) Stdout() io.Reader       { return strings.NewReader("") }
func (idle) Close() error            { return nil }
func (idle) Wait() error             { return nil }
func (idle) Terminate(time.Duration) {}
func (idle) Kill()                   {}
func (fakeBox) Close() error         { return nil }

func (a *fakeAgent) Start(ctx context.Context, spec runtime.Spec) (_ runtime.Session, err error) {
	var delay time.Duration
	a.with(func() { delay = a.startsIn })
	if !sleep(ctx, delay) {
		return nil, ctx.Err()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.forgets && spec.Memory != "" {
		return nil, runtime.ErrMemoryLost
	}
	a.starts, a.open, a.instructions = a.starts+1, a.open+1, spec.Instructions
	a.model, a.memory = spec.Model, spec.Memory
	gateway := spec.Box.(interface{ gateway() http.Handler }).gateway()
	s := &fakeSession{agent: a, spec: spec, gateway: gateway, events: make(chan runtime.Event, 1<<12)}
	s.ctx, s.kill = context.WithCancel(context.Background())
	a.session = s
	if a.steering == refusesSteers {
		return struct{ runtime.Session }{s}, nil
	}
	return s, nil
}

type fakeSession struct {
	agent   *fakeAgent
	spec    runtime.Spec
	gateway http.Handler
	events  chan runtime.Event
	ctx     context.Context
	kill    func()
	running sync.WaitGroup

	// These are under the agent's lock.
	orders    [][]string
	interrupt func()
	deaf      bool
}

var (
	addressed = regexp.MustCompile(`(?s)<parley-message .*?</parley-message>`)
	order     = regexp.MustCompile(`\{(\w+) ?([^}]*)\}`)
)

func (s *fakeSession) take(p runtime.Prompt) {
	s.agent.prompts = append(s.agent.prompts, p.Text)
	s.agent.pictures = nil
	for _, image := range p.Images {
		s.agent.pictures = append(s.agent.pictures, filepath.Base(image.Path))
	}
	text := strings.Join(addressed.FindAllString(p.Text, -1), "")
	if strings.Contains(text, "There is news of your pull request") || strings.Contains(text, "time to look again") {
		text += s.agent.onNews
	}
	if strings.Contains(text, "Your children have ended") {
		text += s.agent.onResults
	}
	s.orders = append(s.orders, order.FindAllStringSubmatch(text, -1)...)
}

func (s *fakeSession) Prompt(_ context.Context, p runtime.Prompt) error {
	ctx, cancel := context.WithCancel(s.ctx)
	s.agent.with(func() {
		s.orders, s.interrupt = nil, cancel
		s.take(p)
	})
	s.running.Go(func() {
		defer cancel()
		s.events <- runtime.Remembered{Memory: "memory"}
		done := s.work(ctx)
		s.agent.with(func() { s.interrupt = nil })
		s.events <- done
	})
	return nil
}

func (s *fakeSession) Steer(_ context.Context, p runtime.Prompt) (err error) {
	s.agent.with(func() {
		err = runtime.ErrIdle
		if s.agent.steering == dropsSteers {
			err = nil
		} else if s.interrupt != nil {
			s.orders = append(s.orders, []string{"", "steered", ""})
			s.take(p)
			err = nil
		}
	})
	return err
}

func (s *fakeSession) work(ctx context.Context) runtime.Done {
	opens := true
	leftovers := false
	// The results of calls in a row are said after the last, since words before a call would be a remark.
	var results []string
	sayResults := func() {
		for _, result := range results {
			s.events <- runtime.Text{Text: result, Opens: true}
		}
		results = nil
	}
	defer sayResults()
	for ctx.Err() == nil {
		var o []string
		s.agent.with(func() {
			if len(s.orders) == 0 {
				s.interrupt = nil
				return
			}
			o, s.orders = s.orders[0], s.orders[1:]
		})
		if o == nil {
			return runtime.Done{}
		}
		if o[1] != "use" {
			sayResults()
		}
		span, _ := time.ParseDuration(o[2])
		switch o[1] {
		case "say":
			s.events <- runtime.Text{Text: o[2], Opens: opens}
			opens = false
		case "wait":
			sleep(ctx, span)
		case "think":
			sleep(ctx, span)
			s.events <- runtime.Thinking{}
		case "tool":
			s.events <- runtime.ToolStarted{ID: "call", Name: event.Shell, Detail: "make test " + apiKey}
			opens = true
			if sleep(ctx, span) {
				s.events <- runtime.ToolEnded{ID: "call", Output: "3 passed " + apiKey}
			}
		case "woken":
			s.events <- runtime.Woken{}
			opens = true
		case "subtool":
			s.events <- runtime.ToolStarted{ID: "sub", Name: event.Edit, Detail: "old.txt", Parent: "task"}
			if sleep(ctx, span) {
				s.events <- runtime.ToolEnded{ID: "sub"}
			}
		case "remark":
			s.events <- runtime.Text{Text: o[2], Opens: true, Remark: true}
			opens = true
		case "todo":
			s.events <- todoList(o[2])
			opens = true
		case "steered":
			s.events <- runtime.Steered{}
		case "retract":
			s.events <- runtime.Retract{Passages: 1}
			opens = true
		case "fetch":
			s.gateway.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://"+o[2]+"/", nil))
		case "call":
			if status := s.call(o[2]); status != http.StatusOK {
				failure := &runtime.Failure{Cause: fault.Of(status, ""), Err: errors.New("refused")}
				return runtime.Done{Failure: failure, Leftovers: leftovers}
			}
		case "leave":
			leftovers = true
			s.events <- runtime.ToolStarted{ID: store.NewID(), Name: event.Shell, Detail: "serve"}
		case "choke":
			if s.spec.Memory != "" {
				return runtime.Done{Failure: &runtime.Failure{Cause: fault.Exited, Err: errors.New("choked")}}
			}
		case "use":
			results = append(results, s.use(ctx, o[2]))
		case "consult":
			// It is "use" by an agent that does not repeat the result.
			s.events <- runtime.ToolStarted{ID: "consult", Name: "consult"}
			s.events <- runtime.ToolEnded{ID: "consult", Output: s.use(ctx, o[2])}
		case "want", "run":
			tool, command := o[2], "make"
			if o[1] == "run" {
				tool, command = event.Shell, html.UnescapeString(o[2])
			}
			arguments, _ := json.Marshal(map[string]string{"command": command})
			s.events <- runtime.Text{Text: s.await(ctx, func(done func(string)) runtime.Event {
				return runtime.PermissionRequest{Tool: tool, Arguments: arguments,
					Answer: func(refusal error) { done(fmt.Sprint("Refusal: ", refusal)) }}
			}), Opens: true}
		case "wonder":
			s.events <- runtime.Text{Text: s.await(ctx, func(done func(string)) runtime.Event {
				return runtime.QuestionRequest{Questions: []runtime.Question{{Text: "Which?", Choices: []string{"Red", "Blue"},
					Several: true}},
					Answer: func(answers [][]string, _ error) { done(fmt.Sprint("Chosen: ", answers)) }}
			}), Opens: true}
		case "json":
			s.events <- runtime.Text{Text: braces.Replace(o[2]), Opens: true}
		case "write":
			_ = os.WriteFile(filepath.Join(s.spec.Box.Inside().Work, o[2]), []byte(o[2]), 0o600)
			s.events <- runtime.Text{Text: "Wrote.", Opens: true}
		case "sh":
			s.events <- runtime.ToolStarted{ID: "sh", Name: event.Shell}
			said, _ := io.ReadAll(runInTree(s.spec.Box.Inside(), []string{"-c", html.UnescapeString(o[2])}).Stdout())
			s.events <- runtime.ToolEnded{ID: "sh", Output: string(said)}
			opens = true
		case "list":
			names, _ := fs.Glob(os.DirFS(s.spec.Box.Inside().Work), "*")
			names = slices.DeleteFunc(names, func(name string) bool { return name == ".git" })
			s.events <- runtime.Text{Text: "Files: " + strings.Join(names, " ") + ".", Opens: true}
		case "deaf":
			s.agent.with(func() { s.deaf = true })
		case "fail", "exit":
			cause := map[string]fault.Cause{"fail": fault.Down, "exit": fault.Exited}[o[1]]
			return runtime.Done{Failure: &runtime.Failure{Cause: cause,
				Err: errors.New("panic in /srv/agent.js with " + apiKey)}}
		}
	}
	return runtime.Done{Interrupted: true}
}

func (s *fakeSession) call(orders string) (status int) {
	s.events <- runtime.ContextSize(1000)
	if s.spec.Plan {
		// It refreshes its login with each call.
		path := filepath.Join(s.spec.Box.Inside().Login, planFile)
		login, _ := os.ReadFile(path)
		_ = os.WriteFile(path, append(login, '+'), 0o600)
		s.events <- runtime.Text{Text: fmt.Sprint("refreshed ", bytes.Count(login, []byte("+")), " times"), Opens: true}
		s.events <- runtime.ModelCall{Model: "planned", Tokens: event.Tokens{Input: 500}}
		s.events <- runtime.Allowances{{Minutes: 7 * 24 * 60, Used: 0.3, ResetsAt: time.Now().Add(50 * time.Hour)}}
		return http.StatusOK
	}
	body := fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":"{{%s}}"}]}`,
		cmp.Or(s.spec.Model, "claude-opus-5-6"), cmp.Or(orders, "say ok"))
	w, r := httptest.NewRecorder(),
		httptest.NewRequest(http.MethodPost, s.spec.ModelURL+"/v1/messages", strings.NewReader(body))
	r.Header.Set("X-Api-Key", s.spec.Token)
	func() {
		// A call that is cut ends its handler so.
		defer func() { _ = recover() }()
		s.gateway.ServeHTTP(w, r)
	}()
	return w.Code
}

var braces = strings.NewReplacer("(", "{", ")", "}", "+", " ")

func (s *fakeSession) await(ctx context.Context, request func(done func(string)) runtime.Event) string {
	answered := make(chan string, 1)
	s.events <- request(func(text string) { answered <- text })
	select {
	case text := <-answered:
		return text
	case <-ctx.Done():
		return ""
	}
}

func (s *fakeSession) use(ctx context.Context, call string) string {
	words := strings.Split(call, " ")
	var members []string
	for _, pair := range words[1:] {
		name, value, _ := strings.Cut(braces.Replace(pair), "=")
		if !json.Valid([]byte(value)) {
			value = string(gjson.AppendJSONString(nil, value))
		}
		members = append(members, fmt.Sprintf("%q:%s", name, value))
	}
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":{%s}}}`, words[0],
		strings.Join(members, ","))
	w, r := httptest.NewRecorder(),
		httptest.NewRequestWithContext(ctx, http.MethodPost, s.spec.ToolsURL, strings.NewReader(body))
	r.Header = http.Header{"Authorization": {"Bearer " + s.spec.Token}, "Content-Type": {"application/json"},
		"Accept": {"application/json, text/event-stream"}}
	s.events <- runtime.ToolStarted{ID: "use", Name: words[0]}
	s.gateway.ServeHTTP(w, r)
	_, data, _ := strings.Cut(w.Body.String(), "data: ")
	var said []string
	for _, text := range gjson.Get(data, "result.content.#.text").Array() {
		said = append(said, text.Str)
	}
	s.agent.with(func() { s.agent.results = append(s.agent.results, strings.Join(said, " ")) })
	s.events <- runtime.ToolEnded{ID: "use", Output: strings.Join(said, " ")}
	return strings.Join(said, " ")
}

const planFile, planCode, planLogin = "credentials", "the-vendors-code", "plan-credential"

func (*fakeAgent) PlanHosts() []string { return nil }
func (*fakeAgent) PlanFiles() []string { return []string{planFile} }

func (*fakeAgent) SignIn(ctx context.Context, box sandbox.Box, ask func(runtime.SignInStep)) error {
	pasted := make(chan string, 1)
	ask(runtime.SignInStep{URL: "https://vendor.example/sign-in", Paste: func(code string) { pasted <- code }})
	select {
	case code := <-pasted:
		if code != planCode {
			return errors.New("a wrong code")
		}
		return os.WriteFile(filepath.Join(box.Inside().Login, planFile), []byte(planLogin), 0o600)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *fakeSession) Interrupt(context.Context) error {
	s.agent.with(func() {
		if s.interrupt != nil && !s.deaf {
			s.interrupt()
		}
	})
	return nil
}

func (s *fakeSession) Events() <-chan runtime.Event { return s.events }

func (s *fakeSession) Close() error {
	s.kill()
	s.running.Wait()
	s.agent.with(func() { s.agent.open-- })
	return nil
}

func (a *fakeAgent) allPrompts() (all []string) {
	a.with(func() { all = slices.Clone(a.prompts) })
	return all
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
