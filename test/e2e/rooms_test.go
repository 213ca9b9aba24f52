package e2e

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"

	"parley/internal/runtime/claude"
	"parley/test/servertest"
)

const shownPosts = `[...document.querySelectorAll('.post:not([hidden]) .prose')].map(e => e.innerText).join('|')`

// press clicks whatever a finger would hit in the middle of an element.
func (b *browser) press(selector string) {
	b.Helper()
	b.has(selector)
	b.eval(fmt.Sprintf(`(box => document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)
		.closest('a, button').click())(document.querySelector(%q).getBoundingClientRect())`, selector))
}

// No agent runs here, since the room has no roster.
func TestPOST2POST9TheComposerAndAPostsActionsInABrowser(t *testing.T) {
	t.Parallel()
	r, b := newRig(t, claude.Name, setUp{}), newBrowser(t)
	b.open(regexp.MustCompile(`http://\S+/sign-in/\w+`).FindString(r.server.Log()))
	b.tabTo("[name=name]")
	b.keys("ana\r")
	b.has("#side")
	b.open(r.server.URL + "/rooms")
	b.eval(`(form => { form.elements.name.value = 'talk'; form.requestSubmit() })(document.querySelector('main form'))`)
	b.has(".composer")

	// The connection holds the first post up, and then loses its response.
	b.eval(`(real => { window.fetch = async (...request) => {
		window.fetch = real;
		await new Promise(resolve => window.release = resolve);
		await real(...request);
		throw new TypeError('the connection broke');
	} })(window.fetch)`)
	b.tabTo(".composer textarea")
	b.keys("first\rsecond\rthird\rhalf-ty")
	b.until("document.querySelectorAll('.outbox li').length === 3")
	b.look("room-sending")
	b.eval("release()")
	b.until(shownPosts + " === 'first|second|third' && !document.querySelector('.outbox li')")
	b.until("document.querySelector('.composer textarea').value === 'half-ty'")

	// What the server refuses comes back to the composer.
	b.eval("document.activeElement.select()")
	b.keys("!connect fake sk-ant-0123456789abcdefghij\r")
	b.sees("holds a key")
	b.until("document.querySelector('.composer textarea').value.startsWith('!connect')")
	b.eval("document.activeElement.select()")
	b.keys("\b")

	// On a phone, nothing that cannot be seen takes a tap.
	b.do(chromedp.EmulateViewport(390, 800))
	const unseen = `[...document.querySelectorAll('.actions .tool')].filter(e => {
		const box = e.getBoundingClientRect(), hit = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
		return e.contains(hit) && !e.checkVisibility({opacityProperty: true});
	}).length`
	if found := b.eval(unseen); found != "0" {
		t.Errorf("%s actions are invisible and take taps", found)
	}
	b.press(".post [data-actions]")
	b.look("room-actions")
	b.do(chromedp.EmulateViewport(390, 800))
	b.press(".post [aria-label=Edit]")
	b.has("dialog textarea")
	b.look("room-edit")
	b.eval("document.querySelector('dialog textarea').value = 'FIRST'")
	b.press("dialog .primary")
	b.until(shownPosts + " === 'FIRST|second|third'")

	b.do(chromedp.EmulateViewport(390, 800))
	b.eval("window.confirm = () => true")
	b.press(".post:nth-child(2) [data-actions]")
	b.press(".post:nth-child(2) [aria-label=Delete]")
	b.until(shownPosts + " === 'FIRST|third'")
	b.press(".post [data-actions]")
	b.press(".post [aria-label='Fork from here']")
	b.has("dialog [placeholder='talk fork 1']")
	b.look("room-fork")
	b.press("dialog [formmethod=dialog]")

	// The next page opens at its first post, and an unread reply shows however old its thread is.
	r.parley("users", "set", "ben", "--role", "member")
	link, err := r.server.Invitation("ben")
	r.must(err)
	ben, err := servertest.SignIn(link, "", nil)
	r.must(err)
	at, oldest := b.eval("location.pathname"), b.eval("document.querySelector('.post').id.slice(2)")
	for i := range 90 {
		_, err := ben.Post(at, "text", fmt.Sprint("Post ", i))
		r.must(err)
	}
	_, err = ben.Post(at, "thread", oldest, "text", "A late reply")
	r.must(err)
	b.sees("ana: FIRST")
	b.look("room-unread")
	b.open(r.server.URL + at + "/posts/" + oldest)
	b.press(".closed a")
	b.until("document.querySelector('.post:target')?.innerText.includes('Post 23') && " +
		"document.querySelector('.post:target').getBoundingClientRect().top > 0")
	b.open(r.server.URL + "/search?q=post&from=ben")
	b.sees("Older results")
	b.look("search-filters")
	b.open(r.server.URL + at)

	// The second click of a double click lands on the button that ends the huddle.
	b.press("[aria-label='Begin a huddle']")
	b.sees("End huddle")
	b.eval("window.confirm = () => !(window.asked = true)")
	b.press(".bar .danger")
	b.until("window.asked && !document.querySelector('.bar [aria-busy]')")
}
