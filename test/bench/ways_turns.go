package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"parley/internal/domain/diff"
)

// cue gives a message for which the stand-in plays a scene, and the last words of its answer.
func (t *team) cue(scene string, size int) (message, lastWords string) {
	t.turns++
	return fmt.Sprintf("play %d %s %d", t.turns, scene, size), fmt.Sprintf("played-%d.", t.turns)
}

// exchange sends a message, and waits for some words.
func (k *talk) exchange(message, words string) fetch {
	return func() (string, error) {
		if err := k.controls.send(message, nil); err != nil {
			return "", err
		}
		return k.await(words)
	}
}

// play has the agent play a scene that is not timed.
func (k *talk) play(scene string, size int) error {
	if _, err := k.exchange(k.cue(scene, size))(); err != nil {
		return err
	}
	return k.rest()
}

// rest waits until the newest conversation, which is this one, has ended its turn and stored its changes.
func (k *talk) rest() (err error) {
	if k.id, err = k.poll("/v1/conversations?limit=1", `threads.#(state!="running").id`); err != nil {
		return err
	}
	_, err = k.get(k.apiPath("/diff"))()
	time.Sleep(betweenActs)
	return err
}

// begin gives a conversation that has had one turn.
func (t *team) begin(w way, scene string, size int) (*talk, error) {
	k, err := t.newTalk(w)
	if err != nil {
		return nil, err
	}
	return k, k.play(scene, size)
}

// act is an attempt in a conversation.
type act func(*talk) (time.Duration, error)

func (k *talk) actAndRest(do act) (time.Duration, error) {
	took, err := do(k)
	if err != nil {
		return 0, err
	}
	return took, k.rest()
}

// inWarmThreads gives each way a conversation of its own.
func inWarmThreads(do act) func(*team) (attempts, error) {
	return func(t *team) (attempts, error) {
		all := attempts{}
		for _, w := range ways {
			k, err := t.begin(w, "talk", 0)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", w, err)
			}
			all[w] = func() (time.Duration, error) { return k.actAndRest(do) }
		}
		return all, nil
	}
}

func answerInNewThread(t *team) (attempts, error) {
	all := attempts{}
	for _, w := range ways {
		all[w] = func() (time.Duration, error) {
			k, err := t.newTalk(w)
			if err != nil {
				return 0, err
			}
			time.Sleep(betweenActs)
			return k.actAndRest(answerWhole)
		}
	}
	return all, nil
}

const logLine = "12:04:31 WARN reader: short read at line-%d, 4096 bytes left in the frame\n"

func answerWhole(k *talk) (time.Duration, error) {
	message, lastWords := k.cue("talk", k.answerSections)
	message += "\n" + strings.Join(numbered(logLine, k.promptLines), "")
	want := append(numbered("part-%d", k.answerSections), fmt.Sprintf("heard-%d.", k.promptLines))
	return showing(k.exchange(message, lastWords), want...)()
}

func callTools(k *talk) (time.Duration, error) { return showing(k.exchange(k.cue("call", k.calls)))() }

func (t *team) logFile() (*attachment, error) {
	size := t.fileKiB << 10
	text := strings.Join(numbered(logLine, size/(len(logLine)-1)+1), "")[:size]
	file := &attachment{path: filepath.Join(t.server.Dir, "build.log"), content: []byte(text)}
	return file, os.WriteFile(file.path, file.content, 0o600)
}

func returnFile(k *talk) (time.Duration, error) {
	file, err := k.logFile()
	if err != nil {
		return 0, err
	}
	message, lastWords := k.cue("return", 1)
	return showing(func() (string, error) {
		if err := k.controls.send(message, file); err != nil {
			return "", err
		}
		if _, err := k.await(lastWords); err != nil {
			return "", err
		}
		return k.controls.download()
	}, string(file.content)+"returned\n")()
}

// interject begins a turn, and gives a field of an API's answer once that has it and the person has had time to read.
func (k *talk) interject(message, path, field string) (string, error) {
	if err := k.controls.send(message, nil); err != nil {
		return "", err
	}
	defer time.Sleep(betweenActs)
	return k.poll(path, field)
}

// decide times a decision until the answer that waited for it. The stand-in fails if it gets another.
func decide(scene, label string) act {
	return func(k *talk) (time.Duration, error) {
		message, lastWords := k.cue(scene, 1)
		ask, err := k.interject(message, "/v1/approvals", "approvals.0.id")
		if err != nil {
			return 0, err
		}
		return showing(func() (string, error) {
			if err := k.controls.decide(ask, label); err != nil {
				return "", err
			}
			return k.await(lastWords)
		})()
	}
}

func stopTurn(k *talk) (time.Duration, error) {
	message, _ := k.cue("hang", 1)
	hanging := fmt.Sprintf(`turns.#(text=="Hanging in turn-%d.")`, k.turns)
	if _, err := k.interject(message, k.apiPath("/transcript"), hanging); err != nil {
		return 0, err
	}
	return showing(func() (string, error) {
		if err := k.controls.stop(); err != nil {
			return "", err
		}
		return k.await("Stopped.")
	})()
}

// editSummary is what an answer says of one edit.
func (t *team) editSummary() string { return diff.Stat{Files: t.edits, Added: t.edits}.String() }

// editFiles ends at the summary under the answer. The CLI and the API have none, and fetch the turn's patch.
func editFiles(k *talk) (time.Duration, error) {
	message, lastWords := k.cue("edit", k.edits)
	if k.way == bySlack || k.way == byConsole {
		return showing(k.exchange(message, k.editSummary()), lastWords)()
	}
	patch := k.get(k.apiPath("/diff?turn=last"))
	if k.way == byCLI {
		patch = k.cli("diff", k.id, "--turn", "last")
	}
	return showing(func() (string, error) {
		if _, err := k.exchange(message, lastWords)(); err != nil {
			return "", err
		}
		return patch()
	}, fmt.Sprintf("+// turn-%d\n", k.turns))()
}

func undoEdit(k *talk) (time.Duration, error) {
	if err := k.play("edit", k.edits); err != nil {
		return 0, err
	}
	took, err := showing(k.exchange("!undo", "Undone: "))()
	if err != nil {
		return 0, err
	}
	patch, err := k.get(k.apiPath("/diff"))()
	if patch != "" {
		return 0, fmt.Errorf("the edit is not undone: %.500s", patch)
	}
	return took, err
}

// forkRoom forks a conversation that has called tools and edited files, and loads the fork's page.
func forkRoom(t *team) (attempts, error) {
	k, err := t.begin(byConsole, "call", t.calls)
	if err != nil {
		return nil, err
	}
	message, lastWords := k.cue("edit", t.edits)
	if _, err := k.exchange(message, t.editSummary())(); err != nil {
		return nil, err
	}
	post, err := k.controls.(*roomThread).lastBefore(t.editSummary(), postLink)
	if err != nil {
		return nil, err
	}
	return attempts{byConsole: showing(func() (string, error) {
		made, err := t.browser.Post(post[0] + "/fork")
		if err != nil {
			return "", err
		}
		return t.browser.Get(made.Get("go").Str)
	}, lastWords)}, k.rest()
}
