// Package teamstest is a strict fake of Microsoft Teams, with one bot. It signs its deliveries with a key of its own.
package teamstest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"

	"parley/internal/surface/teams"
	st "parley/test/surfacetest"
	"parley/test/webtest"
)

// The fake's ids. Gus is a guest.
const (
	Tenant  = "a1b2c3d4-e5f6-7890-abcd-ef1234567890"
	AppID   = "11111111-2222-3333-4444-555555555555"
	Ana     = "00000000-1111-2222-3333-444444444444"
	Ben     = "00000000-1111-2222-3333-555555555555"
	Gus     = "00000000-1111-2222-3333-666666666666"
	Robot   = "28:robot"
	Channel = "19:general@thread.tacv2"
	// Mention names the bot in a message's text.
	Mention = "<at>echo</at>"
	issuer  = "https://api.botframework.com"
)

// Teams is the service.
type Teams struct {
	*st.Fake
	Options teams.Options
	// KeysDown, while it is set, keeps the keys from being fetched.
	KeysDown atomic.Bool
	// Consent is whether the team and the chat have given the app's consents, and FilesGranted whether an
	// administrator has granted Files.Read.All.
	Consent, FilesGranted atomic.Bool
	// PublicTeam is whether anyone in the tenant can join the team.
	PublicTeam atomic.Bool
	// GuestInChat adds Gus to the list of Chat's members.
	GuestInChat atomic.Bool
	// GraphDown fails every call to Graph, and GraphThrottles the next one.
	GraphDown, GraphThrottles atomic.Bool
	GraphCalls                atomic.Int64
	// NextHost, unless it is empty, is where Graph says that a list goes on.
	NextHost string

	messages []Message
	shares   map[string]json.RawMessage
	posts    []*Post
	ids      atomic.Int64
	newest   []byte
}

// Post is a message by the bot.
type Post struct {
	ID, Conversation string
	Card             gjson.Result
}

// Text has the words on its card, a line for each.
func (p Post) Text() string {
	var lines []string
	for _, text := range p.Card.Get(`body.@dig:text`).Array() {
		lines = append(lines, text.Str)
	}
	return strings.Join(lines, "\n")
}

// Pings is the id of the person whom the post mentions, or "".
func (p Post) Pings() string { return p.Card.Get("msteams.entities.0.mentioned.id").Str }

// New starts the fake.
func New(t *testing.T, serve func(http.Handler) *webtest.Server) *Teams {
	f := &Teams{Fake: st.NewFake(t, serve), shares: map[string]json.RawMessage{}}
	f.UseSchema(st.SamplePath("teams/adaptive-card-1.5.schema.json"))
	f.Options = teams.Options{
		AppID: AppID, Tenant: Tenant, ClientSecret: "dummy-teams-secret",
		ServiceURL: f.URL + "/amer", LoginURL: f.URL, MetadataURL: f.URL + "/metadata", Issuer: issuer,
		GraphURL: f.URL + "/graph",
	}
	f.Handle("GET /metadata", func(st.Call) st.Answer { return st.OK(`{"jwks_uri":%s}`, f.URL+"/keys") })
	f.Handle("GET /keys", f.keys)
	f.Handle("POST /"+Tenant+"/oauth2/v2.0/token", f.signIn)
	f.startGraph()
	f.Handle("GET /amer/v3/teams/{id}", signedIn(teamDetails))
	f.Handle("GET /amer/v3/teams/"+Channel+"/conversations", signedIn(channels))
	const conversations = "/amer/v3/conversations"
	f.Handle("GET /v3/attachments/{name}", signedIn(image))
	f.Handle("GET "+conversations+"/{in}/members/{id}", signedIn(member))
	f.Handle("GET "+conversations+"/"+Chat+"/pagedmembers", signedIn(f.chatMembers))
	f.Handle("POST "+conversations, signedIn(f.openConversation))
	f.Handle("POST "+conversations+"/{in}/activities", signedIn(f.postActivity))
	f.Handle("PUT "+conversations+"/{in}/activities/{id}", signedIn(f.updateActivity))
	f.Handle("DELETE "+conversations+"/{in}/activities/{id}", signedIn(f.deleteActivity))
	return f
}

const botToken = "dummy-access-token"

func (f *Teams) signIn(c st.Call) st.Answer {
	tokens := map[string]string{issuer + "/.default": botToken, f.URL + "/graph/.default": graphToken}
	token := tokens[c.FormValue("scope")]
	rightClient := c.FormValue("client_id") == AppID && c.FormValue("client_secret") == f.Options.ClientSecret
	if token == "" || !rightClient || c.FormValue("grant_type") != "client_credentials" {
		return st.Fail(http.StatusBadRequest)
	}
	return st.OK(`{"access_token":%s,"expires_in":3600}`, token)
}

func signedIn(serve func(st.Call) st.Answer) func(st.Call) st.Answer {
	return func(c st.Call) st.Answer {
		if c.Token() != botToken {
			return st.Fail(http.StatusUnauthorized)
		}
		return serve(c)
	}
}

// teamDetails takes only the team's own id, as Microsoft documents, and not that of any other channel in it.
func teamDetails(c st.Call) st.Answer {
	if c.PathValue("id") != Channel {
		return st.Fail(http.StatusNotFound)
	}
	return st.OK(`{"id":%s,"aadGroupId":%s}`, Channel, Group)
}

func channels(st.Call) st.Answer {
	return st.OK(`{"conversations":[{"id":%s},{"id":%s,"name":"Help"},{"id":%s,"name":"Secrets","type":"private"}]}`,
		Channel, Standard, Private)
}

func (f *Teams) keys(st.Call) st.Answer {
	if f.KeysDown.Load() {
		return st.Fail(http.StatusBadGateway)
	}
	n := base64.RawURLEncoding.EncodeToString(st.Key().N.Bytes())
	return st.OK(`{"keys":[
		{"kid":"teams","n":%s,"e":"AQAB","endorsements":["msteams"]},
		{"kid":"skype","n":%s,"e":"AQAB","endorsements":["skype"]}]}`, n, n)
}

// image serves a pasted image, whose content is its name.
func image(c st.Call) st.Answer { return st.Answer{Body: []byte(c.PathValue("name"))} }

// member lists the whole team for each of its channels, even for a private one.
func member(c st.Call) st.Answer {
	id := strings.TrimPrefix(c.PathValue("id"), "29:")
	inChat := id == Ana || id == Ben
	if id == Outsider && c.PathValue("in") != DM(Outsider) || c.PathValue("in") == Chat && !inChat {
		return st.Fail(http.StatusNotFound)
	}
	return st.Answer{Body: account(id)}
}

// chatMembers has one member on a page, since the size that is asked for is only a suggestion.
func (f *Teams) chatMembers(c st.Call) st.Answer {
	all := []string{Ana, Ben}
	if f.GuestInChat.Load() {
		all = append(all, Gus)
	}
	at := max(slices.Index(all, c.URL.Query().Get("continuationToken")), 0)
	return st.OK(`{"members":[%s],"continuationToken":%s}`, account(all[at]), append(all, "")[at+1])
}

func account(id string) json.RawMessage {
	role := "user"
	if id == Gus {
		role = "guest"
	}
	return st.JSON(`{"id":%s,"name":"Someone","tenantId":%s,"userRole":%s}`, "29:"+id, Tenant, role)
}

func (f *Teams) openConversation(c st.Call) st.Answer {
	if c.Get("channelData.tenant.id").Str != Tenant {
		return f.Violation("%s names no tenant", c.Raw)
	}
	if !c.Get("isGroup").Bool() {
		// An object id reaches only someone who has installed the app for themselves, as Ana has.
		person, isHandle := strings.CutPrefix(c.Get("members.0.id").Str, "29:")
		if !isHandle && person != Ana {
			return st.Fail(http.StatusForbidden)
		}
		return st.OK(`{"id":%s}`, DM(person))
	}
	return f.Posting(st.Limited, func() st.Answer {
		id := f.newID()
		thread := c.Get("channelData.channel.id").Str + ";messageid=" + id
		f.posts = append(f.posts, &Post{ID: id, Conversation: thread, Card: f.card(c.Get("activity"))})
		return st.OK(`{"activityId":%s}`, id)
	})
}

func (f *Teams) postActivity(c st.Call) st.Answer {
	if c.Get("type").Str == "typing" {
		return st.OK("{}")
	}
	return f.Posting(st.Limited, func() st.Answer {
		p := &Post{ID: f.newID(), Conversation: c.PathValue("in"), Card: f.card(c.Result)}
		f.posts = append(f.posts, p)
		return st.OK(`{"id":%s}`, p.ID)
	})
}

func (f *Teams) updateActivity(c st.Call) st.Answer {
	for _, p := range f.posts {
		if p.ID == c.PathValue("id") && p.Conversation == c.PathValue("in") {
			p.Card = f.card(c.Result)
			return st.OK("{}")
		}
	}
	return f.Violation("%s is not a post of the bot's", c.URL.Path)
}

func (f *Teams) deleteActivity(c st.Call) st.Answer {
	for i, p := range f.posts {
		if p.ID == c.PathValue("id") && p.Conversation == c.PathValue("in") {
			f.posts = slices.Delete(f.posts, i, i+1)
			return st.OK("{}")
		}
	}
	return st.Fail(http.StatusNotFound)
}

// newID is the present millisecond, or the first after it that no message has.
func (f *Teams) newID() string {
	for {
		last := f.ids.Load()
		id := max(last+1, time.Now().UnixMilli())
		if f.ids.CompareAndSwap(last, id) {
			return fmt.Sprint(id)
		}
	}
}

// card checks a message, and returns its card.
func (f *Teams) card(m gjson.Result) gjson.Result {
	onlyAIMark := m.Get("entities.#.additionalType").Raw == `[["AIGeneratedContent"]]` && m.Get("entities.#").Int() == 1
	if len(m.Raw) > 40_000 || m.Get("text").Exists() || !onlyAIMark {
		const problem = "SHOW-7, SHOW-10: a message of %d bytes is too large, could ping, or has no AI mark: %.300s"
		f.Violation(problem, len(m.Raw), m.Raw)
	}
	card := m.Get("attachments.0.content")
	f.checkCard(card)
	return card
}

var plainMention = regexp.MustCompile(`^<at>[^<>\[\]*_{}]+</at>$`)

func (f *Teams) checkCard(card gjson.Result) {
	// The schema does not know Teams' own property.
	standard := strings.Replace(card.Raw, `,"msteams":`+card.Get("msteams").Raw, "", 1)
	f.Validate("/definitions/AdaptiveCard", standard)
	// A mention needs a TextBlock, which may have nothing else.
	mentions := card.Get(`msteams.entities.#(type=="mention")#.text`).Array()
	for _, mention := range mentions {
		if !plainMention.MatchString(mention.Str) || card.Get(`body.#(type=="TextBlock").text`).Str != mention.Str {
			f.Violation("the mention %s is not a TextBlock of its own in %.300s", mention.Str, card.Raw)
		}
	}
	if strings.Contains(card.Raw, `"type":"Image"`) || strings.Count(card.Raw, `"type":"TextBlock"`) != len(mentions) {
		f.Violation("SHOW-7: Teams would read marks in, or load from, %.300s", card.Raw)
	}
}

// In lists the bot's posts in a conversation.
func (f *Teams) In(conversation string) (all []Post) {
	f.Lock()
	defer f.Unlock()
	for _, p := range f.posts {
		if p.Conversation == conversation {
			all = append(all, *p)
		}
	}
	return all
}

// NewestPost is the bot's, wherever it is.
func (f *Teams) NewestPost() Post {
	f.Lock()
	defer f.Unlock()
	return *f.posts[len(f.posts)-1]
}

// DM is a person's conversation with the bot.
func DM(person string) string { return "a:" + person }

// Claims are what a delivery's token says.
type Claims struct {
	jwt.RegisteredClaims
	ServiceURL string `json:"serviceurl"`
	Key        string `json:"-"`
}

// Token makes a delivery's Authorization, which change may spoil.
func Token(serviceURL string, change func(*Claims)) string {
	c := Claims{ServiceURL: serviceURL, Key: "teams"}
	c.Issuer = issuer
	c.Audience = []string{AppID}
	c.ExpiresAt = jwt.NewNumericDate(time.Now().Add(time.Hour))
	if change != nil {
		change(&c)
	}
	token := jwt.NewWithClaims(jwt.SigningMethodRS256, c)
	token.Header["kid"] = c.Key
	signed, _ := token.SignedString(st.Key())
	return "Bearer " + signed
}

// Send delivers an activity, and once more if it is not taken. It returns the response.
func (f *Teams) Send(activity []byte) gjson.Result {
	f.newest = activity
	for range 2 {
		token := Token(gjson.GetBytes(activity, "serviceUrl").Str, nil)
		if w := st.Send(f.To, activity, "Authorization", token); w.Code == http.StatusOK {
			return gjson.Parse(w.Body.String())
		}
		time.Sleep(15 * time.Second)
	}
	f.Violation("%s was not taken", activity)
	return gjson.Result{}
}

// Again repeats the newest delivery.
func (f *Teams) Again() { f.Send(f.newest) }

// Activity adds the members that every activity has to its own. A conversation that is a channel begins a thread.
func (f *Teams) Activity(by, conversation string, members json.RawMessage) []byte {
	id := f.newID()
	from := st.JSON(`{"id":%s,"aadObjectId":%s,"name":"Someone"}`, "29:"+by, by)
	if by == Robot {
		from = st.JSON(`{"id":%s}`, by)
	}
	if isChannel(conversation) {
		conversation += ";messageid=" + id
	}
	kind, team := "channel", Channel
	switch conversation {
	case DM(by):
		kind, team = "personal", ""
	case Chat:
		kind, team = "groupChat", ""
	}
	common := st.JSON(`{"id":%s,"timestamp":%s,"channelId":"msteams","serviceUrl":%s,"from":%s,"recipient":{"id":%s},
		"channelData":{"team":{"id":%s},"tenant":{"id":%s}},"conversation":{"id":%s,"conversationType":%s},`,
		id, time.Now(), f.Options.ServiceURL+"/", from, "28:"+AppID, team, Tenant, conversation, kind)
	return slices.Concat(common, members, []byte("}"))
}

// Say posts, with pasted images whose content is their name. It returns the conversation.
func (f *Teams) Say(by, conversation, text string, images ...string) string {
	var entities, attachments []json.RawMessage
	if strings.Contains(text, Mention) {
		entities = append(entities, st.JSON(`{"type":"mention","text":%s,"mentioned":{"id":%s}}`, Mention, "28:"+AppID))
	}
	for _, name := range images {
		address := f.URL + "/v3/attachments/" + name
		attachments = append(attachments, st.JSON(`{"contentType":"image/*","name":%s,"contentUrl":%s}`, name, address))
	}
	message := st.JSON(`"type":"message","text":%s,"entities":%s,"attachments":%s`, text, entities, attachments)
	activity := f.Activity(by, conversation, message)
	f.archiveSaid(by, gjson.ParseBytes(activity), images)
	f.Send(activity)
	return gjson.GetBytes(activity, "conversation.id").Str
}

// Press presses a button, and sends its form if it has one. entered holds labels and values in turn.
// It returns what that person is told, or the card that they are shown.
func (f *Teams) Press(by string, p Post, title string, entered ...string) gjson.Result {
	action := p.Card.Get(`actions.#(title=="` + title + `")`)
	form := p.Card
	if action.Get("card").Exists() {
		form = action.Get("card")
		action = form.Get("actions|@reverse|0")
	}
	data := map[string]json.RawMessage{}
	if err := json.Unmarshal([]byte(action.Get("data").Raw), &data); err != nil {
		f.T.Fatalf("%s has no button %q", p.Card.Raw, title)
	}
	for _, input := range form.Get("body.#(id)#").Array() {
		value := input.Get("value").Str
		if i := slices.Index(entered, input.Get("label").Str); i >= 0 {
			value = entered[i+1]
		}
		if value != "" {
			data[input.Get("id").Str] = st.JSON("%s", value)
		}
	}
	invoke := st.JSON(`"type":"invoke","name":"adaptiveCard/action","replyToId":%s,
		"value":{"action":{"verb":%s,"data":%s}}`, p.ID, action.Get("verb").Str, data)
	shown := f.Send(f.Activity(by, p.Conversation, invoke)).Get("value")
	if shown.IsObject() {
		f.checkCard(shown)
	}
	return shown
}
