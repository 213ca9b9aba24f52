package servertest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Visitor uses the console as its script does, without a browser.
type Visitor struct {
	URL    string
	Client *http.Client
}

// Invitation makes a sign-in link for an account.
func (s *Server) Invitation(name string) (string, error) {
	link, err := s.Command("users", "invite", name).Output()
	return strings.TrimSpace(string(link)), err
}

// SignIn spends a sign-in link. name is for the first link, which makes the owner.
func SignIn(link, name string, transport http.RoundTripper) (*Visitor, error) {
	base, token, _ := strings.Cut(link, "/sign-in/")
	jar, _ := cookiejar.New(nil)
	v := &Visitor{URL: base, Client: &http.Client{Jar: jar, Transport: transport}}
	_, err := v.Post("/sign-in/"+token, "name", name)
	return v, err
}

// Get returns a page, and an error for any status but 200.
func (v *Visitor) Get(path string) (string, error) { return v.do(http.MethodGet, path, nil) }

// Post sends a form of pairs of names and values. The outcome has "go", "dialog", "say" or "fields".
func (v *Visitor) Post(path string, pairs ...string) (gjson.Result, error) {
	form := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		form.Add(pair[0], pair[1])
	}
	outcome, err := v.do(http.MethodPost, path, form)
	return gjson.Parse(outcome), err
}

func (v *Visitor) do(method, path string, form url.Values) (string, error) {
	req, err := http.NewRequest(method, v.URL+path, strings.NewReader(form.Encode()))
	if err != nil {
		return "", err
	}
	if form != nil {
		req.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/x-www-form-urlencoded"}}
	}
	resp, err := v.Client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return "", err
	}
	if resp.StatusCode != http.StatusOK {
		return string(body), fmt.Errorf("%s %s: %s: %.2000s", method, path, resp.Status, body)
	}
	return string(body), nil
}
