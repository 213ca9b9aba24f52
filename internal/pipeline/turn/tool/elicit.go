package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/policy"
	"parley/internal/gateway/connector"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/runtime"
)

const (
	decline = "Decline"
	// maxButtons leaves room for Decline.
	maxButtons = 9
	// These leave room, within a question's limits, for what Parley adds.
	maxAsked, maxLink, maxLabel = 1200, 1400, 68
)

var (
	declined  = connector.Answer{Action: connector.Decline}
	cancelled = connector.Answer{Action: connector.Cancel}
)

// elicitation is a server's question. It is put as the agent's own would be, so the audience decides who gets it.
type elicitation struct {
	approvals *approval.Approvals
	text      string
	fields    []field
	// required is the schema's list of the fields that must be filled in.
	required json.RawMessage
}

// asker takes a server's questions during a call.
func (b *Toolbox) asker(server string) connector.Asker {
	return func(ctx context.Context, q connector.Question) (connector.Answer, error) {
		if b.env.Approvals.Denial(approval.QuestionTool, policy.Allow) != nil {
			return declined, nil
		}
		masker := b.masker()
		e := elicitation{
			approvals: b.env.Approvals,
			text:      fmt.Sprintf("The MCP server %s asks: %s", server, chat.Clip(masker.Mask(q.Text), maxAsked)),
			fields:    fieldsOf(q.Fields, masker),
			required:  []byte(gjson.GetBytes(q.Fields, "required").Raw),
		}
		if q.URL != "" {
			return e.visit(ctx, masker.Mask(q.URL))
		}
		return e.fillIn(ctx)
	}
}

func (e elicitation) visit(ctx context.Context, address string) (connector.Answer, error) {
	link, err := url.Parse(address)
	if err != nil || link.Scheme != "https" && link.Scheme != "http" || len(address) > maxLink {
		return cancelled, fmt.Errorf("the URL is not a web address of up to %d bytes", maxLink)
	}
	e.text += "\n\nOpen this page, if you trust it:\n" + chat.Visible(address)
	_, answer, err := e.choose(ctx, "Done")
	return answer, err
}

// fillIn asks with buttons alone where those can give the whole answer. A form has no way to decline, so buttons come
// before it.
func (e elicitation) fillIn(ctx context.Context) (connector.Answer, error) {
	if len(e.fields) == 0 {
		_, answer, err := e.choose(ctx, "Accept")
		return answer, err
	}
	if only := e.fields[0]; len(e.fields) == 1 && only.fitsButtons() {
		e.text = strings.TrimSpace(e.text + "\n\n" + only.caption())
		chosen, answer, err := e.choose(ctx, only.labels...)
		if answer.Action == connector.Accept {
			answer.Values = map[string]json.RawMessage{only.name: only.values[chosen]}
		}
		return answer, err
	}
	if _, answer, err := e.choose(ctx, "Continue"); answer.Action != connector.Accept {
		return answer, err
	}
	outcome, err := e.approvals.Question(ctx, runtime.Question{Text: e.text}, e.form())
	if err != nil || outcome.Outcome != event.Replied {
		return cancelled, err
	}
	return e.read(outcome.Text)
}

// choose offers buttons and Decline. If the answer is to accept, chosen is the button's index.
func (e elicitation) choose(ctx context.Context, labels ...string) (chosen int, _ connector.Answer, _ error) {
	question := runtime.Question{Text: e.text, Choices: append(slices.Clone(labels), decline)}
	outcome, err := e.approvals.Question(ctx, question, "")
	if err != nil || outcome.Outcome != event.Replied {
		return 0, cancelled, err
	}
	if chosen = slices.Index(labels, outcome.Text); chosen < 0 {
		return 0, declined, nil
	}
	return chosen, connector.Answer{Action: connector.Accept}, nil
}

// form is a schema that Parley's forms can draw.
func (e elicitation) form() string {
	var properties []string
	for _, f := range e.fields {
		properties = append(properties, string(marshal(f.name))+":"+string(f.forForm()))
	}
	required := e.required
	if len(required) == 0 {
		required = []byte("[]")
	}
	return fmt.Sprintf(`{"type":"object","required":%s,"properties":{%s}}`, required, strings.Join(properties, ","))
}

// read gives a form's answer in the server's own values.
func (e elicitation) read(answer string) (connector.Answer, error) {
	var entered map[string]json.RawMessage
	if json.Unmarshal([]byte(answer), &entered) != nil {
		return cancelled, errors.New("the answer cannot be read")
	}
	values := map[string]json.RawMessage{}
	for _, f := range e.fields {
		if value := gjson.ParseBytes(entered[f.name]); value.Type != gjson.Null {
			values[f.name] = f.valueOf(value)
		}
	}
	return connector.Answer{Action: connector.Accept, Values: values}, nil
}
