package console

import (
	"parley/internal/app/resource"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/internal/pipeline/deliver"
)

// Route is a page or an action.
type Route struct {
	Pattern string
	serve   func(*visit) error
	// Public is set on a route that needs no sign-in.
	Public bool
}

// Routes is all that the console serves, besides its own styles and scripts.
func Routes() []Route {
	const (
		room         = "/rooms/{room}"
		post         = "/rooms/{room}/posts/{post}"
		conversation = "/threads/{conversation}"
	)
	return []Route{
		{Pattern: "GET /{$}", serve: home, Public: true},
		{Pattern: "GET " + connector.ReturnPath, serve: connected, Public: true},
		// A link is spent by its button and not by being opened, since chat products open links.
		{Pattern: "GET " + account.SignInPath + "{token}", serve: offerSignIn, Public: true},
		{Pattern: "POST " + account.SignInPath + "{token}", serve: signIn, Public: true},
		{Pattern: "POST /passkey/begin", serve: beginPasskeySignIn, Public: true},
		{Pattern: "POST /passkey", serve: signInByPasskey, Public: true},
		{Pattern: "GET /oidc", serve: beginOIDC, Public: true},
		{Pattern: "GET " + oidcReturn, serve: finishOIDC, Public: true},

		{Pattern: "GET " + account.LinkPath + "{token}", serve: offerLink},
		{Pattern: "POST " + account.LinkPath + "{token}", serve: link},
		{Pattern: "GET " + resource.LoginPath + "{challenge}", serve: offerCommandLine},
		{Pattern: "POST " + resource.LoginPath + "{challenge}", serve: signInCommandLine},
		{Pattern: "POST /sign-out", serve: signOut},
		{Pattern: "GET /account", serve: showAccount},
		{Pattern: "POST /account/passkeys/begin", serve: beginPasskey},
		{Pattern: "POST /account/passkeys", serve: addPasskey},
		{Pattern: "POST /account/passkeys/remove", serve: removePasskey},
		{Pattern: "POST /account/device", serve: linkDevice},
		{Pattern: "POST /account/move", serve: moveToSite},
		{Pattern: "POST /account/unlink", serve: unlinkOwn},
		{Pattern: "GET /welcome", serve: welcome},
		{Pattern: "POST /welcome", serve: firstMessage},
		{Pattern: "GET /live", serve: liveSidebar},
		{Pattern: "GET /search", serve: search},

		{Pattern: "GET /rooms", serve: newRoom},
		{Pattern: "POST /rooms", serve: createRoom},
		{Pattern: "GET /agents/{agent}/dm", serve: openDM},
		{Pattern: "GET " + room, serve: showRoom},
		{Pattern: "GET " + room + "/threads/{post}", serve: showRoom},
		{Pattern: "GET " + room + "/live", serve: liveRoom},
		{Pattern: "POST " + room, serve: write},
		{Pattern: "GET " + room + "/settings", serve: roomSettings},
		{Pattern: "POST " + room + "/settings", serve: saveRoom},
		{Pattern: "POST " + room + "/privacy", serve: setPrivacy},
		{Pattern: "POST " + room + "/favourite", serve: favourite},
		{Pattern: "POST " + room + "/archive", serve: archive},
		{Pattern: "POST " + room + "/huddle", serve: huddle},
		{Pattern: "POST " + room + "/seen", serve: seeAllThreads},
		{Pattern: "GET " + post, serve: findPost},
		{Pattern: "POST " + post + "/edit/form", serve: offerEdit},
		{Pattern: "POST " + post + "/edit", serve: editPost},
		{Pattern: "POST " + post + "/delete", serve: deletePost},
		{Pattern: "POST " + post + "/fork/form", serve: offerFork},
		{Pattern: "POST " + post + "/press", serve: press},
		{Pattern: "POST " + post + "/stop", serve: stopAnswer},
		{Pattern: "POST " + post + "/fork", serve: fork},
		{Pattern: "GET " + post + "/files/{file}", serve: roomFile},

		{Pattern: "GET /threads", serve: threads},
		{Pattern: "GET /threads/live", serve: liveThreads},
		{Pattern: "POST /threads", serve: startConversation},
		{Pattern: "GET " + conversation, serve: showConversation},
		{Pattern: "POST " + conversation, serve: send},
		{Pattern: "GET " + conversation + "/live", serve: liveConversation},
		{Pattern: "GET " + conversation + "/steps", serve: earlierSteps},
		{Pattern: "GET " + conversation + "/changes", serve: showChanges},
		{Pattern: "GET " + conversation + "/changes/file", serve: showChangedFile},
		{Pattern: "POST " + conversation + "/changes", serve: sendComments},
		{Pattern: "GET " + conversation + "/diff", serve: formerChanges},
		{Pattern: "GET " + conversation + "/files/{file}", serve: attachment},
		{Pattern: "GET " + conversation + "/message-files/{file}", serve: messageFile},
		{Pattern: "GET " + conversation + "/files", serve: browse},
		{Pattern: "GET " + conversation + "/file", serve: treeFile},
		{Pattern: "GET " + conversation + "/terminal", serve: showTerminal},
		{Pattern: "GET " + conversation + "/terminal/socket", serve: terminalSocket},
		{Pattern: "GET /xterm/{name}", serve: xtermFile},
		{Pattern: "GET " + conversation + "/preview", serve: showPreviews},
		{Pattern: "GET " + conversation + "/preview/live", serve: livePreviews},
		{Pattern: "GET " + conversation + "/preview/open", serve: openPreview},
		{Pattern: "GET " + conversation + "/allowed", serve: showAllowed},
		{Pattern: "POST " + conversation + "/allowed", serve: allowHost},
		{Pattern: "POST " + conversation + "/allowed/revoke", serve: disallow},
		{Pattern: "POST " + conversation + "/stop", serve: stopConversation},
		{Pattern: "POST " + conversation + "/continue", serve: continueTurn},
		{Pattern: "POST " + conversation + "/budget", serve: setBudget},
		{Pattern: "POST " + conversation + "/forget", serve: forget},

		{Pattern: "GET /approvals", serve: approvals},
		{Pattern: "GET /approvals/live", serve: liveApprovals},
		{Pattern: "GET " + deliver.AskPath("{ask}"), serve: showApproval},
		{Pattern: "GET " + deliver.AskPath("{ask}") + "/live", serve: liveApproval},
		{Pattern: "POST " + deliver.AskPath("{ask}"), serve: decide},
		{Pattern: "GET /notes", serve: listNotes},
		{Pattern: "POST /notes", serve: addNote},
		{Pattern: "POST /notes/{note}", serve: changeNote},
		{Pattern: "POST /notes/{note}/remove", serve: removeNote},
		{Pattern: "GET /agents", serve: agents},
		{Pattern: "GET /environments", serve: environments},
		{Pattern: "GET /environments/{environment}", serve: showEnvironment},
		{Pattern: "POST /environments/{environment}/rebuild", serve: rebuildEnvironment},
		{Pattern: "GET /schedules", serve: schedules},
		{Pattern: "GET /schedules/{schedule}", serve: showSchedule},
		{Pattern: "GET /schedules/{schedule}/live", serve: liveSchedule},
		{Pattern: "POST /schedules/{schedule}", serve: changeSchedule},
		{Pattern: "GET /channels", serve: channels},
		{Pattern: "POST /channels", serve: saveChannel},
		{Pattern: "GET /logins", serve: logins},
		{Pattern: "POST /logins/shared", serve: setSharedKey},
		{Pattern: "POST /logins/connect", serve: connect},
		{Pattern: "POST /logins/disconnect", serve: disconnect},
		{Pattern: "GET /people", serve: people},
		{Pattern: "POST /people", serve: setPerson},
		{Pattern: "POST /people/invite", serve: invite},
		{Pattern: "POST /people/remove", serve: removePerson},
		{Pattern: "GET /access", serve: access},
		{Pattern: "POST /access/grant", serve: grant},
		{Pattern: "POST /access/revoke", serve: revoke},
		{Pattern: "GET /spend", serve: spend},
		{Pattern: "GET /budgets", serve: budgets},
		{Pattern: "POST /budgets", serve: saveBudget},
		{Pattern: "GET /audit", serve: audit},
		{Pattern: "GET /why", serve: why},
	}
}
