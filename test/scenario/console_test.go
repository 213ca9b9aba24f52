package scenario

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"

	"parley/internal/app/api"
	"parley/internal/app/console"
	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/surface/room"
	"parley/test/connectortest"
	"parley/test/servertest"
	"parley/test/webtest"
)

// visitor is someone who is signed in to the console.
type visitor struct {
	*servertest.Visitor
	w  *world
	by ops.Caller
}

const consoleURL = "https://parley.example"

// RoundTrip lets a client reach the console and the API. A stream ends after a second.
func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(w.Context())
	defer time.AfterFunc(time.Second, cancel).Stop()
	defer cancel()
	handler := w.node.Console(ctx, w.oidc)
	if strings.HasPrefix(r.URL.Path, "/v1/") || r.URL.Path == "/openapi.json" {
		handler = api.New(ctx, w.node.Ops, w.node.Log).Public()
	}
	page := httptest.NewRecorder()
	r = r.WithContext(w.Context())
	r.Host = r.URL.Host
	handler.ServeHTTP(page, r)
	return page.Result(), nil
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// visitor makes an account, and signs it in.
func (w *world) visitor(name string, role account.Role) visitor {
	w.Helper()
	a := account.Account{Name: name, Role: role}
	_, err := w.node.Ops.People.SetUser(w.Context(), ops.Local, a)
	invitation, inviteErr := w.node.Ops.People.Invite(w.Context(), ops.Local, name)
	v, signInErr := servertest.SignIn(invitation.Link, "", w)
	w.must(errors.Join(err, inviteErr, signInErr))
	return visitor{v, w, ops.SignedIn(a)}
}

func (v visitor) get(path string) string {
	v.w.Helper()
	page, err := v.Get(path)
	v.w.must(err)
	return page
}

// do sends a form, lets a moment pass, and returns where it leads.
func (v visitor) do(path string, pairs ...string) string {
	v.w.Helper()
	outcome, err := v.Post(path, pairs...)
	v.w.must(err)
	v.w.pass(1500 * time.Millisecond)
	return outcome.Get("go").Str
}

func (v visitor) refused(reason, path string, pairs ...string) {
	v.w.Helper()
	_, err := v.Post(path, pairs...)
	v.w.wantText(fmt.Sprint(err), reason)
}

// channel makes one, and returns its path.
func (v visitor) channel(name string, more ...string) string {
	v.w.Helper()
	return v.do("/rooms", append([]string{"name", name}, more...)...)
}

func (v visitor) dm() string {
	r, err := v.w.node.Ops.Rooms.DM(v.w.Context(), v.by, "echo")
	v.w.must(err)
	return room.Path(r.ID, "")
}

func (v visitor) posts(at, thread string) []ops.Post {
	v.w.Helper()
	r, err := v.w.node.Ops.Rooms.Get(v.w.Context(), v.by, path.Base(at))
	posts, postsErr := v.w.node.Ops.Rooms.Posts(v.w.Context(), v.by, r, thread, time.Time{})
	v.w.must(err)
	v.w.must(postsErr)
	return posts
}

func (v visitor) last(at string) ops.Post {
	posts := v.posts(at, room.MainLine)
	return posts[len(posts)-1]
}

// say posts in a room's main line, and returns what agents have posted there since.
func (v visitor) say(at, text string, wait ...time.Duration) string {
	v.w.Helper()
	v.do(at, "text", text)
	for _, d := range wait {
		v.w.pass(d)
	}
	return v.answers(at, room.MainLine)
}

func (v visitor) answers(at, thread string) string {
	var said []string
	for _, p := range v.posts(at, thread) {
		said = append(said, p.Author.Name+": "+surface.Plain(p.Content.V.View))
		if !p.Author.Bot {
			said = nil
		}
	}
	return strings.Join(said, " | ")
}

func (w *world) same(got, want string) {
	w.Helper()
	if got != want {
		w.Errorf("got %q, want %q", got, want)
	}
}

func (w *world) wantAbsent(got string, pieces ...string) {
	w.Helper()
	for _, piece := range pieces {
		if strings.Contains(got, piece) {
			w.Errorf("%q is in %.3000q", piece, got)
		}
	}
}

func (v visitor) upload(at, text, name, content string) {
	v.w.Helper()
	f, err := v.w.node.Ops.Rooms.Stage(v.w.Context(), v.by, path.Base(at), name, strings.NewReader(content))
	_, writeErr := v.w.node.Ops.Rooms.Write(v.w.Context(), v.by,
		ops.Writing{Room: path.Base(at), Thread: room.MainLine, Text: text, Files: []store.File{f}})
	v.w.must(errors.Join(err, writeErr))
	v.w.pass(2 * time.Second)
}

var wildcard = regexp.MustCompile(`\{(\w+)\}`)

// The routes come from the console's table and the API's description, and a wildcard that this test does not know fails
// it.
func TestROOM7TheOwnerReachesNoPrivateRoomWithoutAGrant(t *testing.T) {
	scenario(t, func(w *world) {
		ana, owner := w.visitor("ana", account.Operator), w.visitor("olga", account.Owner)
		token, err := w.node.Ops.People.CreateToken(w.Context(), ops.Local, resource.Grant{
			User: "olga", Scopes: resource.Scopes,
		})
		w.must(err)
		dm, closed := ana.dm(), ana.channel("hush-name", "private", "true", "roster", "echo", "description", "hush-about",
			"project", "hush-project")
		places := []string{dm, closed}
		for _, at := range places {
			ana.upload(at, "hush-text {write hush-tree} {use attach path=hush-tree}", "hush-file.txt", "hush-content")
			ana.do(at, "text", "hush-reply {say hush-answer}", "thread", string(ana.last(at).ID))
			places = append(places, ana.do(at+"/posts/"+string(ana.last(at).ID)+"/fork"), ana.do(at+"/huddle"))
		}
		noted := w.idOfSaved(ana.say(closed, "!remember hush-note"))
		ana.say(closed, "!schedule `0 9 * * 1` hush-task")
		card := ana.last(closed)
		ana.do(closed+"/posts/"+string(card.ID)+"/press", "ref", card.Content.V.View.Buttons[0].Ref)
		scheduled := w.scheduleIn(ana.last(closed).Content.V.View.Footer)
		var targets []map[string]string
		for _, at := range places {
			ana.upload(at, "hush-text {use attach path=hush-tree} {use ask question=hush-question}", "hush-file.txt",
				"hush-content")
			posts := ana.posts(at, room.MainLine)
			post := posts[slices.IndexFunc(posts, func(p ops.Post) bool { return len(p.Content.V.Files) > 0 })]
			c, _ := w.node.Store.ConversationsIn(w.Context(), path.Base(at), room.MainLine)
			asks, _ := w.node.Store.PendingAsks(w.Context(), c[0].ID)
			kept, _ := w.node.Store.FilesOf(w.Context(), c[0].ID)
			for _, file := range append(kept, store.File{ID: post.Content.V.Files[0].Ref}) {
				targets = append(targets, map[string]string{
					"room": path.Base(at), "post": string(post.ID), "file": file.ID, "conversation": string(c[0].ID),
					"ask": asks[0].ID, "agent": "echo", "token": "x", "name": "nobody", "environment": "x",
					"message": string(post.ID), "challenge": "x", "note": noted, "schedule": scheduled,
				})
			}
		}

		patterns := []string{}
		for _, route := range console.Routes() {
			patterns = append(patterns, route.Pattern)
		}
		gjson.Get(owner.get("/openapi.json"), "paths").ForEach(func(route, methods gjson.Result) bool {
			for method := range methods.Map() {
				named := strings.NewReplacer("conversations/{id}", "conversations/{conversation}", "approvals/{id}",
					"approvals/{ask}", "tokens/{id}", "tokens/{token}", "environments/{id}", "environments/{environment}",
					"notes/{id}", "notes/{note}", "schedules/{id}", "schedules/{schedule}")
				patterns = append(patterns, strings.ToUpper(method)+" "+named.Replace(route.Str))
			}
			return true
		})
		// sweep tries the routes, and returns all that came back. None that names a private thing may succeed, unless
		// granted.
		sweep := func(methods string, granted bool) (seen string) {
			tried := map[string]bool{}
			for _, pattern := range patterns {
				for _, target := range targets {
					method, route, _ := strings.Cut(strings.TrimSuffix(pattern, "{$}"), " ")
					address := wildcard.ReplaceAllStringFunc(route, func(name string) string {
						if target[name[1:len(name)-1]] == "" {
							w.Fatalf("%s has a wildcard that the test does not know", pattern)
						}
						return target[name[1:len(name)-1]]
					}) + "?" + url.Values{"q": {"hush"}, "message": {target["post"]}, "text": {"x"}, "on": {"true"},
						"action": {"answer"}}.Encode()
					// An operator can stop, cap and erase what they cannot read.
					acts := regexp.MustCompile(`conversation\}/(stop|budget|forget)|^DELETE /v1/(conv|login)|sign-out`).
						MatchString(pattern)
					if !strings.Contains(methods, method) || tried[method+address] || acts || !strings.Contains(route, "{") &&
						tried[pattern] && !strings.HasSuffix(route, "why") {
						continue
					}
					tried[method+address], tried[pattern] = true, true
					sent := `{"text":"x"}`
					if strings.Contains(route, "approvals") {
						sent = `{"action":"answer","text":"x"}`
					}
					req := httptest.NewRequest(method, consoleURL+address, strings.NewReader(sent))
					req.RequestURI, req.Header = "",
						http.Header{"Authorization": {"Bearer " + token.Secret}, "Content-Type": {"application/json"}}
					resp, err := owner.Client.Do(req)
					w.must(err)
					body, _ := io.ReadAll(resp.Body)
					resp.Body.Close()
					seen += string(body)
					if !granted && resp.StatusCode < 400 &&
						regexp.MustCompile(`\{(room|conversation|ask|note|schedule)\}|/v1/why`).MatchString(route) {
						w.Errorf("%s answered %s", pattern, resp.Status)
					}
				}
			}
			return seen
		}
		if leak := regexp.MustCompile(`.{0,80}hush-\w+`).FindString(sweep("GET POST DELETE", false)); leak != "" {
			w.Errorf("the owner saw %s", leak)
		}
		_, err = w.node.Ops.Transcript(w.Context(), ops.Local, chat.ConversationID(targets[0]["conversation"]), 0, 1)
		if err == nil {
			w.Error("the command line read it")
		}

		ana.refused("needs the role admin", "/access/grant", "place", path.Base(closed), "name", "olga")
		owner.do("/access/grant", "place", path.Base(dm), "name", "olga")
		w.wantText(sweep("GET", true), "hush-text", "hush-content", "hush-question", "hush-tree", "<mark>hush</mark>")
		w.wantText(owner.get("/audit")+ana.get(places[2]), "can read "+path.Base(dm), "Only ana, olga.")
		w.wantAbsent(owner.get("/search?q=hush"), "hush-name")
		owner.refused("another person's DM", dm, "text", "hello")

		// The next holder of a name has nothing of the last one's.
		owner.do("/people/remove", "name", "ana")
		next := w.visitor("ana", account.Member)
		w.wantAbsent(next.get(next.dm())+next.get("/search?q=hush"), "hush-", "<mark>")
	})
}

func TestROOM7PrivacyChangesReachForksAndConversations(t *testing.T) {
	scenario(t, func(w *world) {
		ana, ben, admin := w.visitor("ana", account.Member), w.visitor("ben", account.Member), w.visitor("ada", account.Admin)
		at := ana.channel("plans", "roster", "echo")
		admin.say(at, "{say zebra}")
		fork := ana.do(at + "/posts/" + string(ana.last(at).ID) + "/fork")
		seen := func() string {
			page, _ := ben.Get(fork)
			return page + ben.get("/threads") + ben.get("/search?q=zebra")
		}
		w.wantText(seen(), "#plans fork", "<mark>zebra")
		ben.refused("needs the role operator", at+"/privacy", "on", "true")
		ana.do(at+"/privacy", "on", "true")
		w.wantAbsent(seen(), "plans", "<mark>")
		ana.refused("needs the role admin", at+"/privacy", "on", "false")
		admin.do(at+"/privacy", "on", "false")
		w.wantText(seen(), "#plans fork", "<mark>zebra")
	})
}

func TestROOM1TheSidebarHasProjectsFavouritesAndUnreadMarks(t *testing.T) {
	scenario(t, func(w *world) {
		ana, ben := w.visitor("ana", account.Member), w.visitor("ben", account.Viewer)
		web, app := ana.channel("web", "project", "Site", "icon", "rocket"), ana.channel("app", "project", "Phone")
		ana.refused("named #WEB already", "/rooms", "name", "#WEB")
		ana.refused("limit is 500", "/rooms", "name", "x", "description", strings.Repeat("é", 501))
		ana.refused("limit is 2000", "/rooms", "name", "x", "intent", strings.Repeat("é", 2001))
		ana.refused("Choose an icon", "/rooms", "name", "x", "icon", "other")
		ben.refused("A viewer can read", web, "text", "hi")
		ana.say(web, "one")
		ana.do(web, "text", "two", "key", "k")
		ana.do(web, "text", "two", "key", "k")
		w.wantText(ben.get("/threads"), `<b class="count">2</b>`)
		ben.get(web)
		w.wantAbsent(ben.get("/threads")+ana.get("/threads"), `class="count"`)

		ana.do(app+"/favourite", "on", "true")
		w.wantText(ana.get("/"), "Favourites", "<title>app")
		own, _ := url.Parse(consoleURL)
		ana.Client.Jar.SetCookies(own, []*http.Cookie{{Name: "parley_project", Value: "Site"}})
		page := ana.get(ana.dm())
		w.wantText(page, "<span>web</span>", "<span>echo</span>")
		w.wantAbsent(page, "<span>app</span>")
		ana.do(web+"/archive", "on", "true")
		ana.refused("archived", web, "text", "three")
	})
}

func TestROOM9LIFE6ThreadsAreListedSearchedAndWatched(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Operator)
		w.ask("{tool 1s} {call} {say Okapis graze.}")
		elsewhere := "/threads/" + string(w.newest().ID)
		w.pass(time.Minute)
		w.wantText(ana.get(elsewhere), "make test [secret]", "3 passed", "You are watching", "https://slack.com/archives/")
		ana.refused("lives on slack", elsewhere, "text", "hi")
		w.wantText(ana.get("/search?q=graze+OKAPIS%22*")+ana.get("/spend"), elsewhere, "<mark>Okapis</mark>", "slack:U0ANA")
		w.wantText(ana.get("/agents"), "listening since")

		own := ana.do("/threads", "agent", "echo", "text", "{say one}")
		ana.do(own, "text", "!status")
		w.wantText(ana.get(own), "<p>one</p>", "echo runs fake")
		ana.do(elsewhere + "/forget")
		w.wantNotStored("okapis")
		w.stop()
		w.pass(8 * 24 * time.Hour)
		w.start()
		w.wantAbsent(ana.get("/threads"), own)
		w.wantText(ana.get("/threads?days=30"), own)
	})
}

func TestASK4ASK5TheConsoleEditsAndConfirms(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		member, operator := w.visitor("mia", account.Member), w.visitor("otto", account.Operator)
		at := member.channel("money", "roster", "echo")
		member.say(at, pay)
		page := "/approvals/" + w.waiting().ID
		w.wantText(member.get(page)+operator.get("/approvals"), "Only an operator", "Approval needed: bank.pay")
		edit := []string{"action", "edit", "fields", "", "field", "amount", "f.amount"}
		operator.refused("type bank.pay", page, append(edit, "5")...)
		operator.refused(`"fields":{"amount":"That does not fit`, page, append(edit, "5000", "confirm", "bank.pay")...)
		operator.do(page, append(edit, "5", "confirm", "bank.pay")...)
		w.wantPaid(&bank, strings.Replace(paid, "20", "5", 1))
		w.wantText(member.get(at), "Approved by otto, who changed amount")
	}, withBank(&bank, "", policy.Rule{Tool: "bank.pay", Action: policy.Ask, Confirm: true}))
}

func TestASK13CMD7AHeldTurnInARoomAnswersInTheDM(t *testing.T) {
	scenario(t, func(w *world) {
		mia, ben := w.visitor("mia", account.Member), w.visitor("max", account.Owner)
		opened, err := mia.Post("/logins/connect", "name", "bank", "kind", "token")
		w.must(err)
		ref := regexp.MustCompile(`name="ref" value="([^"]+)"`).FindStringSubmatch(opened.Get("dialog").Str)[1]
		mia.do("/logins/connect", "ref", ref, "fields", "", "field", "value", "f.value", connectortest.Token+"mia")
		at := mia.channel("money", "roster", "echo")
		w.wantText(mia.say(at, "{use bank_balance}", time.Minute), "went to mia privately")
		w.wantAbsent(ben.get(at)+ben.get("/threads/"+string(w.newest().ID))+ben.get("/search?q=is+4711"), "is-4711", "<mark>")
		offer := mia.last(mia.dm())
		mia.do(mia.dm()+"/posts/"+string(offer.ID)+"/press", "ref", offer.Content.V.View.Buttons[0].Ref)
		w.wantText(ben.get(at), connectortest.Balance("mia"))
	}, withBank(new(connectortest.Bank), connector.ByToken))
}

func TestAUTH5OIDCSignsInOnlyWhomItVouchesFor(t *testing.T) {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	var claims jwt.MapClaims
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		token, _ := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"issuer":"http://id.example","authorization_endpoint":"http://id.example/in",
			"token_endpoint":"http://id.example/token","jwks_uri":"http://id.example/keys",
			"keys":[{"kty":"RSA","e":"AQAB","n":%q}],"access_token":"a","id_token":%q}`,
			base64.RawURLEncoding.EncodeToString(key.N.Bytes()), token)
	})
	scenario(t, func(w *world) {
		provider := webtest.InMemory(mux)
		defer provider.Close()
		w.hosts["id.example"] = provider.Transport
		_, err := w.node.Ops.People.SetUser(w.Context(), ops.Local,
			account.Account{Name: "boss", Role: account.Admin, Identities: []chat.Identity{"email:boss@corp.example"}})
		w.must(err)
		for _, c := range []struct {
			claims      jwt.MapClaims
			state, want string
		}{
			{jwt.MapClaims{"sub": "1", "email": "Boss@corp.example"}, "", "<b>boss</b><small>admin"},
			{jwt.MapClaims{"sub": "1", "email": "moved@corp.example"}, "", "<b>boss</b>"},
			{jwt.MapClaims{"sub": "2", "email": "boss@corp.example"}, "", "another person"},
			{jwt.MapClaims{"sub": "3", "email": "boss@team.example"}, "", "<b>boss2</b><small>member"},
			{jwt.MapClaims{"sub": "4", "email": "eve@team.example", "email_verified": false}, "", "No account has"},
			{jwt.MapClaims{"sub": "5", "email": "eve@evil.example"}, "", "No account has"},
			{jwt.MapClaims{"sub": "1", "aud": "other"}, "", "could not be verified"},
			{jwt.MapClaims{"sub": "1", "nonce": "other"}, "", "could not be verified"},
			{jwt.MapClaims{"sub": "1"}, "other", "another browser"},
		} {
			jar, _ := cookiejar.New(nil)
			v := servertest.Visitor{URL: consoleURL, Client: &http.Client{Jar: jar, Transport: w}}
			var asked url.Values
			v.Client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
				asked = r.URL.Query()
				return http.ErrUseLastResponse
			}
			_, _ = v.Get("/oidc")
			claims, v.Client.CheckRedirect = jwt.MapClaims{"iss": "http://id.example", "aud": "parley",
				"exp": time.Now().Unix() + 60, "nonce": asked.Get("nonce"), "email_verified": true}, nil
			maps.Copy(claims, c.claims)
			page, _ := v.Get("/oidc/return?code=c&state=" + cmp.Or(c.state, asked.Get("state")))
			w.wantText(page, c.want)
		}
	}, func(w *world) {
		w.oidc = account.OIDC{Issuer: "http://id.example", ClientID: "parley", Domain: "team.example"}
	})
}

// stalled is a browser that has stopped reading.
type stalled struct {
	*httptest.ResponseRecorder
	until <-chan struct{}
}

func (s stalled) Flush() { <-s.until }

func TestSHOW3AStalledBrowserHoldsUpNoTurn(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		at := ana.dm()
		r := httptest.NewRequest(http.MethodGet, consoleURL+at+"/live", nil)
		r.AddCookie(ana.Client.Jar.Cookies(r.URL)[0])
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		go w.node.Console(ctx, w.oidc).ServeHTTP(stalled{httptest.NewRecorder(), ctx.Done()}, r.WithContext(ctx))
		w.same(ana.say(at, strings.Repeat("{say x} {wait 100ms} ", 10)), "echo: xxxxxxxxxx")
		cancel()
		w.pass(time.Second)
	})
}
