package secret

import "testing"

func TestCMD7WhatMayBeAKey(t *testing.T) {
	for text, want := range map[string]bool{
		"my key is _sk-ant-api03-abcdefghijklmnopqrs_":    true,
		"here it is: relaykey0pasted0123456789abcdef":     true,
		"<@U1> `sk-my-own-key`":                           true,
		"3f2b8c1e-7d4a-4b9e-a1c2-5e6f7a8b9c0d":            false,
		"PROJ-1234-fix-login-redirect":                    false,
		"deploy to sk-prod-cluster please":                false,
		"revert 0123456789abcdef0123456789abcdef01234567": false,
		"https://example.com/d/1aB2cD3eF4gH5iJ6kL7":       false,
		"task-ant-colonies-and-their-habits":              false,
	} {
		if MayBeKey(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
