package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// cue is words such as "play 17 edit 500": a number for the turn, a scene, and the scene's size. No surface takes any
// of that for markup.
var cue = regexp.MustCompile(`play (\d+) (\w+) (\d+)`)

// scene is a turn in which the stand-in does one thing that agents do.
type scene struct {
	turn, prompt string
	size         int
	input        *bufio.Scanner
}

var scenes = map[string]func(scene) error{
	"talk": scene.talk, "return": scene.returnFile, "ask": scene.ask, "deploy": scene.deploy, "hang": scene.hang,
	"edit": scene.edit, "call": scene.callTools, "serve": scene.serve,
}

// play gives the answer's last words, which name the turn.
func play(cue []string, prompt string, input *bufio.Scanner) (string, error) {
	size, _ := strconv.Atoi(cue[3])
	err := scenes[cue[2]](scene{turn: cue[1], prompt: prompt, size: size, input: input})
	return "played-" + cue[1] + ".", err
}

// say prints text in pieces, as a model streams it.
func say(text string) {
	for piece := range slices.Chunk([]byte(text), 40) {
		fmt.Printf(textLine, piece)
	}
}

const section = "## Finding part-%d\n\n" +
	"The **reader** keeps its `offset` after a *short* read, so the next call skips what is left of the frame. " +
	"See [the format](https://example.com/format) for the two cases, and for what older clients send.\n\n" +
	"- Keep the rest of the frame in the buffer.\n- Return `io.ErrUnexpectedEOF` only at the real end.\n\n" +
	"```go\nif n < len(frame) {\n\tr.rest = frame[n:]\n\treturn n, nil\n}\n```\n\n"

// talk says so many sections, and how many numbered lines it was given.
func (s scene) talk() error {
	for i := range s.size {
		say(fmt.Sprintf(section, i))
	}
	say(fmt.Sprintf("heard-%d. ", strings.Count(s.prompt, "line-")))
	return nil
}

var sentNow = regexp.MustCompile(`sent now: (.+)`)

// returnFile attaches the message's file, with one more line.
func (s scene) returnFile() error {
	sent := sentNow.FindStringSubmatch(s.prompt)
	if sent == nil {
		return errors.New("no file came")
	}
	if err := s.run(`(cat "$0"; echo returned) > back.txt`, sent[1]); err != nil {
		return err
	}
	if err := callTool("attach", `{"path":"back.txt"}`); err != nil {
		return err
	}
	return os.Remove("back.txt")
}

func (s scene) ask() error {
	const colour = `{"questions":[{"question":"Which?","options":[{"label":"Red"},{"label":"Blue"}]}]}`
	if reply := s.requestUse("AskUserQuestion", colour); reply.Get("updatedInput.answers.*").Str != "Blue" {
		return fmt.Errorf("the answer is %s", reply)
	}
	return nil
}

func (s scene) deploy() error {
	if reply := s.requestUse("Bash", `{"command":"deploy now"}`); reply.Get("behavior").Str != "allow" {
		return fmt.Errorf("the decision is %s", reply)
	}
	return nil
}

// requestUse asks whether a tool may be used, and waits for the reply.
func (s scene) requestUse(tool, input string) gjson.Result {
	const request = `{"type":"control_request","request_id":%q,` +
		`"request":{"subtype":"can_use_tool","tool_name":%q,"input":%s}}` + "\n"
	fmt.Printf(request, s.turn, tool, input)
	s.input.Scan()
	return gjson.Get(s.input.Text(), "response.response")
}

var errInterrupted = errors.New("interrupted")

// hang begins an answer, and waits to be stopped.
func (s scene) hang() error {
	say("Hanging in turn-" + s.turn + ".")
	s.input.Scan()
	fmt.Printf(controlLine, gjson.Get(s.input.Text(), "request_id").Raw)
	return errInterrupted
}

// edit adds a line to so many of the repository's Go files.
func (s scene) edit() error {
	const script = `git ls-files '*.go' | head -n "$0" | while read -r file; do echo "// turn-$1" >> "$file"; done`
	return s.run(script, strconv.Itoa(s.size), s.turn)
}

func (s scene) run(script string, args ...string) error {
	out, err := exec.Command("bash", append([]string{"-ec", script}, args...)...).CombinedOutput()
	reportCall(s.turn, script, string(out))
	return err
}

// callTools reports so many commands, each with a screen of output.
func (s scene) callTools() error {
	output := strings.Repeat("--- PASS: TestReadsAFrame/short_read (0.01s)\n", 40)
	for i := range s.size {
		reportCall(fmt.Sprint(s.turn, "-", i), fmt.Sprintf("go test ./package-%d/...", i), output)
	}
	return nil
}

func reportCall(id, command, output string) {
	const call = `{"type":"assistant","message":{"id":%q,"content":[` +
		`{"type":"tool_use","id":%[1]q,"name":"Bash","input":{"command":%q}}]}}` + "\n"
	const result = `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%q,"content":%q}]}}` + "\n"
	fmt.Printf(call, id, command)
	fmt.Printf(result, id, output)
}

const serveFlag = "--serve"

// serve starts a server in a process of its own, since the agent's own ports have no preview.
func (s scene) serve() error {
	server := exec.Command(os.Args[0], serveFlag, strconv.Itoa(s.size))
	said, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	_, err = said.Read(make([]byte, 1))
	return err
}

// servePage has a page of so many bytes on port 8000.
func servePage(size string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:8000")
	if err != nil {
		return err
	}
	fmt.Println("listening")
	n, _ := strconv.Atoi(size)
	page := []byte(strings.Repeat("<p>A page.", n/10))
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page) }))
}
