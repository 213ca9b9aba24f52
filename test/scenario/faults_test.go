package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/internal/gateway/connector"
	"parley/test/connectortest"
)

func TestFAULT3EachFailureNamesItsCauseAndWhatToDo(t *testing.T) {
	scenario(t, func(w *world) {
		for orders, words := range map[string]string{
			"refuse no_credit":     "anthropic login's credit or quota is used up. The owner can add credit",
			"refuse forbidden":     "anthropic login is not allowed to make this call. The owner can check its permissions",
			"refuse unknown_model": "anthropic has no such model for this login. Pick another with !model",
			"refuse too_large":     "the request is too large for anthropic",
			"refuse context_full":  "the model's context at anthropic is full",
			"refuse bad_image":     "anthropic cannot read a picture or a document",
			"fail 400":             "anthropic refused the request as invalid",
			// The agent takes these two for answers.
			"decline": "the model at anthropic, or its safeguards, declined to answer",
			"runout":  "The answer ends here, at the limit of its length.",
		} {
			root := w.ask("{call " + orders + "}")
			w.pass(2 * time.Second)
			shown := fmt.Sprint(screen(w.echo, root))
			w.wantText(shown, words)
			if strings.Contains(shown, "/srv") {
				w.Errorf("the provider's own words are in %s", shown)
			}
		}
	})
}

func TestFAULT6RemediesThatCannotHelpAreFew(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{call fail 400}")
		// A first message has no history to blame.
		w.wantPrompts(1)
		w.reply(ana, root, "{say fine}")
		w.reply(ana, root, "{call fail 400}")
		// It is given as it is, after the transcript, and alone.
		w.wantPrompts(5)
		w.reply(ana, root, "{say again}")
		w.wantPrompt("!You have no memory")
	})
}

func TestFAULT9APrivateTurnThatStartsFromTheTranscriptStaysPrivate(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectBank(ana, "ana")
		m := w.ask("{say marigold}")
		w.reply(ana, m, "{use bank_balance} {tool 1s} {call refuse context_full 1}")
		w.pass(20 * time.Second)
		w.wantPrompt("marigold", "3 passed", "You had begun", "!had a private turn")
		w.wantText(fmt.Sprint(w.echo.DMs(ana)), "context was full")
		w.wantNoTrace(m, "is-4711")
		w.wantNoTrace(m, "context was full")
		w.reply(ben, m, "{say next}")
		w.wantPrompt("{say next}", "!is-4711", "!3 passed")
	}, withBank(new(connectortest.Bank), connector.ByToken))
}
