package scripted

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Call is one request, and the means to answer it.
type Call struct {
	Request
	// Attempt counts the calls with these same messages, from 1.
	Attempt int

	ctx     context.Context
	resume  <-chan struct{}
	out     *output
	speaker speaker
}

// speaker writes one provider's format.
type speaker interface {
	text(piece string)
	shell(command string)
	write(path string)
	question(text string)
	call(tool, arguments string)
	think(text, sealed string)
	remark(text string)
	builtIn(name, arguments string)
	background(command string)
	delegate(task string)
	search(query string)
	// refuse gives one of the provider's errors: as a response, or as an event if the stream has begun.
	refuse(Problem)
	end()
}

// Say streams text, a few words at a time.
func (c *Call) Say(text string) {
	for piece := range slices.Chunk([]rune(text), max(12, len(text)/200)) {
		c.speaker.text(string(piece))
	}
}

// Shell calls the runtime's shell tool. The result comes with the next call.
func (c *Call) Shell(command string) { c.speaker.shell(command) }

// choices are those of a question, as both runtimes take them.
const choices = `"header":"Pick","options":[{"label":"Red","description":"Warm"},{"label":"Blue","description":"Cool"}]`

// Allow reports that a quarter of a 5-hour allowance is used. It must come before anything is said.
func (c *Call) Allow() {
	reset := strconv.FormatInt(time.Now().Add(2*time.Hour).Unix(), 10)
	for name, value := range map[string]string{
		"anthropic-ratelimit-unified-status":         "allowed",
		"anthropic-ratelimit-unified-5h-utilization": "0.25",
		"anthropic-ratelimit-unified-5h-reset":       reset,
		"x-codex-primary-used-percent":               "25",
		"x-codex-primary-window-minutes":             "300",
		"x-codex-primary-reset-at":                   reset,
	} {
		c.out.w.Header().Set(name, value)
	}
}

// Report sets the answer's usage, as JSON in the provider's format. It must come before anything is said.
func (c *Call) Report(usage string) { c.out.usage = usage }

// Decline ends the answer as a refusal. Anthropic's has that category.
func (c *Call) Decline(category string) { c.out.declined = category }

// Wait blocks until ready gives a value or the caller has gone. With nil it waits only for the caller to go.
func (c *Call) Wait(ready <-chan struct{}) {
	select {
	case <-ready:
	case <-c.ctx.Done():
		c.Cut()
	}
}

// Cut drops the connection.
func (c *Call) Cut() { panic(http.ErrAbortHandler) }

// Think reasons before the answer. What it returns to the caller is sealed, and good only with the same key.
func (c *Call) Think(text string) { c.speaker.think(text, seal(c.Key)) }

// Remark says something of the model's progress. Only OpenAI's format marks it as that.
func (c *Call) Remark(text string) { c.speaker.remark(text) }

// BuiltIn calls one of the runtime's own tools by its name, which on Codex may be "namespace.name".
func (c *Call) BuiltIn(name, arguments string) { c.speaker.builtIn(name, arguments) }

// Background starts a command, and does not wait for it.
func (c *Call) Background(command string) { c.speaker.background(command) }

// Delegate gives a task to a subagent, and waits for it.
func (c *Call) Delegate(task string) { c.speaker.delegate(task) }

// Search calls the runtime's tool that searches the web.
func (c *Call) Search(query string) { c.speaker.search(query) }

// SearchAtProvider has Anthropic search the web, as part of this call.
func (c *Call) SearchAtProvider(query string) {
	c.out.searches++
	c.speaker.(*anthropic).searchAtProvider(query)
}

// RunOut ends the answer at the limit of its length.
func (c *Call) RunOut() { c.out.ranOut = true }
