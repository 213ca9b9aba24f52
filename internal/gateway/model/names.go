package model

import (
	"maps"
	"regexp"
	"slices"
)

// modelNames gives a provider's own name for a model's usual one.
type modelNames map[string]string

var (
	// bedrockName finds the inference profile's area, if there is one, and the model.
	bedrockName = regexp.MustCompile(`^(?:([a-z-]+)\.)?anthropic\.(claude-[a-z0-9-]+?)(?:-\d{8})?(?:-v\d(?::\d)?)?$`)
	vertexName  = regexp.MustCompile(`^(claude-[a-z0-9-]+)@\d{8}$`)
	dated       = regexp.MustCompile(`-\d{8}$`)
)

// plainName takes a cloud's prefixes and suffixes off the name of one of Anthropic's models.
func plainName(name string) string {
	if parts := bedrockName.FindStringSubmatch(name); parts != nil {
		return parts[2]
	}
	if parts := vertexName.FindStringSubmatch(name); parts != nil {
		return parts[1]
	}
	return name
}

// listed finds the owner's name for a model, however a program spells the model.
func (n modelNames) listed(name string) (string, bool) {
	if own, ok := n[name]; ok {
		return own, true
	}
	if _, isOwn := n.usualOf(name); isOwn {
		return name, true
	}
	own, ok := n[dated.ReplaceAllString(plainName(name), "")]
	return own, ok
}

func (n modelNames) usualOf(own string) (string, bool) {
	for _, usual := range slices.Sorted(maps.Keys(n)) {
		if n[usual] == own {
			return usual, true
		}
	}
	return "", false
}

// usual returns the name that prices go by.
func (n modelNames) usual(name string) string {
	if usual, ok := n.usualOf(name); ok {
		return usual
	}
	return plainName(name)
}

// usualNames is a protocol whose calls are metered by their models' usual names.
type usualNames struct {
	Protocol
	names modelNames
}

func (u usualNames) requested(path string, b *body) Call {
	c := u.Protocol.requested(path, b)
	c.Model = u.names.usual(c.Model)
	return c
}

func (u usualNames) count(c *Call, data []byte) bool {
	before := c.Model
	last := u.Protocol.count(c, data)
	if c.Model != before {
		c.Model = u.names.usual(c.Model)
	}
	return last
}

// releaseDates are part of the older models' names on Bedrock and Vertex.
var releaseDates = map[string]string{
	"claude-haiku-4-5":  "20251001",
	"claude-opus-4":     "20250514",
	"claude-opus-4-1":   "20250805",
	"claude-opus-4-5":   "20251101",
	"claude-sonnet-4":   "20250514",
	"claude-sonnet-4-5": "20250929",
}

// claudeName is the usual name of one of Anthropic's models.
var claudeName = regexp.MustCompile(`^claude-[a-z0-9-]+$`)
