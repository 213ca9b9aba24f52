package discordtest

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	st "parley/test/surfacetest"
)

// Command is one of the application's commands.
type Command struct {
	ID          string `json:"id"`
	Type        int    `json:"type"`
	Name        string `json:"name"`
	Description string `json:"description"`
}

// serveCommands has no bulk overwrite, so a call to that fails the test.
func (d *Discord) serveCommands() {
	const path = "/applications/" + Self + "/commands"
	d.handle("GET "+path, func(st.Call) st.Answer { return st.OK("%s", append([]Command{}, d.Commands...)) })
	d.handle("POST "+path, func(c st.Call) st.Answer {
		d.Validate(schemas+"ApplicationCommandCreateRequest", c.Raw)
		made := Command{ID: d.newID(), Type: 1, Name: c.Get("name").Str, Description: c.Get("description").Str}
		d.Commands = slices.DeleteFunc(d.Commands, func(old Command) bool { return old.Type == 1 && old.Name == made.Name })
		d.Commands = append(d.Commands, made)
		return st.OK("%s", made)
	})
	d.handle("DELETE "+path+"/{id}", func(c st.Call) st.Answer {
		d.Commands = slices.DeleteFunc(d.Commands, func(old Command) bool { return old.ID == c.PathValue("id") })
		return st.Answer{Status: http.StatusNoContent}
	})
}

func (d *Discord) calledBack(c st.Call) st.Answer {
	if d.callbacks[c.PathValue("id")] == nil {
		return d.Violation("the interaction %s is another program's", c.PathValue("id"))
	}
	switch c.Get("type").Int() {
	case 4:
		d.take(&Message{}, "IncomingWebhookInteractionRequest", c.Get("data"))
		if c.Get("data.flags").Int() != 64 {
			d.Violation("everyone would see %s", c.Raw)
		}
	case 9:
		d.Validate(schemas+"ModalInteractionCallbackRequest", c.Raw)
	}
	d.callbacks[c.PathValue("id")] <- c.Get("data")
	return st.Answer{Status: http.StatusNoContent}
}

// Interact sends an interaction, and returns the data of its answer, which must come within 3 s.
func (d *Discord) Interact(payload json.RawMessage) gjson.Result {
	answer := make(chan gjson.Result, 1)
	d.With(func() {
		d.callbacks[gjson.GetBytes(payload, "id").Str] = answer
		d.dispatch("INTERACTION_CREATE", payload)
	})
	select {
	case data := <-answer:
		return data
	case <-time.After(3 * time.Second):
		d.Violation("%.300s was not answered in time", payload)
		return gjson.Result{}
	}
}

func (d *Discord) interact(kind int, by string, on Message, data json.RawMessage) gjson.Result {
	var channel json.RawMessage
	d.With(func() { channel = d.channel(on.Channel) })
	const format = `{"id":%s,"token":"dummy-interaction-token","type":%s,"member":{"user":%s},
		"channel_id":%s,"channel":%s,"message":%s,"data":%s}`
	return d.Interact(st.JSON(format, rand.Text(), kind, user(by), on.Channel, channel, on, data))
}

// Slash runs the bot's command.
func (d *Discord) Slash(by, text string) gjson.Result {
	command := st.JSON(`{"name":"echo","type":1,"options":[{"name":"command","value":%s}]}`, text)
	return d.interact(2, by, Message{Channel: Channel}, command)
}

// Press presses a button.
func (d *Discord) Press(by string, on Message, label string) gjson.Result {
	id := gjson.GetBytes(on.Components, `#.components|@flatten|#(label=="`+label+`").custom_id`).Str
	if id == "" {
		d.T.Fatalf("%s has no button %q", on.Components, label)
	}
	return d.interact(3, by, on, st.JSON(`{"custom_id":%s}`, id))
}

// Fill sends a modal that has one field.
func (d *Discord) Fill(by string, on Message, modal gjson.Result, text string) gjson.Result {
	const format = `{"custom_id":%s,"components":[{"type":10},{"type":18,"component":{"custom_id":%s,"value":%s}}]}`
	field := modal.Get("components.1.component.custom_id").Str
	return d.interact(5, by, on, st.JSON(format, modal.Get("custom_id").Str, field, text))
}
