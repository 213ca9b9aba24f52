package login

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"parley/internal/chat"
	"parley/internal/gateway/model"
	"parley/internal/store"
)

// offerFor is how long a Connect button works.
const offerFor = time.Hour

// Offer returns the buttons with which one person connects to a provider.
func (k *Keeper) Offer(ctx context.Context, tx *store.Tx, to chat.Identity, p Vendor) ([]chat.Button, error) {
	token, err := tx.Issue(ctx, store.Connect, string(to), p.Name, offerFor)
	buttons := []chat.Button{{Ref: token + " " + string(Key), Label: "Add an API key"}}
	if p.Plans {
		buttons = append(buttons, chat.Button{Ref: token + " " + string(Plan), Label: "Sign in with a plan"})
	}
	return buttons, err
}

// offer is a button or a form that has been checked.
type offer struct {
	Vendor
	ref    string
	holder chat.Identity
	kind   Kind
}

func (k *Keeper) open(ctx context.Context, by chat.Identity, ref string) (o offer, refusal string) {
	token, kind, _ := strings.Cut(ref, " ")
	ticket, err := k.Store.Ticket(ctx, store.Connect, token)
	provider, known := k.Named(ticket.Detail)
	switch {
	case err != nil && !store.NotFound(err):
		k.Log.Error("cannot read an offer", "err", err)
		return o, sayBroken
	case !known, Kind(kind) != Key && (Kind(kind) != Plan || !provider.Plans):
		return o, "That offer has expired. Send !connect again."
	case chat.Identity(ticket.Holder) != by:
		return o, "That offer is for someone else. Send !connect for your own."
	}
	return offer{provider, ref, by, Kind(kind)}, ""
}

const (
	sayBroken = "Something went wrong in Parley. Try again."
	field     = "value"
)

// Click opens the form that a button offered.
func (k *Keeper) Click(ctx context.Context, c chat.Click) chat.Response {
	o, refusal := k.open(ctx, c.By, c.Ref)
	switch {
	case refusal != "":
		return chat.Response{Say: refusal}
	case o.kind == Plan:
		return k.beginPlan(ctx, o)
	}
	return chat.Response{Form: &chat.Form{
		Ref: o.ref, Title: "Connect " + o.Name, Submit: "Connect", Fields: []chat.Field{{Name: field, Label: "API key"}},
		Intro: fmt.Sprintf("Paste an API key for %s. It is stored sealed, pays only for your own turns, and is never shown to an agent.", o.Provider),
	}}
}

// Fill takes a form that Click opened.
func (k *Keeper) Fill(ctx context.Context, s chat.Submission) chat.Response {
	o, refusal := k.open(ctx, s.By, s.Ref)
	value := strings.Trim(s.Values[field], " \t\r\n\u00a0\u200b\"'“”`")
	switch {
	case refusal != "":
		return chat.Response{Say: refusal}
	case o.kind == Plan:
		return k.finishPlan(ctx, o, value)
	}
	if problem := k.connectKey(ctx, o, value); problem != "" {
		return chat.Response{Problems: map[string]string{field: problem}}
	}
	return chat.Response{Say: fmt.Sprintf("Your API key for %s is connected. Send your message again if one was waiting.", o.Name)}
}

var keyForm = regexp.MustCompile(`^[!-~]{8,}$`)

func (k *Keeper) connectKey(ctx context.Context, o offer, key string) (problem string) {
	switch {
	case !keyForm.MatchString(key):
		return "A key is one word of plain characters. Paste it again."
	case strings.HasPrefix(key, "sk-ant-oat"):
		return "That is a plan's token, which its vendor does not let Parley hold. Use an API key."
	}
	login := o.Login
	login.APIKey = key
	if err := model.Check(ctx, k.Transport, login); errors.Is(err, model.ErrRefused) {
		return fmt.Sprintf("%s refused this key.", login.Provider)
	} else if err != nil {
		k.Log.Warn("cannot check a key", "provider", login.Provider, "err", err)
		return fmt.Sprintf("%s could not be reached to check it. Try again.", login.Provider)
	}
	if err := k.save(ctx, o.holder, o.Vendor, Key, []byte(key)); err != nil {
		k.Log.Error("cannot store a login", "err", err)
		return sayBroken
	}
	return ""
}
