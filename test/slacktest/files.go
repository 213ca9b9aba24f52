package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// File is an upload.
type File struct {
	ID     string          `json:"id"`
	Name   string          `json:"name,omitempty"`
	Type   string          `json:"mimetype,omitempty"`
	Size   int             `json:"size,omitempty"`
	URL    string          `json:"url_private_download,omitempty"`
	Shares json.RawMessage `json:"shares,omitempty"`
	Title  string          `json:"title,omitempty"`
	Mode   string          `json:"mode,omitempty"`
	CSV    string          `json:"list_csv_download_url,omitempty"`
	// Subtype and Transcription are a clip's.
	Subtype       string          `json:"subtype,omitempty"`
	Transcription json.RawMessage `json:"transcription,omitempty"`

	Content []byte `json:"-"`
	// Locked gives the sign-in page in its place.
	Locked bool `json:"-"`
}

// Upload stores a person's file, to be put in a message. Its size is the true one unless another is given.
func (s *Slack) Upload(f File) File {
	s.locked(func() {
		f.ID = s.newID("F")
		f.Size = cmp.Or(f.Size, len(f.Content))
		f.URL = cmp.Or(f.URL, s.url("/files/"+f.ID))
		if f.Mode == "list" {
			f.CSV = f.URL + "?as=csv"
		}
		stored := f
		s.files[f.ID] = &stored
	})
	return f
}

func (s *Slack) serveFile(w http.ResponseWriter, r *http.Request) {
	var f File
	s.locked(func() {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		signedIn := slices.ContainsFunc(s.apps, func(a *App) bool { return a.BotToken == token })
		if found := s.files[r.PathValue("id")]; found != nil && signedIn {
			f = *found
		}
	})
	if f.ID == "" || f.Locked {
		http.Redirect(w, r, "/sign-in?redir="+r.URL.Path, http.StatusFound)
		return
	}
	switch {
	case f.Mode == "quip":
		// A canvas is served as HTML.
		f.Type = "text/html; charset=utf-8"
	case f.Mode == "list" && r.FormValue("as") != "csv":
		f.Content = []byte("{}")
	}
	w.Header().Set("Content-Type", cmp.Or(f.Type, "application/octet-stream"))
	_, _ = w.Write(f.Content)
}

func serveSignIn(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprint(w, "<!DOCTYPE html><title>Sign in to Slack</title>")
}

func filesInfo(s *Slack, c Call) (string, string) {
	if !strings.Contains(c.app.Scopes, "files:read") {
		return "", "missing_scope"
	}
	f := s.files[c.Args.Get("file")]
	if f == nil {
		return "", "file_not_found"
	}
	info, _ := json.Marshal(f)
	return `"file":` + string(info), ""
}

func beginUpload(s *Slack, c Call) (string, string) {
	f := &File{ID: s.newID("F"), Name: c.Args.Get("filename")}
	if f.Size, _ = strconv.Atoi(c.Args.Get("length")); f.Size == 0 {
		return "", "invalid_arguments"
	}
	s.files[f.ID] = f
	return fmt.Sprintf(`"file_id":%q,"upload_url":%q`, f.ID, s.url("/upload/"+f.ID)), ""
}

func (s *Slack) serveUpload(w http.ResponseWriter, r *http.Request) {
	part, _, err := r.FormFile("file")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	content, _ := io.ReadAll(part)
	s.locked(func() { s.files[r.PathValue("id")].Content = content })
}

// completeUpload works once.
func completeUpload(s *Slack, c Call) (string, string) {
	f := s.files[gjson.Get(c.Args.Get("files"), "0.id").Str]
	if f == nil || f.Shares != nil || len(f.Content) != f.Size {
		return "", "file_not_found"
	}
	m := Message{
		Subtype: "file_share", Channel: c.Args.Get("channel_id"), ThreadTS: c.Args.Get("thread_ts"),
		User: c.app.User, BotID: c.app.Bot, Text: c.Args.Get("initial_comment"), Files: []File{*f},
	}
	if livePing.MatchString(m.Text) {
		s.violate("an upload would ping someone: %s", m.Text)
	}
	m = s.add(s.unthreaded(m))
	f.Shares = fmt.Appendf(nil, `{"public":{%q:[{"ts":%q,"thread_ts":%q}]}}`, m.Channel, m.TS, m.ThreadTS)
	s.announce(m)
	return fmt.Sprintf(`"files":[{"id":%q}]`, f.ID), ""
}
