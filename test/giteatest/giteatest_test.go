package giteatest

import (
	"net/http"
	"strings"
	"testing"
)

// A test that reads something from the rig proves that its credential arrived only if strangers get nothing.
func TestWhatTheRigMakesTakesATokenToRead(t *testing.T) {
	s := Start(t, Options{TLS: true})
	repo := s.NewRepo("app")
	repo.TrackLFS("*.bin")
	repo.Push(map[string]string{"assets/logo.bin": "large"})
	s.PublishNPM("@acme/greet", "1.0.0", map[string]string{"index.js": ""})
	s.PushImage("dev:1", nil, make([]byte, 1024)) // an empty archive

	if stored := repo.Run("git show HEAD:assets/logo.bin"); !strings.Contains(stored, "oid sha256:") {
		t.Errorf("git holds %q, not a pointer", stored)
	}
	if cloned := repo.Run("git clone -q " + repo.URL + " ~/again; cat ~/again/assets/logo.bin"); cloned != "large" {
		t.Errorf("a clone has %q", cloned)
	}
	token := s.Token("read:repository", "read:package")
	for _, address := range []string{
		repo.URL + "/info/refs?service=git-upload-pack",
		s.NPMRegistry() + "@acme%2Fgreet",
		s.URL + "/v2/acme/dev/manifests/1",
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		must(t, err)
		if got := status(s, request); got != http.StatusUnauthorized {
			t.Errorf("%s gives a stranger %d", address, got)
		}
		request.SetBasicAuth(User, token)
		if got := status(s, request); got != http.StatusOK {
			t.Errorf("%s gives the token %d", address, got)
		}
	}
}

func status(s *Server, request *http.Request) int {
	response, err := s.Client.Do(request)
	must(s.t, err)
	response.Body.Close()
	return response.StatusCode
}
