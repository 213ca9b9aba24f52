package login

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/fault"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/model"
	"parley/internal/store"
)

// offerFor is how long a Connect button works.
const offerFor = time.Hour

// Offer returns the buttons with which one person connects to a provider.
func (k *Manager) Offer(ctx context.Context, tx *store.Tx, to chat.Identity, p Vendor) ([]chat.Button, error) {
	token, err := tx.Issue(ctx, store.Connect, string(to), p.Name, offerFor)
	if err != nil {
		return nil, err
	}
	var buttons []chat.Button
	for _, kind := range p.kinds() {
		buttons = append(buttons, chat.Button{Ref: token + " " + string(kind), Label: labels[kind]})
	}
	return buttons, nil
}

var labels = map[Kind]string{Key: "Add an API key", Plan: "Sign in with a plan", Token: "Add a token", OAuth: "Sign in"}

// kinds are the ways in which people can connect to a vendor.
func (v Vendor) kinds() []Kind {
	switch {
	case v.Server != nil:
		return []Kind{v.kind()}
	case !v.TakesKeys():
		return nil
	case v.Plans:
		return []Kind{Key, Plan}
	}
	return []Kind{Key}
}

// Way is one way in which a person can connect.
type Way struct {
	Name, Label string
	Kind        Kind
}

// Ways lists every way to connect to every vendor.
func (k *Manager) Ways() (all []Way) {
	for _, v := range k.Vendors.Get() {
		for _, kind := range v.kinds() {
			all = append(all, Way{Name: v.Name, Label: labels[kind], Kind: kind})
		}
	}
	return all
}

// Begin is Offer and Click at once.
func (k *Manager) Begin(ctx context.Context, by chat.Identity, way Way) (_ chat.Response, err error) {
	var token string
	err = k.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		token, err = tx.Issue(ctx, store.Connect, string(by), store.Text(way.Name), offerFor)
		return err
	})
	if err != nil {
		return chat.Response{}, err
	}
	return k.Click(ctx, chat.Click{By: by, Ref: token + " " + string(way.Kind)}), nil
}

// offer is a button or a form that has been checked.
type offer struct {
	Vendor
	ref    string
	holder chat.Identity
	kind   Kind
	// by is who entered a shared key.
	by string
	// at is when the offer was made.
	at time.Time
}

func (k *Manager) open(ctx context.Context, by chat.Identity, ref string) (o offer, refusal string) {
	token, kind, _ := strings.Cut(ref, " ")
	ticket, err := k.Store.Ticket(ctx, store.Connect, token)
	provider, known := k.Named(ticket.Detail)
	switch {
	case err != nil && !store.NotFound(err):
		k.Log.Error("cannot read an offer", "err", err)
		return o, sayBroken
	case !known, !slices.Contains(provider.kinds(), Kind(kind)):
		return o, "That offer has expired. Send !connect again."
	case chat.Identity(ticket.Holder) != by:
		return o, "That offer is for someone else. Send !connect for your own."
	}
	return offer{Vendor: provider, ref: ref, holder: by, kind: Kind(kind), at: ticket.CreatedAt.Time}, ""
}

const (
	sayBroken = "Something went wrong in Parley. Try again."
	sayLong   = "That is over 8 KiB. Paste only the key or the code."
	field     = "value"
)

// Click opens the form that a button offered.
func (k *Manager) Click(ctx context.Context, c chat.Click) chat.Response {
	o, refusal := k.open(ctx, c.By, c.Ref)
	switch {
	case refusal != "":
		return chat.Response{Say: refusal}
	case o.kind == Plan, o.kind == OAuth:
		return k.beginSignIn(ctx, o)
	case o.kind == Token:
		const intro = "Paste your token for %s. It is stored sealed, serves only your own turns, " +
			"and is never shown to an agent."
		return o.secretForm("Token", fmt.Sprintf(intro, o.Name))
	}
	const intro = "Paste an API key for %s. It is stored sealed, pays only for your own turns, " +
		"and is never shown to an agent."
	return o.secretForm("API key", fmt.Sprintf(intro, o.Provider))
}

// secretForm asks for one secret value.
func (o offer) secretForm(label, intro string) chat.Response {
	return chat.Response{Form: &chat.Form{
		Ref:    o.ref,
		Title:  "Connect " + o.Name,
		Intro:  intro,
		Fields: []chat.Field{{Name: field, Label: label, Kind: chat.Secret}},
		Submit: "Connect",
	}}
}

// Fill takes a form that Click opened.
func (k *Manager) Fill(ctx context.Context, s chat.Submission) chat.Response {
	o, refusal := k.open(ctx, s.By, s.Ref)
	value := tidy(strings.Join(s.Values[field], ""))
	switch {
	case refusal != "":
		return chat.Response{Say: refusal}
	case len(value) > maxKey:
		return chat.Response{Problems: map[string]string{field: sayLong}}
	case o.kind == Plan, o.kind == OAuth:
		return k.finishSignIn(ctx, o, value)
	}
	if problem := k.connectKey(ctx, o, value); problem != "" {
		return chat.Response{Problems: map[string]string{field: problem}}
	}
	const say = "Your %s for %s is connected. Send your message again if one was waiting."
	return chat.Response{Say: fmt.Sprintf(say, kindNames[o.kind], o.Name)}
}

// maxKey is as much as common servers take in a header.
const maxKey = 8 << 10

var keyForm = regexp.MustCompile(`^[!-~]{8,}$`)

func (k *Manager) connectKey(ctx context.Context, o offer, key string) (problem string) {
	switch {
	case len(key) > maxKey:
		return sayLong
	case !keyForm.MatchString(key):
		return "A key is one word of plain characters. Paste it again."
	case strings.HasPrefix(key, "sk-ant-oat"):
		return "That is a plan's token, which its vendor does not let Parley hold. Use an API key."
	}
	name, err := k.checkKey(ctx, o, key)
	failed, wasCalled := errors.AsType[*model.CheckError](err)
	if wasCalled && failed.Cause == fault.BadKey || errors.Is(err, connector.ErrRefused) {
		return fmt.Sprintf("%s refused this key.", name)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		k.Log.Warn("a provider did not answer a key's check", "provider", name)
		return fmt.Sprintf("%s did not answer in time, so the key is not saved. Try again.", name)
	}
	if wasCalled && failed.Status != 0 && failed.Cause != fault.Down {
		// The provider's own message is for the owner, since it may name their account or their address.
		k.Log.Warn("a key failed its check", "provider", name, "err", err)
		return fmt.Sprintf("This key does not work with %s: %s.", name, failed.Reason())
	}
	if err != nil {
		k.Log.Warn("cannot check a key", "provider", name, "err", err)
		return fmt.Sprintf("%s could not be reached to check it. Try again.", name)
	}
	if err := k.save(ctx, o, []byte(key)); err != nil {
		k.Log.Error("cannot store a login", "err", err)
		return sayBroken
	}
	return ""
}

// checkFor is how long a provider has to answer the check of a key.
const checkFor = 15 * time.Second

// checkKey asks a vendor whether it accepts a key. It also returns what to call the vendor in a refusal.
func (k *Manager) checkKey(ctx context.Context, o offer, key string) (name string, err error) {
	if o.Server != nil {
		return o.Name, k.checkToken(ctx, *o.Server, key)
	}
	settings := o.withOwnKey(key).Settings
	if o.holder == installation {
		settings.Headers = o.Headers
	}
	ctx, cancel := context.WithTimeout(ctx, checkFor)
	defer cancel()
	err = model.CheckKey(ctx, k.Transport, model.NewLogin(settings), o.ElectionModel)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return string(o.Provider), err
}
