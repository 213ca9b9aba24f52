package command

import "strings"

func help() command {
	return command{name: "help", does: "list the commands", run: func(running) (Result, error) {
		var lines []string
		for _, c := range commands() {
			lines = append(lines, strings.TrimSpace("!"+c.name+" "+c.args)+": "+c.does)
		}
		return say("%s", strings.Join(lines, "\n"))
	}}
}
