package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"parley/test/sandboxtest"
)

// browser is one person's headless Chromium. It fails the test for a script's error or a breach of the content policy.
type browser struct {
	*testing.T
	ctx context.Context
	// expectRefusals is set while a hostile page is at work.
	expectRefusals atomic.Bool
}

// hostRules let the browser reach only loopback, also under the names that previews and their console have.
const hostRules = "MAP localhost 127.0.0.1, MAP *.localhost 127.0.0.1, MAP *parley.example 127.0.0.1, " +
	"MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"

func newBrowser(t *testing.T) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal("chromium is not on PATH; `make test` installs it")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.WindowSize(1280, 800),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.IgnoreCertErrors,
		chromedp.Flag("host-resolver-rules", hostRules), chromedp.WSURLReadTimeout(time.Minute))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	b := &browser{T: t}
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Errorf("a script failed: %s", e.ExceptionDetails.Exception.Description)
		case *cdplog.EventEntryAdded:
			if e.Entry.Source == "security" && !b.expectRefusals.Load() {
				t.Errorf("the browser says: %s", e.Entry.Text)
			}
		}
	}))
	t.Cleanup(closeTab)
	b.ctx = ctx
	b.do(chromedp.EmulateViewport(1280, 800))
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b *browser) open(address string) { b.Helper(); b.do(chromedp.Navigate(address)) }

// eval gives "" while a page is being left.
func (b *browser) eval(script string) string {
	value, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	return value
}

func (b *browser) until(script string) {
	b.Helper()
	deadline := time.Now().Add(patience)
	for b.eval("document.readyState === 'complete' && !!("+script+")") != "true" {
		time.Sleep(30 * time.Millisecond)
		if time.Now().After(deadline) {
			b.Fatalf("%s never held on %s:\n%s", script, b.eval("location"), b.eval("document.body.innerText"))
		}
	}
}

func (b *browser) sees(text string) {
	b.Helper()
	b.until(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

func (b *browser) has(selector string) {
	b.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q)", selector))
}

// keys types into whatever has the focus. "\r" is Enter.
func (b *browser) keys(text string) { b.Helper(); b.do(chromedp.KeyEvent(text)) }

// tabTo presses Tab until an element has the focus.
func (b *browser) tabTo(selector string) {
	b.Helper()
	b.has(selector)
	for range 150 {
		if b.eval(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			return
		}
		b.keys("\t")
	}
	b.Fatalf("the keyboard does not reach %s", selector)
}

// post pastes into the composer, and presses Enter.
func (b *browser) post(text string) {
	b.Helper()
	b.tabTo(".composer textarea")
	b.eval(fmt.Sprintf("document.execCommand('insertText', false, %q)", text))
	b.keys("\r")
	b.until("!document.querySelector('.composer textarea').value && !document.querySelector('.outbox li')")
}

// look checks a page at a desk's and a phone's width, in light and dark. With $PARLEY_SHOTS it saves pictures there.
func (b *browser) look(name string) {
	b.Helper()
	for _, view := range []struct {
		width  int64
		scheme string
	}{{390, "dark"}, {1280, "light"}} {
		b.do(chromedp.EmulateViewport(view.width, 800))
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}}})
		dark := b.eval(`getComputedStyle(document.body).color.match(/\d+/)[0] > 128`) == "true"
		if err != nil || dark != (view.scheme == "dark") {
			b.Errorf("%s is not %s: %v", name, view.scheme, err)
		}
		wide := b.eval(`[...document.querySelectorAll('html, .bar, .page, .scroller')].filter(e => e.scrollWidth > ` +
			`e.clientWidth).map(e => e.className || e.tagName)`)
		if wide != "" {
			b.Errorf("%s of %s is wider than %d pixels", wide, name, view.width)
		}
		if dir := os.Getenv("PARLEY_SHOTS"); dir != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			if err == nil {
				err = os.WriteFile(filepath.Join(dir, name+"-"+view.scheme+".png"), picture, 0o644)
			}
			if err != nil {
				b.Error(err)
			}
		}
	}
	const unnamed = `[...document.querySelectorAll('a, button, select, textarea, ` +
		`input:not([type=hidden])')].filter(e => !e.hidden && !e.ariaLabel && !e.labels?.length && ` +
		`!e.textContent.trim()).map(e => e.outerHTML)`
	if found := b.eval(unnamed); found != "" {
		b.Errorf("on %s these have no name: %s", name, found)
	}
	const planted = "main :is(script, img[src=x], iframe), a[href^=javascript]"
	if b.eval("window.pwned || document.querySelector('"+planted+"')") != "null" {
		b.Errorf("markup came alive on %s", name)
	}
}

// wholeOnAPhone checks that these elements show, and that nothing of them is cut off, on a small phone.
func (b *browser) wholeOnAPhone(selector string) {
	b.Helper()
	b.has(selector)
	b.do(chromedp.EmulateViewport(320, 640))
	defer b.do(chromedp.EmulateViewport(1280, 800))
	const cut = `[...document.querySelectorAll(%q)].filter(e => !e.checkVisibility() || e.scrollWidth > e.clientWidth ||
		e.getBoundingClientRect().right > innerWidth).map(e => e.textContent)`
	if found := b.eval(fmt.Sprintf(cut, selector)); found != "" {
		b.Errorf("a phone cuts off %s", found)
	}
}

const patience = sandboxtest.Patience
