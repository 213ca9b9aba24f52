package scripted

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

var (
	order    = regexp.MustCompile(`(?s)\{\{(\w+) ?(.*?)\}\}`)
	recalled = regexp.MustCompile(`(?s)<parley-cut-off .*?</parley-cut-off>|` +
		`<parley-transcript>.*?</parley-transcript>|<parley-context>.*?</parley-context>`)
	// spent ends what a runtime kept of a turn that was interrupted before any answer.
	spent    = regexp.MustCompile(`(?s)^.*(\[Request interrupted by user|</turn_aborted>|</parley-cut-off>)`)
	preamble = regexp.MustCompile(`(?s)^Script completed\n.*?Output:\n+`)
)

// Obey is a script that follows the orders in the newest prompt, and repeats the output of any command:
//
//	{{say TEXT}}     says it
//	{{run COMMAND}}  calls the shell
//	{{attach PATH}}  calls the attach tool
//	{{tool NAME JSON }}  calls another of Parley's
//	{{write PATH}}   calls the runtime's tool that writes a file
//	{{question TEXT}} calls the runtime's tool that asks, with the choices Red and Blue
//	{{allow}}        reports an allowance
//	{{recall WORD}}  says whether the word came up earlier in the conversation
//	{{fill BYTES}}   says that much filler
//	{{pause}}        waits for Server.Resume
//	{{hang}}         waits until the caller gives up
//	{{cut}}          drops the connection, the first time
//	{{fail STATUS}}  answers with that HTTP error
//	{{refuse PROBLEM}} answers with the provider's own error for a Problem, each time
//	{{refuse PROBLEM N}} does so the first N times
//	{{retryafter SECONDS}} says how long to wait, before a refuse
//	{{think TEXT}}   reasons
//	{{remark TEXT}}  says something of its progress
//	{{decline}}      ends the answer as a refusal
//	{{runout}}       ends the answer at the limit of its length
//	{{search QUERY}} calls the runtime's tool that searches the web, which finds FoundPage
//	{{background COMMAND}} starts a command and goes on
//	{{builtin NAME ARGUMENTS }} calls one of the runtime's own tools
//	{{subagent TASK}} waits for a subagent, whose task has its orders in [[ ]]
//
// Several orders that call tools make parallel calls.
func Obey(c *Call) {
	if c.onlySearches() {
		c.SearchAtProvider(c.New(User))
		c.Say("Found.")
		return
	}
	// Claude Code puts a steer in with a tool's result, or in a system message.
	news := c.New(User, Tool, System)
	// Orders count only after the last thing that is recalled or was cut off.
	news = recalled.ReplaceAllString(news, "</parley-cut-off>")
	news = spent.ReplaceAllString(news, "")
	orders := order.FindAllStringSubmatch(news, -1)
	if len(orders) == 0 {
		if output := c.New(Tool); output != "" {
			c.Say("Output: " + Output(output))
		} else {
			c.Say("No orders.")
		}
	}
	for _, o := range orders {
		if !c.out.failed {
			c.obey(o[1], o[2])
		}
	}
}

func (c *Call) obey(verb, arg string) {
	switch verb {
	case "say":
		c.Say(arg)
	case "run":
		c.Shell(arg)
	case "attach":
		c.Tool("attach", `{"path":`+quote(arg)+`}`)
	case "tool":
		name, arguments, _ := strings.Cut(arg, " ")
		c.Tool(name, cmp.Or(arguments, "{}"))
	case "write":
		c.speaker.write(arg)
	case "question":
		c.speaker.question(arg)
	case "allow":
		c.Allow()
	case "recall":
		past := strings.ReplaceAll(c.From(User)+c.From(Assistant)+c.From(Tool), "{{recall "+arg+"}}", "")
		if strings.Contains(past, arg) {
			c.Say("I remember.")
		} else {
			c.Say("That is new to me.")
		}
	case "fill":
		size, _ := strconv.Atoi(arg)
		c.Say(strings.Repeat("some text ", size/10))
	case "pause":
		c.Wait(c.resume)
	case "hang":
		c.Wait(nil)
	case "cut":
		if c.Attempt == 1 {
			c.Cut()
		}
	case "fail":
		status, _ := strconv.Atoi(arg)
		c.Fail(status)
	case "refuse":
		problem, times, limited := strings.Cut(arg, " ")
		limit, _ := strconv.Atoi(times)
		if !limited || c.Attempt <= limit {
			c.Refuse(Problem(problem))
		}
	case "retryafter":
		c.RetryAfter(arg)
	case "think":
		c.Think(arg)
	case "remark":
		c.Remark(arg)
	case "decline":
		c.Decline("cyber")
	case "runout":
		c.RunOut()
	case "search":
		c.Search(arg)
	case "background":
		c.Background(arg)
	case "builtin":
		name, arguments, _ := strings.Cut(arg, " ")
		c.BuiltIn(name, cmp.Or(strings.TrimSpace(arguments), "{}"))
	case "subagent":
		c.Delegate(strings.NewReplacer("[[", "{{", "]]", "}}").Replace(arg))
	}
}

// Output is a tool's result without what the runtime put around it.
func Output(result string) string { return strings.TrimSpace(preamble.ReplaceAllString(result, "")) }
