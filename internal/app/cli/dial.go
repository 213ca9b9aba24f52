package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"parley/internal/app/client"
)

// dial picks the server. What was said for this command comes before a login, which is for all of them.
func (s *Settings) dial() (*client.Client, error) {
	address, token := variable("PARLEY_URL"), variable("PARLEY_TOKEN")
	switch {
	case s.File != "":
		return s.dialLocal()
	case address != "" && token != "":
		return dialRemote(client.Remote{Address: address, Token: token})
	case token != "":
		return nil, errors.New("PARLEY_TOKEN is set, but not PARLEY_URL; set both, or neither")
	case address == "" && variable("PARLEY_CONFIG") != "":
		return s.dialLocal()
	}
	saved, err := loadLogins()
	if err != nil {
		return nil, err
	}
	if address == "" && saved.Current == "" {
		return s.dialLocal()
	}
	remote, err := saved.find(address)
	if err != nil {
		return nil, err
	}
	return dialRemote(remote)
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func (s *Settings) dialLocal() (*client.Client, error) {
	dir, err := s.server.DataDir(s.File)
	return client.NewLocal(dir), err
}

func dialRemote(r client.Remote) (*client.Client, error) {
	r.AllowHTTP = r.AllowHTTP || variable("PARLEY_ALLOW_HTTP") == "1"
	c, err := r.Client()
	if errors.Is(err, client.ErrInTheClear) {
		err = fmt.Errorf("%w; use https://, or accept that with PARLEY_ALLOW_HTTP=1 or `parley login --allow-http`", err)
	}
	return c, err
}
