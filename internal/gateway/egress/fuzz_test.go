package egress

import (
	"bytes"
	"crypto/tls"
	"io"
	"strings"
	"testing"
)

func FuzzLIFE1TheLineToAddAllowsThatHostAndOthersDoNot(f *testing.F) {
	for _, address := range []string{
		"Docs.Example.com.:443", "a.example.org:80", "a..:80", "notexample.org:443",
		"[::ffff:192.0.2.1]:8080", "[2001:db8::1]:443",
	} {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, address string) {
		to, ok := parse(address)
		if !ok || to.port == 0 || strings.HasPrefix(to.host, "*") || to.host == Public || to.host == Registries {
			return
		}
		if match([]string{to.entry()}, to) != byName {
			t.Fatalf("%q does not allow %+v", to.entry(), to)
		}
		want := to.web() && (to.host == "docs.example.com" || strings.HasSuffix(to.host, ".example.org"))
		allowed := match([]string{"docs.example.com", "*.example.org"}, to) != unreached
		if allowed != want || strings.ContainsAny(to.host, "/@%# \n") {
			t.Fatalf("%+v is allowed: %v", to, allowed)
		}
	})
}

func FuzzAGreetingGivesANameOrAnError(f *testing.F) {
	var hello bytes.Buffer
	// The handshake fails after the greeting, since nothing answers.
	_ = tls.Client(recording{mute{from: strings.NewReader("")}, &hello}, &tls.Config{ServerName: "a.example"}).Handshake()
	if name, err := greetedName(bytes.NewReader(hello.Bytes())); name != "a.example" {
		f.Fatalf("a real greeting gives %q, %v", name, err)
	}
	f.Add(hello.Bytes())
	f.Fuzz(func(t *testing.T, sent []byte) {
		name, err := greetedName(bytes.NewReader(sent))
		if err != nil && name != "" || len(name) > len(sent) {
			t.Fatalf("got %q, %v", name, err)
		}
	})
}

// recording keeps what is written to it.
type recording struct {
	mute
	to *bytes.Buffer
}

func (r recording) Write(b []byte) (int, error) { return r.to.Write(b) }

func FuzzNET2NoAnswerHoldsTheCredential(f *testing.F) {
	const value = "abab/abab-c"
	f.Add("abab/abab/abab-c abab%2Fabab-c", uint8(7))
	f.Fuzz(func(t *testing.T, text string, cut uint8) {
		at := min(int(cut), len(text))
		from := io.MultiReader(strings.NewReader(text[:at]), strings.NewReader(text[at:]))
		got, err := io.ReadAll(&blankingReader{from: from, echoes: echoesOf(Credential{Value: value})})
		if err != nil || len(got) != len(text) || bytes.Contains(got, []byte(value)) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestNET2WhatIsHeldBackDoesNotTellAGoodGuessAtTheCredentialFromABadOne(t *testing.T) {
	all := echoesOf(Credential{Value: "npm_Zq81xLm4"})
	if good, bad := all.unfinished([]byte("a npm_Z")), all.unfinished([]byte("a npm_Y")); good != bad {
		t.Errorf("%d bytes of a good guess are held back, and %d of a bad one", good, bad)
	}
}
