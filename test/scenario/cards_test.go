package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/app/ops"
	"parley/internal/domain/form"
	dt "parley/test/discordtest"
	"parley/test/slacktest"
	tt "parley/test/teamstest"
)

func withOutput(w *world) { w.settings.Output, _ = form.Read(`{"type":["array","object"]}`) }

// object is the order's spelling of a JSON object with n keys.
func object(n int) string {
	var members []string
	for i := range n {
		members = append(members, fmt.Sprintf(`"k%d":%[1]d`, i+1))
	}
	return "(" + strings.Join(members, ",") + ")"
}

func TestSHOW11ACardHasFiveColumnsOrTenKeysOnEverySurface(t *testing.T) {
	scenario(t, func(w *world) {
		keys := w.last(w.ask("{json " + object(11) + "}"))
		w.wantText(keys.Fields()+keys.Plain(), "k10: 10", "The console has more keys.")
		w.wantAbsent(keys.Fields(), "k11")
		w.wantText(w.said(w.ask(`{json ("long":"`+strings.Repeat("x", 600)+`")}`)), "```json")

		table := " {json [" + object(6) + "," + object(6) + "]}"
		teams, discord := w.teams.Say(tt.Ana, tt.Channel, tt.Mention+table),
			w.discord.Say(dt.Ana, dt.Channel, dt.Mention+table).ID
		w.wantText(w.inTeams(teams), "more columns")
		w.wantText(w.inDiscord(discord), "more columns")
		w.same(w.teams.In(teams)[0].Card.Get(`body.#(type=="FactSet")#.facts.#`).Raw, "[5,5]")
		fields := gjson.GetBytes(w.discord.In(discord)[0].Embeds, "#.fields").Raw
		w.wantText(fields, "k5")
		w.wantAbsent(fields, "k6")
	}, withOutput, onTeams, onDiscord)
}

func TestSHOW7AnEscapedSecretIsMaskedOnAResultsCard(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask(`{json ("key":"\u0073` + apiKey[1:] + `")}`)
		w.wantText(w.last(root).Plain(), "key: [secret]")
	}, withOutput)
}

// Every scenario checks that messages open with the usual label. This one rewords it.
func TestSHOW10EveryKindOfMessageOpensWithTheInstallationsLabel(t *testing.T) {
	scenario(t, func(w *world) {
		settings := w.configuration()
		settings.Label = label + " of Acme"
		w.node.Configure(settings)
		root := w.ask("{use ask question=Why?}{use send channel=#help text=hi}{write a}{use attach path=a}")
		w.reply(ana, root, "because")
		w.reply(ana, root, "!connections")
		w.click(ben, w.card(root), "Approve")
		w.reply(ana, root, "!help")
		w.wake(ops.Wake{Channel: "#help", Text: "{say woken}"}, "")
		for _, method := range []string{"chat.postMessage", "chat.update", "chat.postEphemeral",
			"files.completeUploadExternal"} {
			calls := w.Calls(method)
			if len(calls) == 0 || slices.ContainsFunc(calls, func(c slacktest.Call) bool {
				return !strings.HasPrefix(c.Args.Get("text")+c.Args.Get("initial_comment"), settings.Label)
			}) {
				w.Errorf("%s was called with %+v", method, calls)
			}
		}
		w.wantText(w.last(root).Top(), settings.Label)

		thread := w.teams.Say(tt.Ana, tt.Channel, tt.Mention+" {say hi}")
		w.pass(time.Second)
		w.wantText(w.teams.In(thread)[0].Card.Get("body.0").Raw, settings.Label)
	}, onTeams, operator("slack:"+ben))
}
