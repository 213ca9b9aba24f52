// Package secret keeps credentials out of what people and agents can read.
package secret

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
)

// Mark stands where a secret was.
const Mark = "[secret]"

// Masker hides secrets. It is safe for concurrent use.
type Masker struct{ known atomic.Pointer[known] }

type known struct {
	secrets  []string
	replacer *strings.Replacer
}

// NewMasker hides the given values, except for placeholders.
func NewMasker(secrets ...string) *Masker {
	secrets = slices.DeleteFunc(slices.Clone(secrets), isPlaceholder)
	// The longest goes first, in case another is its beginning.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	k := &known{secrets: slices.Compact(secrets)}
	var pairs []string
	for _, s := range k.secrets {
		pairs = append(pairs, s, Mark)
	}
	k.replacer = strings.NewReplacer(pairs...)
	m := &Masker{}
	m.known.Store(k)
	return m
}

// With returns a masker that also hides more.
func (m *Masker) With(more ...string) *Masker {
	return NewMasker(slices.Concat(m.known.Load().secrets, more)...)
}

// WithLines returns a masker that also hides each line of a secret that has several. It is for text in which a sign or
// a number may stand before each line, as in a diff.
func (m *Masker) WithLines() *Masker {
	var lines []string
	for _, secret := range m.known.Load().secrets {
		if !strings.Contains(secret, "\n") {
			continue
		}
		for line := range strings.Lines(secret) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	if len(lines) == 0 {
		return m
	}
	return m.With(lines...)
}

// Learn makes this masker hide more. One goroutine at a time may call it.
func (m *Masker) Learn(more ...string) { m.known.Store(m.With(more...).known.Load()) }

// Mask replaces each secret in s.
func (m *Masker) Mask(s string) string { return m.known.Load().replacer.Replace(s) }

// Attr masks a log attribute. It fits slog.HandlerOptions.ReplaceAttr.
func (m *Masker) Attr(_ []string, a slog.Attr) slog.Attr {
	if kind := a.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
		if text := a.Value.String(); m.Mask(text) != text {
			a.Value = slog.StringValue(m.Mask(text))
		}
	}
	return a
}

// MaskInput is Mask for what a person wrote, which may also hold a key that Parley does not know.
func (m *Masker) MaskInput(s string) string { return MaskKeys(m.Mask(s)) }

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// MaskJSON is MaskInput for each string in valid JSON, however that is escaped.
func (m *Masker) MaskJSON(text []byte) string {
	return string(jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
		var plain string
		if json.Unmarshal(quoted, &plain) == nil && m.MaskInput(plain) != plain {
			quoted, _ = json.Marshal(m.MaskInput(plain))
		}
		return quoted
	}))
}
