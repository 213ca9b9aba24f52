package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"parley/internal/app/client"
)

// logins is the file in which `parley login` keeps each token with the one address that it may go to.
type logins struct {
	// Current is the address of the server that commands use. It is empty after that server's logout.
	Current string          `json:"current,omitempty"`
	Servers []client.Remote `json:"servers"`
}

// loginsPath is under ~/.config on Linux, ~/Library/Application Support on macOS, and %AppData% on Windows.
func loginsPath() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "parley", "logins.json"), err
}

func loadLogins() (l logins, _ error) {
	path, err := loginsPath()
	if err != nil {
		return logins{}, nil // with no home there has been no login
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return logins{}, nil
	}
	if err != nil {
		return logins{}, err
	}
	if err := json.Unmarshal(data, &l); err != nil {
		return logins{}, fmt.Errorf("%s is damaged; delete it, and run `parley login` again", path)
	}
	return l, nil
}

// save replaces the file in one step, with one that only this user can read.
func (l logins) save() error {
	path, err := loginsPath()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(path), ".logins-")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	defer next.Close()
	if err := PrintJSON(next, l); err != nil {
		return err
	}
	// Windows renames no file that is open.
	if err := next.Close(); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}

// find gives the login for an address, or with "" the current one.
func (l logins) find(typed string) (client.Remote, error) {
	if typed == "" && l.Current == "" {
		return client.Remote{}, errors.New("you are not signed in to a server; run `parley login URL`")
	}
	address, err := client.Address(cmp.Or(typed, l.Current))
	if err != nil {
		return client.Remote{}, err
	}
	i := slices.IndexFunc(l.Servers, func(r client.Remote) bool { return r.Address == address })
	if i < 0 {
		return client.Remote{}, fmt.Errorf("you are not signed in to %s; run `parley login %[1]s`", address)
	}
	return l.Servers[i], nil
}

func (l *logins) remove(address string) {
	l.Servers = slices.DeleteFunc(l.Servers, func(r client.Remote) bool { return r.Address == address })
	if l.Current == address {
		l.Current = ""
	}
}

// add makes a login the current one, in place of any other for its address.
func (l *logins) add(r client.Remote) {
	l.remove(r.Address)
	l.Servers = append(l.Servers, r)
	l.Current = r.Address
}
