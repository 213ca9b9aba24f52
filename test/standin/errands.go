package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	// orders are words beside a mark that ask for children, or for a look later. Each has its thread's number.
	orders = regexp.MustCompile(`\b(split|later)-(\d+)`)
	// ownWord is what the stand-in gave a child as its task, or left itself as a note.
	ownWord = regexp.MustCompile(`\b(?:task-\d+-\w|wake-\d+)`)
	child   = regexp.MustCompile(`(?s)<parley-child name="part-(\d+)-(\w)" state="(\w+)"[^>]*>\n(.*?)\n</parley-child>`)
)

// errandIn names the work of a turn that no person began, and gives what the model is told beside that.
func errandIn(prompt string) (name string, details []string) {
	if !strings.Contains(prompt, "Your children have ended") {
		// A turn that comes just before the summary has the results too, and those name their tasks.
		return ownWord.FindString(child.ReplaceAllString(prompt, "")), nil
	}
	for _, c := range child.FindAllStringSubmatch(prompt, -1) {
		name = "summary-" + c[1]
		details = append(details, fmt.Sprintf("%s %s %s", c[2], c[3], strings.Join(strings.Fields(c[4]), " ")))
	}
	return name, details
}

// record adds marks to the working tree's ledger, if it has one, and gives what that held before.
func record(marks []string) (before string, _ error) {
	held, err := os.ReadFile("ledger")
	if err != nil {
		return "", nil
	}
	file, err := os.OpenFile("ledger", os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	_, err = fmt.Fprintln(file, strings.Join(marks, " "))
	return strings.Join(strings.Fields(string(held)), " "), err
}

// obey calls Parley's tools for a prompt's orders, and says of each that it was taken, or why not.
func obey(prompt string) (taken []string) {
	for _, o := range orders.FindAllStringSubmatch(prompt, -1) {
		tool, arguments := "look_again", `{"minutes":1,"note":"wake-%s"}`
		if o[1] == "split" {
			tool = "start_children"
			arguments = `{"tasks":[{"name":"part-%[1]s-a","task":"task-%[1]s-a"},{"name":"part-%[1]s-b","task":"task-%[1]s-b"}]}`
		}
		if err := callTool(tool, fmt.Sprintf(arguments, o[2])); err != nil {
			taken = append(taken, fmt.Sprintf("refused: `%v`", err))
			continue
		}
		taken = append(taken, "took-"+o[0])
	}
	return taken
}

func toolsURL() string {
	for _, arg := range os.Args {
		if config, ok := strings.CutPrefix(arg, "--mcp-config="); ok {
			return gjson.Get(config, "mcpServers.parley.url").Str
		}
	}
	return ""
}

func callTool(name, arguments string) error {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`
	req, err := http.NewRequest(http.MethodPost, toolsURL(), strings.NewReader(fmt.Sprintf(call, name, arguments)))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+os.Getenv("PARLEY_TOOLS_TOKEN"))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	stream, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	_, data, _ := bytes.Cut(stream, []byte("data: "))
	if result := gjson.GetBytes(data, "result"); !result.Exists() || result.Get("isError").Bool() {
		return fmt.Errorf("%s gave %s: %s", name, resp.Status, stream)
	}
	return nil
}
