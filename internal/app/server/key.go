package server

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"parley/internal/app/config"
	"parley/internal/lib/durable"
	"parley/internal/lib/secret"
	"parley/internal/lib/textfile"
)

const keyFile = "secret.key"

// openSealer uses the configured key, else the data folder's, which it makes the first time.
func openSealer(cfg *config.Config) (*secret.Sealer, error) {
	text, source := cfg.SecretKey, "secret_key"
	if text == "" {
		source = filepath.Join(cfg.DataDir, keyFile)
		var err error
		if text, err = readKey(source); err != nil {
			return nil, err
		}
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(key) != secret.KeySize {
		const refusal = "%s is not 32 bytes in base64; restore it, or remove it and have everyone connect again"
		return nil, fmt.Errorf(refusal, source)
	}
	return secret.NewSealer([secret.KeySize]byte(key)), nil
}

func readKey(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return makeKey(path)
	}
	if err != nil {
		return "", err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// makeKey writes the file whole or not at all.
func makeKey(path string) (string, error) {
	var key [secret.KeySize]byte
	_, _ = rand.Read(key[:]) // it never fails
	text := base64.StdEncoding.EncodeToString(key[:])
	f, err := os.CreateTemp(filepath.Dir(path), ".key-")
	if err != nil {
		return "", err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if _, err := f.WriteString(text); err != nil {
		return "", err
	}
	if err := f.Sync(); err != nil {
		return "", err
	}
	return text, durable.Rename(f.Name(), path)
}
