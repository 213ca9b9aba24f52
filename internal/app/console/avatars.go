package console

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"
	"unicode"

	"parley/internal/agent"
)

// hues is how many colours the styles have for avatars.
const hues = 8

// face is how an avatar looks.
type face struct {
	Letters string
	Hue     uint32
}

func (f face) class() string { return fmt.Sprint("hue", f.Hue) }

// usualFace has one letter for a person, and two for an agent.
func usualFace(name string, isAgent bool) face {
	letters := []rune(strings.ToLower(name))
	if len(letters) > 0 {
		letters[0] = unicode.ToUpper(letters[0])
	}
	length := 1
	if isAgent {
		length = 2
	}
	return face{Letters: string(letters[:min(length, len(letters))]), Hue: crc32.ChecksumIEEE([]byte(name)) % hues}
}

// agentFaces gives agents different colours while there are enough, and after that those whose letters are the same.
func agentFaces(handles []string) map[string]face {
	faces := map[string]face{}
	var given []face
	for _, handle := range slices.Sorted(slices.Values(handles)) {
		f := usualFace(handle, true)
		clashes := func(other face) bool { return other == f || other.Hue == f.Hue && len(given) < hues }
		for range hues {
			if slices.ContainsFunc(given, clashes) {
				f.Hue = (f.Hue + 1) % hues
			}
		}
		faces[handle] = f
		given = append(given, f)
	}
	return faces
}

type facesKey struct{}

// withFaces lets every template tell these agents apart.
func withFaces(ctx context.Context, agents agent.Set) context.Context {
	return context.WithValue(ctx, facesKey{}, sync.OnceValue(func() map[string]face {
		var handles []string
		for _, a := range agents {
			handles = append(handles, a.Handle)
		}
		return agentFaces(handles)
	}))
}

func faceOf(ctx context.Context, name string, isAgent bool) face {
	if faces, ok := ctx.Value(facesKey{}).(func() map[string]face); ok && isAgent {
		if f, configured := faces()[name]; configured {
			return f
		}
	}
	return usualFace(name, isAgent)
}
