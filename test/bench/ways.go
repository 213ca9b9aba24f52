package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// way is how a person reaches Parley.
type way string

const (
	bySlack   way = "Slack"
	byConsole way = "Console"
	byCLI     way = "CLI"
	byAPI     way = "API"
)

var ways = []way{bySlack, byConsole, byCLI, byAPI}

// inputs are the sizes of all that the features are given. Each set has a server of its own.
type inputs struct {
	name string
	runs int
	// source is a folder of Go's own source, which becomes the repository. browsed is a file in it.
	source, browsed string

	promptLines, answerSections, fileKiB, pageKiB, terminalLines int
	edits, calls, conversations, notes, schedules                int
}

var (
	smallInputs = inputs{
		name: "small", runs: 5, source: "container", browsed: "ring/ring.go",
		promptLines: 1, answerSections: 1, fileKiB: 10, pageKiB: 10, terminalLines: 1,
		edits: 1, calls: 3, conversations: 10, notes: 1, schedules: 1,
	}
	// largeInputs has a prompt, a file, notes and schedules that are near their limits.
	largeInputs = inputs{
		name: "large", runs: 3, source: "cmd", browsed: "go/internal/work/exec.go",
		promptLines: 500, answerSections: 500, fileKiB: 24 << 10, pageKiB: 5 << 10, terminalLines: 200_000,
		edits: 400, calls: 3000, conversations: 10_000, notes: 25, schedules: 20,
	}
)

// attempt uses a feature once, checks the result, and gives the time for which a person would have waited.
type attempt func() (time.Duration, error)

// attempts has the ways that offer a feature.
type attempts map[way]attempt

// feature is a row of the table, for each set of inputs.
type feature struct {
	name    string
	prepare func(*team) (attempts, error)
	// smallOnly is set where the input has no size.
	smallOnly bool
}

// features begins with the lists, whose first page the later conversations would fill.
var features = []feature{
	{name: "List the agents", prepare: listAgents, smallOnly: true},
	{name: "List the conversations", prepare: listConversations},
	{name: "Search their titles", prepare: searchTitles},
	{name: "Search all that was said", prepare: searchAll},
	{name: "Usage", prepare: showUsage},
	{name: "Answer in a new thread", prepare: answerInNewThread},
	{name: "Answer in a warm thread", prepare: inWarmThreads(answerWhole)},
	{name: "A turn of tool calls", prepare: inWarmThreads(callTools)},
	{name: "A file in, and back", prepare: inWarmThreads(returnFile)},
	{name: "Answer a question", prepare: inWarmThreads(decide("ask", "Blue")), smallOnly: true},
	{name: "Approve a call", prepare: inWarmThreads(decide("deploy", "Approve")), smallOnly: true},
	{name: "Stop", prepare: inWarmThreads(stopTurn), smallOnly: true},
	{name: "Edit, until the changes show", prepare: inWarmThreads(editFiles)},
	{name: "Undo the edit", prepare: inWarmThreads(undoEdit)},
	{name: "Fork", prepare: forkRoom},
	{name: "Read the changes", prepare: readChanges},
	{name: "Read the transcript", prepare: readTranscript},
	{name: "Browse to a file", prepare: browseFile},
	{name: "Download a file", prepare: downloadFile},
	{name: "Check out the work", prepare: checkOut},
	{name: "Terminal, first prompt", prepare: firstPrompt},
	{name: "Terminal, one command", prepare: runInTerminal},
	{name: "Preview, first page", prepare: openPreview},
	{name: "List the notes", prepare: listNotes},
	{name: "List the schedules", prepare: listSchedules},
}

// everyWay times each feature through each way that has it. ROW picks the features whose name has that text.
func everyWay(binary, dir string) error {
	rows := make([]string, len(features))
	for _, in := range []inputs{smallInputs, largeInputs} {
		err := withTeam(binary, filepath.Join(dir, in.name), in, func(t *team) error {
			for i, f := range features {
				picked := strings.Contains(strings.ToLower(f.name), strings.ToLower(os.Getenv("ROW")))
				if !picked || f.smallOnly && in != smallInputs {
					continue
				}
				cells, err := f.measure(t)
				if err != nil {
					return fmt.Errorf("%s, %s: %w\n%s", f.name, in.name, err, t.lastLogged())
				}
				rows[i] += fmt.Sprintf("| %s | %s | %s |\n", f.name, in.name, strings.Join(cells, " | "))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	fmt.Printf("| Feature | Input | %s | %s | %s | %s |\n", bySlack, byConsole, byCLI, byAPI)
	fmt.Print("|---|---|---|---|---|---|\n", strings.Join(rows, ""))
	return nil
}

// measure gives each way's median. The ways take turns, so that all meet the same machine.
func (f feature) measure(t *team) (cells []string, _ error) {
	defer t.closeStreams()
	offered, err := f.prepare(t)
	if err != nil {
		return nil, err
	}
	times := map[way][]time.Duration{}
	for range t.runs {
		for _, w := range ways {
			if offered[w] == nil {
				continue
			}
			took, err := offered[w]()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", w, err)
			}
			times[w] = append(times[w], took)
		}
	}
	cells = make([]string, len(ways))
	for i, w := range ways {
		if times[w] != nil {
			cells[i] = millis(median(times[w]))
		}
	}
	return cells, nil
}

// fetch gives what a person is shown.
type fetch func() (string, error)

// showing times a fetch, whose result must have all of want.
func showing(get fetch, want ...string) attempt {
	return func() (time.Duration, error) {
		began := time.Now()
		shown, err := get()
		took := time.Since(began)
		if err != nil {
			return 0, err
		}
		return took, mustHave(shown, want...)
	}
}

func mustHave(shown string, want ...string) error {
	for _, words := range want {
		if !strings.Contains(shown, words) {
			return fmt.Errorf("%.100q is not in %.3000s", words, shown)
		}
	}
	return nil
}

// numbered fills a format with each number from 0 to n-1.
func numbered(format string, n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprintf(format, i))
	}
	return all
}
