package secret

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const streamed = "Zq81xLm4Zq81"

func TestSHELL10AStreamIsMaskedWhereverItIsSplit(t *testing.T) {
	const text = "a long beginning, " + streamed + streamed + " \xff and Zq81"
	for at := range len(text) {
		synctest.Test(t, func(t *testing.T) {
			from := io.MultiReader(strings.NewReader(text[:at]), strings.NewReader(text[at:]))
			got, err := io.ReadAll(NewMasker(streamed).Stream(t.Context(), from))
			if err != nil || string(got) != "a long beginning, [secret][secret] \xff and Zq81" {
				t.Errorf("split at %d, it gave %q, %v", at, got, err)
			}
		})
	}
}

func TestSHELL10AnEchosDelaySaysNothingOfASecret(t *testing.T) {
	for _, typed := range []string{"Zq81", "Zq82"} {
		synctest.Test(t, func(t *testing.T) {
			from, keys := io.Pipe()
			defer keys.Close()
			output := NewMasker(streamed).Stream(t.Context(), from)
			began := time.Now()
			if _, err := io.WriteString(keys, typed); err != nil {
				t.Fatal(err)
			}
			echo := make([]byte, 100)
			n, _ := output.Read(echo)
			if string(echo[:n]) != typed || time.Since(began) != streamPause {
				t.Errorf("%q came back as %q after %v", typed, echo[:n], time.Since(began))
			}
		})
	}
}
