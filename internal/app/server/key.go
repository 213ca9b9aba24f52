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
	"parley/internal/lib/secret"
	"parley/internal/lib/textfile"
)

const keyFile = "secret.key"

// openSealer uses the configured key, else the data folder's, which it makes the first time.
func openSealer(cfg *config.Config) (*secret.Sealer, error) {
	text, source := cfg.SecretKey, "secret_key"
	if text == "" {
		source = filepath.Join(cfg.DataDir, keyFile)
		data, err := os.ReadFile(source)
		if errors.Is(err, fs.ErrNotExist) {
			data, err = makeKey(source)
		}
		if err != nil {
			return nil, err
		}
		text, err = textfile.Decode(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(key) != secret.KeySize {
		return nil, fmt.Errorf("%s is not 32 bytes in base64; restore it, or remove it and have everyone connect again", source)
	}
	return secret.NewSealer([secret.KeySize]byte(key)), nil
}

// makeKey writes the file whole or not at all.
func makeKey(path string) ([]byte, error) {
	var key [secret.KeySize]byte
	_, _ = rand.Read(key[:]) // it never fails
	text := base64.StdEncoding.AppendEncode(nil, key[:])
	f, err := os.CreateTemp(filepath.Dir(path), ".key-")
	if err != nil {
		return nil, err
	}
	_, err = f.Write(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return nil, err
	}
	return text, os.Rename(f.Name(), path)
}
