package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/runtime"
	"parley/internal/store"
)

const (
	longCalls = 2000
	longID    = "long"
)

// longTurn has commands with as much output as the log keeps, and every fifth call is an edit.
func longTurn(speaker chat.Person) []event.Body {
	events := []event.Body{event.TurnStarted{Speaker: speaker}, event.Message{Sender: speaker, Text: "Mend every test"}}
	output := chat.ClipMiddle(strings.Repeat("ok  \texample.com/app/package\t0.012s\n", 300), 8<<10)
	code := strings.Repeat("if err != nil {\n\treturn err\n}\n", 10)
	for i := range longCalls {
		id, command := fmt.Sprint(i), fmt.Sprint("go test ./package", i)
		call := event.ToolStarted{ID: id, Name: event.Shell, Detail: command}
		call.Arguments = []event.CallArgument{{Name: "command", Value: command}}
		result := event.ToolEnded{ID: id, Output: output}
		if i%5 == 0 {
			edit := runtime.Replacement(fmt.Sprint("file", i, ".go"), "return nil\n", code)
			call = event.ToolStarted{ID: id, Name: event.Edit, Detail: edit.Path, Edits: []event.FileEdit{edit}}
			result.Output = ""
		}
		events = append(events, call, result)
	}
	return append(events, event.Text{Text: "All pass."}, event.TurnEnded{Ending: event.Answered})
}

func storeLongConversation(dataDir string) error {
	ctx := context.Background()
	db, err := store.OpenSQLite(ctx, filepath.Join(dataDir, "parley.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	speaker := chat.Person{ID: "user:you", Name: "you"}
	turn := store.AddTurnParams{
		ID: "turn", ConversationID: longID, FirstSeq: 1, Speaker: store.AsJSON(speaker), StartedAt: store.Now(),
	}
	return db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		c := store.AddConversationParams{ID: longID, Surface: chat.API, Thread: longID, Agent: "echo", Now: store.Now()}
		if err := tx.AddConversation(ctx, c); err != nil {
			return err
		}
		if err := tx.AddTurn(ctx, turn); err != nil {
			return err
		}
		owned := store.Owned{Tx: tx, ID: longID}
		if _, err := owned.Append(ctx, turn.ID, longTurn(speaker)...); err != nil {
			return err
		}
		return tx.EndTurn(ctx, turn.ID, event.Answered, store.Now())
	})
}

// longTranscript times, in Chromium, the page of a conversation with 2,000 tool calls.
func longTranscript(binary, dir string) error {
	b, done, err := install(binary, dir, setUp{top: "users: {you: {role: owner}}"})
	if err != nil {
		return err
	}
	defer done()
	data := filepath.Join(dir, "data")
	if err := os.Mkdir(data, 0o700); err != nil {
		return err
	}
	if err := storeLongConversation(data); err != nil {
		return err
	}
	if err := b.server.Start(); err != nil {
		return err
	}
	link, err := b.server.Invitation("you")
	if err != nil {
		return err
	}
	tab, closeTab, err := openTab()
	if err != nil {
		return err
	}
	defer closeTab()
	if err := chromedp.Do(tab, chromedp.Navigate(link)); err != nil {
		return err
	}
	if _, err := awaitNumber(tab, `(document.querySelector('button').click(), 1)`); err != nil {
		return err
	}
	const signedIn = `document.readyState === 'complete' && document.querySelector('#side') && 1`
	if _, err := awaitNumber(tab, signedIn); err != nil {
		return err
	}
	page := b.server.URL + "/threads/" + longID
	if err := timeOpening(tab, page, "asleep"); err != nil {
		return err
	}
	if err := measureUpdates(tab); err != nil {
		return err
	}
	return timeOpening(tab, page, "warm")
}

func openTab() (_ context.Context, closeTab func(), _ error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.WindowSize(1280, 800), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(time.Minute))
	browser, stop := chromedp.NewExecAllocator(context.Background(), options...)
	tab, cancel := chromedp.NewContext(browser)
	return tab, func() {
		cancel()
		stop()
	}, nil
}

// awaitNumber evaluates a script until it gives a number above 0. It fails while a page is being left.
func awaitNumber(tab context.Context, script string) (float64, error) {
	deadline := time.Now().Add(time.Minute)
	for time.Now().Before(deadline) {
		n, err := chromedp.Run(tab, chromedp.Evaluate[float64]("Number("+script+") || 0"))
		if err == nil && n > 0 {
			return n, nil
		}
		time.Sleep(20 * time.Millisecond)
	}
	return 0, fmt.Errorf("the browser never had %s", script)
}

// timeOpening goes by the browser's own clock, from the request until the page is both loaded and painted.
func timeOpening(tab context.Context, page, state string) error {
	opened := fmt.Sprintf(`document.querySelector('#facts .badge').textContent === %q && document.querySelector('.call') &&
		Math.max(performance.getEntriesByType('navigation')[0].loadEventEnd || NaN,
			performance.getEntriesByName('first-contentful-paint')[0]?.startTime)`, state)
	var took []time.Duration
	for range 20 {
		if err := chromedp.Do(tab, chromedp.Navigate(page)); err != nil {
			return err
		}
		ms, err := awaitNumber(tab, opened)
		if err != nil {
			return err
		}
		took = append(took, time.Duration(ms*float64(time.Millisecond)))
	}
	report("2,000 tool calls, "+state, took)
	return nil
}

// measureUpdates sends a message from the open page, which also wakes the conversation.
func measureUpdates(tab context.Context) error {
	const send = `(window.streamed = 0,
		new EventSource(document.body.dataset.live).onmessage = ({data}) => window.streamed += data.length,
		document.querySelector('.composer textarea').value = 'Once more',
		document.querySelector('.composer').requestSubmit(),
		performance.getEntriesByType('navigation')[0].decodedBodySize)`
	whole, err := awaitNumber(tab, send)
	if err != nil {
		return err
	}
	streamed, err := awaitNumber(tab, `document.querySelector('#facts .badge').textContent === 'warm' && window.streamed`)
	if err != nil {
		return err
	}
	fmt.Printf("%-34s %.0f kB; the updates of one more turn, %.0f kB\n", "That page", whole/1000, streamed/1000)
	return nil
}
