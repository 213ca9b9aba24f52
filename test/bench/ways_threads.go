package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/test/slacktest"
)

// controls are what a person can do in a conversation, as one way has that.
type controls interface {
	// send clears the screen, and does not wait for an answer. file may be nil.
	send(text string, file *attachment) error
	// download gives the file that came with the answer.
	download() (string, error)
	// decide gives an ask the answer that a button with this label stands for.
	decide(ask, label string) error
	stop() error
}

// attachment is a file on the person's disk.
type attachment struct {
	path    string
	content []byte
}

// talk is a conversation through one way.
type talk struct {
	*team
	*screen
	way      way
	controls controls
	// id is empty until the first turn has ended.
	id string
}

func (t *team) newTalk(w way) (k *talk, err error) {
	k = &talk{team: t, screen: newScreen(), way: w}
	switch w {
	case bySlack:
		k.controls = &slackThread{talk: k}
	case byConsole:
		k.controls, err = openRoom(k)
	case byCLI:
		k.controls = &cliThread{k}
	case byAPI:
		k.controls = &apiThread{k}
	}
	return k, err
}

type slackThread struct {
	*talk
	root slacktest.Message
}

func (s *slackThread) send(text string, file *attachment) error {
	s.clear()
	s.slack.Watch(func(m slacktest.Message) { s.show(string(m.Blocks)) })
	m := slacktest.Message{User: slacktest.Ana, Channel: slacktest.General, ThreadTS: s.root.TS, Text: text}
	if file != nil {
		m.Subtype = "file_share"
		m.Files = []slacktest.File{s.slack.Upload(slacktest.File{Name: filepath.Base(file.path), Content: file.content})}
	}
	if s.root.TS != "" {
		s.slack.Post(m)
		return nil
	}
	m.Text = s.app.Mention() + " " + text
	s.root = s.slack.Post(m)
	return nil
}

func (s *slackThread) lastPost() slacktest.Message {
	posts := s.app.Posts(s.root)
	return posts[len(posts)-1]
}

// download polls, since the fake tells no watcher of an upload.
func (s *slackThread) download() (string, error) {
	deadline := time.Now().Add(patience)
	for time.Now().Before(deadline) {
		if files := s.lastPost().Files; len(files) > 0 {
			return string(files[0].Content), nil
		}
		time.Sleep(time.Millisecond)
	}
	return "", errors.New("no file came")
}

func (s *slackThread) decide(ask, label string) error {
	if _, err := s.await(ask); err != nil {
		return err
	}
	for _, post := range s.app.Posts(s.root) {
		if slices.Contains(post.Buttons(), label) && bytes.Contains(post.Blocks, []byte(ask)) {
			s.app.Click(slacktest.Ana, post, label)
			return nil
		}
	}
	return fmt.Errorf("there is no button %s in %s", label, s.shown())
}

func (s *slackThread) stop() error { return s.send("!stop", nil) }

// roomThread is the main line of a room whose page is open.
type roomThread struct {
	*talk
	path string
}

func openRoom(k *talk) (*roomThread, error) {
	k.turns++
	made, err := k.browser.Post("/rooms",
		"name", fmt.Sprint("room-", k.turns), "icon", "hash", "mode", "auto", "roster", "echo")
	if err != nil {
		return nil, err
	}
	r := &roomThread{talk: k, path: made.Get("go").Str}
	live := k.browser.URL + r.path + "/live?thread=main&open=true&at=" + r.path
	resp, err := k.browser.Client.Get(live) //nolint:bodyclose // closeStreams closes it
	if err != nil {
		return nil, err
	}
	k.streams = append(k.streams, resp.Body)
	go func() {
		lines := bufio.NewScanner(resp.Body)
		lines.Buffer(nil, 64<<20)
		for lines.Scan() {
			var fragments []string
			if json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("data: ")), &fragments) == nil {
				r.show(strings.Join(fragments, ""))
			}
		}
	}()
	_, err = r.await("unread-threads")
	return r, err
}

func (r *roomThread) send(text string, file *attachment) error {
	r.clear()
	// Nothing fails for a buffer.
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField("text", text)
	if file != nil {
		part, _ := form.CreateFormFile("file", filepath.Base(file.path))
		_, _ = part.Write(file.content)
	}
	form.Close()
	req, err := http.NewRequest(http.MethodPost, r.browser.URL+r.path, &body)
	if err != nil {
		return err
	}
	req.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {form.FormDataContentType()}}
	_, err = respond(r.browser.Client, req)
	return err
}

// lastBefore waits for some words, and gives the groups of a pattern's last match up to their end.
func (r *roomThread) lastBefore(words string, pattern *regexp.Regexp) ([]string, error) {
	shown, err := r.await(words)
	if err != nil {
		return nil, err
	}
	all := pattern.FindAllStringSubmatch(shown[:strings.LastIndex(shown, words)+len(words)], -1)
	if all == nil {
		return nil, fmt.Errorf("%s is not in %.3000s", pattern, shown)
	}
	return all[len(all)-1][1:], nil
}

var (
	fileLink   = regexp.MustCompile(`class="file" href="([^"]+)"`)
	postLink   = regexp.MustCompile(`href="(/rooms/\w+/posts/[^"/]+)"`)
	formTarget = regexp.MustCompile(`action="([^"]+)"`)
	askButton  = regexp.MustCompile(`action="([^"]+/press)">(?:<button name="ref" value="([^"]+)"[^<]*</button> ?)+`)
)

func (r *roomThread) download() (string, error) {
	link, err := r.lastBefore("back.txt</span>", fileLink)
	if err != nil {
		return "", err
	}
	return r.browser.Get(link[0])
}

func (r *roomThread) decide(_, label string) error {
	button, err := r.lastBefore(">"+label+"</button>", askButton)
	if err != nil {
		return err
	}
	_, err = r.browser.Post(button[0], "ref", button[1])
	return err
}

func (r *roomThread) stop() error {
	form, err := r.lastBefore("data-stop", formTarget)
	if err != nil {
		return err
	}
	_, err = r.browser.Post(form[0])
	return err
}

// showLater shows the outcome of a request that waits for the whole answer.
func (k *talk) showLater(request fetch) {
	k.clear()
	go func() {
		answer, err := request()
		k.show(answer)
		if err != nil {
			k.show(err.Error())
		}
	}()
}

// cliThread has a `parley run` for each message.
type cliThread struct{ *talk }

func (c *cliThread) saved() string { return filepath.Join(c.server.Dir, "saved") }

func (c *cliThread) send(text string, file *attachment) error {
	args := []string{"run", "echo", text, "--save", c.saved()}
	if c.id != "" {
		args = append(args, "--continue", c.id)
	}
	if file != nil {
		args = append(args, "--file", file.path)
	}
	c.showLater(c.cli(args...))
	return nil
}

func (c *cliThread) download() (string, error) {
	defer os.RemoveAll(c.saved())
	content, err := os.ReadFile(filepath.Join(c.saved(), "back.txt"))
	return string(content), err
}

func (c *cliThread) decide(ask, label string) error {
	args := []string{"approvals", "answer", ask, label}
	if label == "Approve" {
		args = []string{"approvals", "approve", ask}
	}
	_, err := c.cli(args...)()
	return err
}

func (c *cliThread) stop() error {
	_, err := c.cli("stop", c.id)()
	return err
}

// apiThread has a request with `wait` for each message.
type apiThread struct{ *talk }

func (a *apiThread) send(text string, file *attachment) error {
	message := resource.Message{Agent: "echo", Text: text}
	if file != nil {
		upload, err := a.call(http.MethodPost, "/v1/files?name="+filepath.Base(file.path), file.content)
		if err != nil {
			return err
		}
		message.Files = []string{gjson.Get(upload, "id").Str}
	}
	path := "/v1/conversations"
	if a.id != "" {
		path = a.apiPath("/messages")
	}
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	a.showLater(func() (string, error) { return a.call(http.MethodPost, path+"?wait=60", body) })
	return nil
}

func (k *talk) apiPath(more string) string { return "/v1/conversations/" + k.id + more }

func (a *apiThread) download() (string, error) {
	return a.get(a.apiPath("/files/" + gjson.Get(a.shown(), "answer.files.0.id").Str))()
}

func (a *apiThread) decide(ask, label string) error {
	decision := chat.Decision{Action: chat.Answer, Text: label}
	if label == "Approve" {
		decision = chat.Decision{Action: chat.Approve}
	}
	body, err := json.Marshal(decision)
	if err != nil {
		return err
	}
	_, err = a.call(http.MethodPost, "/v1/approvals/"+ask, body)
	return err
}

func (a *apiThread) stop() error {
	_, err := a.call(http.MethodPost, a.apiPath("/stop"), nil)
	return err
}
