// Package surfacetest holds the contract suite that every surface passes against its fake.
package surfacetest

import (
	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// World is a surface with the fake of its service, which works under synctest and fails the test
// for a post that breaks a limit, pings someone or unfurls a link.
type World interface {
	Surface() surface.Surface
	// Mention has a member, or else a bot, begin a thread that mentions the app.
	Mention(bot bool, text string)
	// Reply has a member answer in a thread.
	Reply(in chat.Thread, text string)
	// Again delivers the newest message once more, in every form that the service has for that.
	Again()
	// Shown gives the whole text of each of the app's messages in a thread.
	Shown(in chat.Thread) []string
}

// Real is a World on the service itself.
type Real interface {
	World
	// Settle returns once the surface has handled the delivery of each message so far.
	Settle()
}

// Remote is a World whose service can fail.
type Remote interface {
	// Throttle makes the next post run into a rate limit, and LoseResponse makes it land unanswered.
	Throttle()
	LoseResponse()
}
