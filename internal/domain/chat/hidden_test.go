package chat

import "testing"

func TestASK3WhatShowsNothingIsSpeltOut(t *testing.T) {
	for text, want := range map[string]string{
		"a\u202eb":            "a<U+202E>b",
		"a\U000E0101\ufe01":   "a<U+E0101><U+FE01>",
		"a\u3164b\u034f":      "a<U+3164>b<U+034F>",
		"a\u200d\ufe0f\u200d": "a\u200d\ufe0f<U+200D>",
		"❤\ufe0f\u200d🔥 é":    "❤\ufe0f\u200d🔥 é",
	} {
		if got := Visible(text); got != want {
			t.Errorf("%+q is shown as %+q", text, got)
		}
	}
}
