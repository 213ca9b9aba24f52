package github_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	gh "parley/test/githubtest"
	"parley/test/surfacetest"
)

const picture = "\x89PNG\r\n\x1a\n"

func fetched(t *testing.T, w world, f chat.File) (string, error) {
	var content strings.Builder
	_, err := w.app.Fetch(t.Context(), f, &content)
	return content.String(), err
}

func TestFACT6APictureIsFetchedFromEachKindOfPost(t *testing.T) {
	listening(t, func(t *testing.T, w world, sink *surfacetest.Sink) {
		shown := func(name string) string { return "![](" + w.Attach(name+".png", []byte(picture+name)) + ")" }
		w.Open(gh.Issue{By: gh.Ana, Body: shown("issue")})
		pull := w.Open(gh.Issue{By: gh.Ana, Branch: "fix", Body: shown("pull")})
		w.Say(gh.Ana, pull, shown("comment"))
		w.Submit(w.BeginReview(gh.Ana, pull, gh.Comment{Path: "a.go", Last: 1, Body: shown("lines")}), "", shown("review"))
		// Any address that was signed at the time has expired.
		time.Sleep(10 * time.Minute)
		w.Rename("acme/shop")
		var got []string
		for _, m := range sink.Take() {
			content, err := fetched(t, w, m.Files[0])
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, strings.TrimPrefix(content, picture))
		}
		if fmt.Sprint(got) != "[issue pull comment review lines]" {
			t.Errorf("got %q", got)
		}
	})
}

func TestFACT6OnlyUploadsAreFilesAndAPrivateOneSaysWhyNot(t *testing.T) {
	listening(t, func(t *testing.T, w world, sink *surfacetest.Sink) {
		// The fake is reached only without TLS.
		w.Options.URL, w.app.URL = w.URL, w.URL
		log := w.Attach("crash.log", []byte("panic"))
		elsewhere := strings.Replace(log, w.URL, "http://other.invalid", 1)
		w.Open(gh.Issue{By: gh.Ana, Body: fmt.Sprintf("[a](%s) ![b](%s) `%s2` %s/acme/app/pull/1/files/2",
			log, elsewhere, log, w.URL)})
		files := sink.Take()[0].Files
		if len(files) != 1 || files[0].Name != "crash.log" {
			t.Fatalf("the files are %+v", files)
		}
		_, err := fetched(t, w, files[0])
		if _, says := errors.AsType[surface.RefusalError](err); !says {
			t.Errorf("a private file gives %v", err)
		}
		w.With(func() { w.Public = true })
		if content, err := fetched(t, w, files[0]); content != "panic" {
			t.Errorf("a public file gives %q, %v", content, err)
		}
		forged := chat.File{Ref: strings.Replace(files[0].Ref, log, elsewhere, 1)}
		if content, err := fetched(t, w, forged); err == nil || content != "" {
			t.Errorf("a file on another host gives %q, %v", content, err)
		}
	})
}

func TestFACT4AHistoryIsBounded(t *testing.T) {
	listening(t, func(t *testing.T, w world, sink *surfacetest.Sink) {
		issue := w.Open(gh.Issue{By: gh.Ana, Body: strings.Repeat("long ", 13_000)})
		w.Unheard(func() {
			for i := range 1010 {
				w.Say(gh.Ana, issue, fmt.Sprint(i))
			}
		})
		all, err := w.app.History(t.Context(), sink.Take()[0].Address, time.Time{})
		if err != nil || len(all) != 1000 {
			t.Fatalf("got %d posts, %v", len(all), err)
		}
		if !all[0].Root || len(all[0].Text) > 25<<10 || all[1].Text != "11" || all[999].Text != "1009" {
			t.Errorf("it has %d bytes of the first post, and then %s to %s", len(all[0].Text), all[1].Text, all[999].Text)
		}
	})
}
