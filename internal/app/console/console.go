// Package console serves the pages on which people talk with agents and run the installation.
// It has no access checks of its own: every page goes through ops.
package console

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"parley/internal/app/ops"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/internal/pipeline/deliver"
)

// Console holds what the pages share.
type Console struct {
	Ops *ops.Service
	// URL is where people reach it.
	URL  string
	OIDC account.OIDC
	// Transport reaches the identity provider.
	Transport http.RoundTripper
	// Closing ends the streams, which would never end by themselves.
	Closing context.Context
	Log     *slog.Logger
}

// Route is a page or an action.
type Route struct {
	Pattern string
	serve   func(*visit) error
	// Public ones need no sign-in.
	Public bool
}

// Routes is all that the console serves, besides its own styles and scripts.
func Routes() []Route {
	public := []Route{
		{Pattern: "GET /{$}", serve: home},
		{Pattern: "GET " + connector.ReturnPath, serve: connected},
		// A link is spent by its button and not by being opened, since chat products open links.
		{Pattern: "GET " + account.SignInPath + "{token}", serve: offerSignIn},
		{Pattern: "POST " + account.SignInPath + "{token}", serve: signIn},
		{Pattern: "GET /oidc", serve: beginOIDC},
		{Pattern: "GET " + oidcReturn, serve: finishOIDC},
	}
	for i := range public {
		public[i].Public = true
	}
	const room, post, conversation = "/rooms/{room}", "/rooms/{room}/posts/{post}", "/threads/{conversation}"
	for pattern, serve := range map[string]func(*visit) error{
		"GET " + account.LinkPath + "{token}": offerLink, "POST " + account.LinkPath + "{token}": link, "POST /sign-out": signOut,
		"GET /welcome": welcome, "POST /welcome": firstMessage, "GET /live": liveSidebar, "GET /search": search,

		"GET /rooms": newRoom, "POST /rooms": createRoom, "GET /agents/{agent}/dm": openDM,
		"GET " + room: showRoom, "GET " + room + "/threads/{post}": showRoom, "GET " + room + "/live": liveRoom, "POST " + room: write,
		"GET " + room + "/settings": roomSettings, "POST " + room + "/settings": saveRoom, "POST " + room + "/privacy": setPrivacy,
		"POST " + room + "/favourite": favourite, "POST " + room + "/archive": archive, "POST " + room + "/huddle": huddle,
		"GET " + post: findPost, "POST " + post + "/press": press, "POST " + post + "/stop": stopAnswer, "POST " + post + "/fork": fork,
		"GET " + post + "/files/{file}": roomFile,

		"GET /threads": threads, "POST /threads": startConversation, "GET " + conversation: showConversation, "POST " + conversation: send,
		"GET " + conversation + "/live": liveConversation, "GET " + conversation + "/diff": diff, "GET " + conversation + "/files/{file}": attachment,
		"POST " + conversation + "/stop": stopConversation, "POST " + conversation + "/budget": setBudget, "POST " + conversation + "/forget": forget,

		"GET /approvals": approvals, "GET " + deliver.AskPath("{ask}"): showApproval, "POST " + deliver.AskPath("{ask}"): decide,
		"GET /agents": agents, "GET /channels": channels, "POST /channels": saveChannel,
		"GET /logins": logins, "POST /logins/shared": setSharedKey, "POST /logins/connect": connect, "POST /logins/disconnect": disconnect,
		"GET /people": people, "POST /people": setPerson, "POST /people/invite": invite, "POST /people/remove": removePerson,
		"GET /access": access, "POST /access/grant": grant, "POST /access/revoke": revoke,
		"GET /spend": spend, "GET /audit": audit, "GET /why": why,
	} {
		public = append(public, Route{Pattern: pattern, serve: serve})
	}
	return public
}

//go:embed static
var static embed.FS

// version changes with the styles and scripts, so that a browser can keep them.
var version = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(static, "static/*")
	for _, name := range names {
		content, _ := static.ReadFile(name)
		sum.Write(content)
	}
	return fmt.Sprintf("?%.4x", sum.Sum(nil))
})

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Handler serves it all.
func (c Console) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/{name}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=86400")
		http.ServeFileFS(w, r, static, "static/"+r.PathValue("name"))
	})
	missing := Route{Pattern: "/", Public: true, serve: func(*visit) error { return &ops.Refusal{Fault: ops.NotFound, Say: "there is no such page"} }}
	for _, route := range append(Routes(), missing) {
		mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) { c.serve(route, w, r) })
	}
	protection := http.NewCrossOriginProtection()
	own, _ := url.Parse(c.URL)
	_ = protection.AddTrustedOrigin(own.Scheme + "://" + own.Host) // a proxy may change Host; the configuration has checked the URL
	guarded := protection.Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A name that someone else controls could be pointed at this server.
		host := (&url.URL{Host: r.Host}).Hostname()
		if net.ParseIP(host) == nil && host != "localhost" && !strings.EqualFold(host, own.Hostname()) {
			http.Error(w, "Parley does not answer to that name. To use it, set public_url.", http.StatusMisdirectedRequest)
			return
		}
		for name, value := range map[string]string{
			"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff", "Content-Security-Policy": contentPolicy,
		} {
			w.Header().Set(name, value)
		}
		guarded.ServeHTTP(w, r)
	})
}
