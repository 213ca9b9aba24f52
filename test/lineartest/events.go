package lineartest

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"regexp"
	"time"

	st "parley/test/surfacetest"
)

var stamp = regexp.MustCompile(`"webhookTimestamp": ?\d+`)

// Send delivers a payload with the time of now, and once more after a minute if it is not taken.
func (l *Linear) Send(payload []byte) {
	l.newest = payload
	for range 2 {
		body := stamp.ReplaceAll(payload, st.JSON(`"webhookTimestamp":%s`, time.Now().UnixMilli()))
		if st.Send(l.To, body, "Linear-Signature", st.Sign(l.Options.WebhookSecret, body)).Code == http.StatusOK {
			return
		}
		time.Sleep(time.Minute)
	}
	l.Violation("%s was not taken", payload)
}

// Again repeats the newest delivery.
func (l *Linear) Again() { l.Send(l.newest) }

func user(id string) json.RawMessage {
	if id == "" {
		return []byte("null")
	}
	return st.JSON(`{"id":%s,"name":"Someone"}`, id)
}

const sessionEvent = `{"type":"AgentSessionEvent","webhookTimestamp":0,"organizationId":"` + Organization + `",`

// Begin opens a session with a mention, by an automation if by is empty.
func (l *Linear) Begin(by, issue, text string) (session string) {
	session = rand.Text()
	l.open(session, by, issue, "", st.JSON(`{"body":%s,"userId":%s}`, "@echo "+text, by))
	return session
}

// HandOver opens a session under a comment of Linear's own. source is the mention in another thread that began it, if
// one did.
func (l *Linear) HandOver(by, issue, description, source string) (session string) {
	session = rand.Text()
	l.With(func() { l.roots[session] = source })
	l.open(session, by, issue, description, st.JSON(`{"body":"This thread is for an agent session.","userId":%s}`, by))
	return session
}

func (l *Linear) open(session, by, issue, description string, comment json.RawMessage) {
	l.With(func() { l.issues[session] = issue })
	const created = sessionEvent + `"action":"created","promptContext":"<title>Checkout fails</title>",
		"agentSession":{"id":%s,"createdAt":%s,"creator":%s,"comment":%s,
		"issue":{"id":%s,"identifier":"ENG-1","description":%s}}}`
	l.Send(st.JSON(created, session, time.Now(), user(by), comment, issue, description))
}

// Prompt goes on in a session. signal is "stop" or empty.
func (l *Linear) Prompt(by, session, text, signal string) {
	var issue string
	l.With(func() { issue = l.issues[session] })
	const prompted = sessionEvent + `"action":"prompted","agentSession":{"id":%s,"issue":{"id":%s,"identifier":"ENG-1"}},
		"agentActivity":{"id":%s,"createdAt":%s,"user":%s,"signal":%s,"content":{"type":"prompt","body":%s}}}`
	l.Send(st.JSON(prompted, session, issue, rand.Text(), time.Now(), user(by), signal, text))
}

// Label tells the app that an issue of the team ENG was given a label.
func (l *Linear) Label(by, issue, label string) {
	const updated = `{"type":"Issue","action":"update","webhookTimestamp":0,"organizationId":%s,"createdAt":%s,
		"actor":{"id":%s,"type":"user"},"updatedFrom":{"labelIds":[]},
		"data":{"id":%s,"identifier":"ENG-1","title":"Checkout fails","team":{"key":"ENG"},"labels":[{"id":"l","name":%s}]}}`
	l.Send(st.JSON(updated, Organization, time.Now(), by, issue, label))
}
