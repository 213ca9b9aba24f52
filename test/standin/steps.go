package main

import (
	"fmt"
	"os/exec"
	"regexp"
)

// step is a line such as `step run: git push` or `step schedule: {"cron": "@daily", "task": "Look."}`.
var step = regexp.MustCompile(`(?m)^step (\w+): (.*)$`)

// takeSteps runs a prompt's commands and calls its tools, in order.
func takeSteps(prompt string) error {
	for _, s := range step.FindAllStringSubmatch(prompt, -1) {
		if s[1] != "run" {
			if err := callTool(s[1], s[2]); err != nil {
				return err
			}
		} else if out, err := exec.Command("bash", "-ec", s[2]).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", s[2], err, out)
		}
	}
	return nil
}
