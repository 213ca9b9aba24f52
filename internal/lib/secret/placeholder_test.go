package secret

import "testing"

func TestSHOW7APlaceholderIsNotMaskedAndARealSecretIs(t *testing.T) {
	placeholders := []string{
		"", "x", "none", "EMPTY", "ollama", "lm-studio", "not-needed", "sk-no-key-required", "YOUR_API_KEY", "postgres",
		"password", "xxxxxxxx",
	}
	for _, value := range placeholders {
		text := "it says " + value
		masker := NewMasker(value)
		if got := masker.Mask(text); got != text || masker.Unfinished(text[:len(text)-1]) != 0 {
			t.Errorf("%q became %q, or its end was held back", text, got)
		}
	}
	for _, value := range []string{"sk-ant-api03-Zk3v9", "hunter2!", "correct-horse-battery", "password-7Gq", "qzkvwmrt"} {
		if got := NewMasker(value).Mask("it says " + value); got != "it says "+Mark {
			t.Errorf("%q is in %q", value, got)
		}
	}
}
