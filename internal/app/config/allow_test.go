package config_test

import (
	"slices"
	"testing"

	"parley/internal/domain/chat"
)

func TestARRIVE3AnIDInAllowWorksInAnyCase(t *testing.T) {
	for written, want := range map[string][]chat.PersonID{
		"u0123abcd":                            {"U0123ABCD"},
		"[w0123ABCD]":                          {"W0123ABCD"},
		"29F1B6A0-7C1D-4E52-9B0A-3D2C1B0A9F8E": {"29f1b6a0-7c1d-4e52-9b0a-3d2c1b0a9f8e"},
		`"7@Git.Example.com"`:                  {"7@git.example.com"},
		"[ursula, will]":                       nil,
	} {
		c, err := loadAgentWith(t, "allow: "+written)
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Agents[0].Allow.People; !slices.Equal(got, want) {
			t.Errorf("%s admits %q, want %q", written, got, want)
		}
	}
}
