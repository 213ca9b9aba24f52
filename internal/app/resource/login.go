package resource

import (
	"crypto/sha256"
	"encoding/base64"

	"parley/internal/domain/roster"
)

// LoginPath, with a challenge after it, is the console's page on which a person signs a command line in.
const LoginPath = "/command-line/"

// Challenge is what a command line shows of its verifier, as in PKCE (RFC 7636).
func Challenge(verifier string) string {
	sum := sha256.Sum256([]byte(verifier))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// LoginCode is the body that trades the console's code for a token.
type LoginCode struct {
	Code     string `json:"code" maxLength:"128" doc:"What the console showed to the person."`
	Verifier string `json:"verifier" maxLength:"128" doc:"The secret whose challenge was in the page's address."`
}

// Login is whom a request acts as.
type Login struct {
	Name string      `json:"name"`
	Role roster.Role `json:"role,omitempty" doc:"Absent for a token that has no user."`
}
