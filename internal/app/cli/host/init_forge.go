package host

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"parley/internal/app/cli/interview"
	"parley/internal/surface/gitea"
	"parley/internal/surface/github"
)

// serverURL is the server's public address, or empty if that is not known.
func (u *setUp) serverURL() string {
	if u.before == nil {
		return u.publicURL
	}
	return cmp.Or(u.before.PublicURL, u.publicURL)
}

func (u *setUp) askPublicURL() error {
	if known := u.serverURL(); known != "" {
		if err := u.checkPublicURL(known); err != nil {
			return fmt.Errorf("public_url: %w", err)
		}
		return nil
	}
	answer, err := u.Ask(interview.Question{
		Text:  fmt.Sprintf("The address at which %s reaches this server, such as https://parley.example.com", u.surface.Name),
		Check: u.checkPublicURL,
	})
	u.publicURL = strings.TrimRight(answer, "/")
	return err
}

func (u *setUp) checkPublicURL(text string) error {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return errors.New("that is not a web address; begin it with https://")
	}
	if address.User != nil || strings.ContainsAny(text, "?#") {
		return errors.New("give only the server's address, such as https://parley.example.com")
	}
	isLocal := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	if isLocal && u.surface.Name == github.Name && !u.appExists {
		return errors.New("GitHub takes no webhook on this machine's own address; give that of a proxy or a tunnel")
	}
	return nil
}

// askForgeRepos is for an app whose keys have been given.
func (u *setUp) askForgeRepos() error {
	app, err := u.previewApp()
	if err != nil {
		return err
	}
	switch options := app.Setup.(type) {
	case gitea.Options:
		return u.askRepos(options.URL, "")
	case github.Options:
		return u.askRepos(options.URL, "")
	}
	return nil
}

// askRepos asks for the agent's repos on a site. If only is set, no other account's repositories can be reached.
func (u *setUp) askRepos(site, only string) error {
	if u.known != nil && len(u.known.Repos)+len(u.known.RepoPatterns) > 0 {
		u.Say("\n%s keeps the repos that it has.", u.agent)
		return nil
	}
	u.Say("\nA thread in an issue or a pull request has its own repository. Any thread also gets those that you name now,")
	u.Say("and can ask for those that match a pattern. Whoever may talk to %s can have it read them.", u.agent)
	_, err := u.Ask(interview.Question{
		Text: fmt.Sprintf("Repositories, such as %[1]s/app %[1]s/docs, or %[1]s/* (none: no others)", cmp.Or(only, "acme")),
		Check: func(answer string) (err error) {
			u.repos, err = repoAddresses(answer, site, only)
			if err != nil {
				return err
			}
			return u.checkAnswers()
		},
	})
	return err
}

var repoName = regexp.MustCompile(`^(\w[\w.-]*)/([\w.*-]+)$`)

// repoAddresses reads names, or addresses on the site, that are parted by spaces or commas.
func repoAddresses(answer, site, only string) (all []string, _ error) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(answer, ",", " ")) {
		name := strings.TrimSuffix(strings.TrimRight(strings.TrimPrefix(word, site+"/"), "/"), ".git")
		if only != "" && !strings.Contains(name, "/") {
			name = only + "/" + name
		}
		m := repoName.FindStringSubmatch(name)
		switch {
		case m == nil || strings.Trim(m[2], ".") == "":
			return nil, fmt.Errorf("%q is not a repository on %s; write it like %s/app", word, site, cmp.Or(only, "acme"))
		case only != "" && !strings.EqualFold(m[1], only):
			return nil, fmt.Errorf("the app is private to %s, and cannot be installed on %s", only, name)
		case !slices.Contains(all, site+"/"+name):
			all = append(all, site+"/"+name)
		}
	}
	return all, nil
}
