package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// command times a chat command.
func (k *talk) command(text, lastWords string, want ...string) attempt {
	return func() (time.Duration, error) {
		defer time.Sleep(betweenActs)
		return showing(k.exchange(text, lastWords), want...)()
	}
}

func listAgents(t *team) (attempts, error) {
	return attempts{
		byConsole: showing(t.page("/agents"), "claude"),
		byCLI:     showing(t.cli("agents"), "claude"),
		byAPI:     showing(t.get("/v1/agents"), "claude"),
	}, nil
}

// ticket is the word that only the nth newest of the stored conversations has.
func ticket(n int) string { return fmt.Sprint("ticket", manyConversations-n) }

func listConversations(t *team) (attempts, error) {
	return attempts{
		byConsole: showing(t.page("/threads"), ticket(1)),
		byCLI:     showing(t.cli("threads"), ticket(1)),
		byAPI:     showing(t.get("/v1/conversations"), ticket(1)),
	}, nil
}

// searchTitles looks for the oldest conversation that is not private.
func searchTitles(t *team) (attempts, error) {
	word := ticket(t.conversations - 1)
	title := word + " word"
	return attempts{
		byConsole: showing(t.page("/threads?days=30&q="+word), title),
		byCLI:     showing(t.cli("threads", word, "--days", "30"), title),
		byAPI:     showing(t.get("/v1/conversations?days=30&q="+word), title),
	}, nil
}

func searchAll(t *team) (attempts, error) {
	word := ticket(t.conversations - 1)
	return attempts{byConsole: showing(t.page("/search?q="+word), word+"</mark>")}, nil
}

func showUsage(t *team) (attempts, error) {
	k, err := t.begin(bySlack, "talk", 0)
	if err != nil {
		return nil, err
	}
	// Each stored conversation has cost half a cent.
	total := fmt.Sprintf("$%.2f", float64(t.conversations)*0.005)
	return attempts{
		bySlack:   k.command("!usage", "Allowance"),
		byConsole: showing(t.page("/spend?days=30"), total),
		byCLI:     showing(t.cli("usage", "--days", "30"), total),
		byAPI:     showing(t.get("/v1/usage?days=30"), fmt.Sprintf(`],"cost":%g`, float64(t.conversations)*0.005)),
	}, nil
}

func readChanges(t *team) (attempts, error) {
	k, err := t.begin(bySlack, "edit", t.edits)
	if err != nil {
		return nil, err
	}
	added := fmt.Sprintf("+// turn-%d", t.turns)
	return attempts{
		bySlack:   k.command("!diff", added, t.editSummary()),
		byConsole: showing(t.page("/threads/"+k.id+"/changes"), t.editSummary()),
		byCLI:     showing(t.cli("diff", k.id), added),
		byAPI:     showing(t.get(k.apiPath("/changes")), added, fmt.Sprintf(`"files":%d,`, t.edits)),
	}, nil
}

func readTranscript(t *team) (attempts, error) {
	k, err := t.begin(byAPI, "call", t.calls)
	if err != nil {
		return nil, err
	}
	last := fmt.Sprintf("package-%d/", t.calls-1)
	return attempts{
		byConsole: showing(t.page("/threads/"+k.id), last),
		byCLI:     showing(t.cli("transcript", k.id), "package-0/", last),
		byAPI:     showing(t.get(k.apiPath("/transcript")), "package-0/", last),
	}, nil
}

func listNotes(t *team) (attempts, error) {
	k, err := t.begin(bySlack, "talk", 0)
	if err != nil {
		return nil, err
	}
	notes := numbered("Rule %d is to run the tests.", t.notes)
	for _, text := range notes {
		if _, err := k.exchange("!remember repo: "+text, "Saved")(); err != nil {
			return nil, err
		}
	}
	return attempts{
		bySlack:   k.command("!notes", "!notes change", notes...),
		byConsole: showing(t.page("/notes"), notes...),
		byCLI:     showing(t.cli("run", "echo", "!notes"), notes...),
		byAPI:     showing(t.get("/v1/notes"), notes...),
	}, nil
}

func listSchedules(t *team) (attempts, error) {
	k, err := t.begin(bySlack, "talk", 0)
	if err != nil {
		return nil, err
	}
	tasks := numbered("Sum up project %d.", t.schedules)
	for _, task := range tasks {
		offer, err := k.exchange("!schedule @monthly "+task, "It can be set until")()
		if err != nil {
			return nil, err
		}
		ask := strings.Split(gjson.Get(offer, `#(type=="actions").elements.0.value`).Str, ":")[1]
		if _, err := t.call(http.MethodPost, "/v1/approvals/"+ask, []byte(`{"action":"approve"}`)); err != nil {
			return nil, err
		}
		if _, err := k.await("Set as schedule"); err != nil {
			return nil, err
		}
	}
	return attempts{
		bySlack:   k.command("!schedules", tasks[len(tasks)-1]),
		byConsole: showing(t.page("/schedules"), tasks...),
		byAPI:     showing(t.get("/v1/schedules"), tasks...),
	}, nil
}
