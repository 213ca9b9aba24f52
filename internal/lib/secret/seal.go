package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"errors"
)

// KeySize is the length of a Sealer's key.
const KeySize = 32

// ErrUnsealable means that a value was sealed with another key or for another owner, or was changed since.
var ErrUnsealable = errors.New("a sealed value cannot be opened; has secret_key changed?")

// Sealer encrypts values for storage, each bound to its owner.
type Sealer struct{ aead cipher.AEAD }

// NewSealer uses AES-256-GCM.
func NewSealer(key [KeySize]byte) *Sealer {
	// Neither fails for a key of this size.
	block, _ := aes.NewCipher(key[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return &Sealer{aead}
}

// Seal encrypts a value so that it opens only for the same owner. The result is base64.
func (s *Sealer) Seal(owner string, value []byte) string {
	return base64.StdEncoding.EncodeToString(s.aead.Seal(nil, nil, value, []byte(owner)))
}

// Open undoes Seal.
func (s *Sealer) Open(owner, sealed string) ([]byte, error) {
	data, _ := base64.StdEncoding.DecodeString(sealed)
	value, err := s.aead.Open(nil, nil, data, []byte(owner))
	if err != nil {
		return nil, ErrUnsealable
	}
	return value, nil
}
