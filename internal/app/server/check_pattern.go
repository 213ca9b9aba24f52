package server

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"parley/internal/gateway/git"
)

// checkPattern tries what can be tried without a repository's name: that a web host answers, or that a folder has a
// repository.
func checkPattern(ctx context.Context, pattern git.Repo) (say string, _ error) {
	if glob, isFolder := strings.CutPrefix(pattern.URL, "file://"); isFolder {
		found, _ := filepath.Glob(glob) // a malformed one finds nothing
		for _, path := range found {
			if repo, matches := pattern.Match("file://" + path); matches && git.Check(ctx, repo) == nil {
				return fmt.Sprintf("%s matches %s, which can be read", pattern.URL, repo.URL), nil
			}
		}
		return "", fmt.Errorf("%s matches no repository; check its path", pattern.URL)
	}
	const untried = "a repository and its credentials are tried when it is asked for"
	address, err := url.Parse(pattern.URL)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return pattern.URL + " is not checked; " + untried, nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, address.Scheme+"://"+address.Host, nil)
	if err != nil {
		return "", err
	}
	reply, err := checkEnv.Transport.RoundTrip(request)
	if err != nil {
		return "", fmt.Errorf("the host of %s does not answer: %w; check its address", pattern.URL, err)
	}
	reply.Body.Close()
	return fmt.Sprintf("the host of %s answers; %s", pattern.URL, untried), nil
}
