package sentry

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

const maxFrames = 15

// traceOfAlert reads an event as an SDK sent it, which is how an alert has it.
func traceOfAlert(event gjson.Result) []string {
	return trace(event.Get("logentry"), event.Get("exception"), event.Get("threads"), event.Get("stacktrace"))
}

// traceOfEvent reads an event as the API gives it, with each part in an entry.
func traceOfEvent(event gjson.Result) []string {
	part := func(name string) gjson.Result { return event.Get(`entries.#(type=="` + name + `").data`) }
	return trace(part("message"), part("exception"), part("threads"), part("stacktrace"))
}

// trace gives an event's message and the end of each stack. An event may have its stack in any of three places.
func trace(message, exceptions, threads, stack gjson.Result) (lines []string) {
	if text := message.Get("formatted").Str; text != "" {
		lines = append(lines, "message: "+chat.Clip(text, 1000))
	}
	for _, e := range exceptions.Get("values").Array() {
		lines = append(lines, chat.Clip(e.Get("type").Str+": "+e.Get("value").Str, 1000))
		lines = append(lines, frames(e.Get("stacktrace"))...)
	}
	for _, thread := range threads.Get("values").Array() {
		if thread.Get("crashed").Bool() || thread.Get("current").Bool() {
			lines = append(lines, frames(thread.Get("stacktrace"))...)
		}
	}
	return append(lines, frames(stack)...)
}

// frames leaves out each frame's variables, which may hold anything that the program had.
func frames(stack gjson.Result) (lines []string) {
	all := stack.Get("frames").Array()
	if earlier := len(all) - maxFrames; earlier > 0 {
		lines = append(lines, fmt.Sprintf("  (%d earlier frames are left out)", earlier))
		all = all[earlier:]
	}
	for _, f := range all {
		file := cmp.Or(f.Get("filename").Str, f.Get("module").Str, f.Get("package").Str)
		frame := fmt.Sprintf("  at %s (%s:%d)", f.Get("function").Str, file, f.Get("[lineno,lineNo].0").Int())
		lines = append(lines, chat.Clip(frame, 300))
	}
	return lines
}
