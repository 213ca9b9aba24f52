package image

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
)

// requireSignIn has the registry serve only ada.
func (g *rig) requireSignIn() {
	g.front = func(w http.ResponseWriter, r *http.Request) bool {
		if user, password, _ := r.BasicAuth(); user == "ada" && password == "dummy" {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}
}

func signIn(registry string) string {
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registry, base64.StdEncoding.EncodeToString([]byte("ada:dummy")))
}

func TestIMAGE4TheOwnersImageIsPulledWithTheUsualSignIn(t *testing.T) {
	g := newRig(t)
	g.requireSignIn()
	r := Request{Image: g.push(imageOf(t, usable))}
	_, _, err := g.build(r)
	wantError(t, err, "run `docker login "+g.registry+"`")

	for name, c := range map[string]struct{ variable, file, content string }{
		"Docker":   {"DOCKER_CONFIG", "config.json", signIn(g.registry)},
		"podman":   {"XDG_RUNTIME_DIR", "containers/auth.json", signIn(g.registry)},
		"a helper": {"DOCKER_CONFIG", "config.json", fmt.Sprintf(`{"credHelpers": {%q: "parleytest"}}`, g.registry)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, dir+"/"+c.file, 0o600, c.content)
			write(t, dir+"/docker-credential-parleytest", 0o755, "#!/bin/sh\necho '{\"Username\":\"ada\",\"Secret\":\"dummy\"}'")
			t.Setenv(c.variable, dir)
			t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
			_, _, err := g.build(r)
			must(t, err)
		})
	}
}

func TestIMAGE4ARepositorysImageGetsNoSignIn(t *testing.T) {
	g := newRig(t)
	g.requireSignIn()
	g.push(imageOf(t, usable))
	g.host("images.test", privateAddress, g.secure(g.handler, "images.test"))
	dir := t.TempDir()
	write(t, dir+"/config.json", 0o600, signIn("images.test"))
	t.Setenv("DOCKER_CONFIG", dir)
	r := Request{Image: "images.test/acme/dev", FromRepository: true, Network: []string{"images.test"}}
	_, _, err := g.build(r)
	wantError(t, err, "no sign-in", "the agent's `image`")
	_, err = g.Digest(t.Context(), r)
	wantError(t, err, "no sign-in")
}

func TestIMAGE4ARepositorysImageDoesNotWidenTheNetwork(t *testing.T) {
	t.Parallel()
	const otherPublic, otherPrivate = "93.184.216.2", "10.0.0.2"
	for name, c := range map[string]struct {
		registry, address string
		network           []string
		// tokens and layers are the hosts to which the registry sends for those, if any.
		tokens, layers string
		// refused is the host that the error names, and unreached is its address.
		refused, unreached string
	}{
		"a well-known registry": {registry: "ghcr.io", address: publicAddress, tokens: "public.test", layers: "public.test"},
		"a listed registry":     {registry: "own.test", address: privateAddress, network: []string{"own.test"}},
		"another registry": {
			registry: "own.test", address: publicAddress, refused: "own.test", unreached: publicAddress,
		},
		"a well-known name at a private address": {
			registry: "ghcr.io", address: privateAddress, refused: "ghcr.io", unreached: privateAddress,
		},
		"a redirect to a private address": {
			registry: "ghcr.io", address: publicAddress, layers: "private.test",
			refused: "private.test", unreached: otherPrivate,
		},
		"a listed registry's redirect": {
			registry: "own.test", address: publicAddress, network: []string{"own.test"}, layers: "public.test",
			refused: "public.test", unreached: otherPublic,
		},
		"a listed registry's tokens": {
			registry: "own.test", address: publicAddress, network: []string{"own.test"}, tokens: "public.test",
			refused: "public.test", unreached: otherPublic,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newRig(t)
			g.Transport = nil
			g.push(imageOf(t, usable))
			g.host(c.registry, c.address, g.secure(g.handler, c.registry))
			g.host("public.test", otherPublic, g.secure(g.handler, "public.test"))
			g.host("private.test", otherPrivate, g.secure(g.handler, "private.test"))
			g.front = func(w http.ResponseWriter, r *http.Request) bool {
				switch {
				case r.URL.Path == "/token":
					fmt.Fprint(w, `{"token": "anonymous"}`)
				case r.Host != c.registry:
					return false
				case c.tokens != "" && r.Header.Get("Authorization") != "Bearer anonymous":
					w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+c.tokens+`/token"`)
					w.WriteHeader(http.StatusUnauthorized)
				case c.layers != "" && strings.Contains(r.URL.Path, "/blobs/"):
					http.Redirect(w, r, "https://"+c.layers+r.URL.Path, http.StatusTemporaryRedirect)
				default:
					return false
				}
				return true
			}
			_, _, err := g.build(Request{Image: c.registry + "/acme/dev", FromRepository: true, Network: c.network})
			if c.refused == "" {
				must(t, err)
				return
			}
			wantError(t, err, c.refused, "`network`")
			if g.wasDialed(c.unreached) {
				t.Errorf("%s was dialled", c.unreached)
			}
		})
	}
}
