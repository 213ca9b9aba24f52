package gitea

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

func pieces(choices ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOf(rapid.SampledFrom(choices)), func(all []string) string { return strings.Join(all, "") })
}

func TestGITEA11CutJSONKeepsItsShapeAndTheStartOfEachString(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOf(pieces("a", "u", `"`, `\`, "\n", "<", "\x00", "],[")).Draw(t, "texts")
		limit := rapid.IntRange(0, 30).Draw(t, "limit")
		var source io.Reader = bytes.NewReader(surface.JSON(texts))
		if rapid.Bool().Draw(t, "slowly") {
			source = iotest.OneByteReader(source)
		}
		var got []string
		err := json.NewDecoder(&stringCutter{ReadCloser: io.NopCloser(source), limit: limit}).Decode(&got)
		if err != nil || len(got) != len(texts) {
			t.Fatalf("got %q, %v", got, err)
		}
		for i, text := range texts {
			encoded := len(surface.JSON(got[i])) - len(`""`)
			cutEarly := got[i] != text && encoded < limit
			if !strings.HasPrefix(text, got[i]) || cutEarly || encoded >= limit+len(`\u0000`) {
				t.Fatalf("%q became %q", text, got[i])
			}
		}
	})
}

func TestGITEA11APostThatIsCutKeepsItsTag(t *testing.T) {
	short := cut(strings.Repeat("é", shortBody)+body.Tag("key"), wholePosts)
	if len(short) > shortBody || !body.HasTag(short, "key") || !strings.Contains(short, cutMark) {
		t.Errorf("got %d bytes that end in %q", len(short), short[len(short)-100:])
	}
}

func TestNoFilesNameOrContentPassesForAnotherFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var diff strings.Builder
		var want, got []forge.File
		for range rapid.IntRange(0, 4).Draw(t, "files") {
			path := "f" + pieces("a", " ", " b/", "a/", `"`, "\n", "é").Draw(t, "path")
			names := "a/" + path + " b/" + path
			if strings.ContainsAny(path, "\"\né") {
				names = strconv.Quote("a/"+path) + " " + strconv.Quote("b/"+path)
			}
			text := pieces("diff --git a/x b/x", "@@ ", "++ b/x", "rename to x", "\r").Draw(t, "text")
			patch := "@@ -1 +1 @@\n-" + text + "\n+" + text
			fmt.Fprintf(&diff, "diff --git %s\nindex 1..2 100644\n--- a/x\n+++ b/x\n%s\n", names, patch)
			want = append(want, forge.File{Path: path, Status: "modified", Added: 1, Removed: 1, Patch: patch})
		}
		err := readDiff(strings.NewReader(diff.String()), func(f forge.File) bool {
			got = append(got, f)
			return true
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}
