package e2e

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/gateway/model"
	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/gittest"
	"parley/test/providertest"
	"parley/test/scripted"
)

// What happens at which of a marathon's answered calls.
const (
	firstFull  = 100
	halfway    = 250
	outageAt   = 300
	noCreditAt = 350
	secondFull = 400
	lastCall   = 500
)

const (
	ownersOrder = "Standing order alpha."
	// teamsNote is in the repository of every gittest.Host.
	teamsNote   = "Project note gamma."
	fullContext = `{"input_tokens":990000,"output_tokens":20,"total_tokens":990020}`
)

var (
	codeword     = regexp.MustCompile(`codeword is (\w+)`)
	summed       = regexp.MustCompile(`sum=(\d+)`)
	wantsSummary = regexp.MustCompile(`create a detailed summary|CONTEXT CHECKPOINT COMPACTION`)
)

// marathon is a model that writes the numbers from 1 on to a file, one a call, and then adds them up.
type marathon struct {
	t *testing.T

	mu                               sync.Mutex
	answered, compactions, overloads int
}

func (m *marathon) answer(c *scripted.Call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refuses(c) {
		return
	}
	m.answered++
	if !m.compacts(c) {
		m.work(c)
	}
}

func (m *marathon) refuses(c *scripted.Call) bool {
	switch next, onFirstProvider := m.answered+1, c.Key == scripted.Key; {
	case next == outageAt && m.overloads < 2:
		m.overloads++
		c.Refuse(scripted.Overloaded)
	case next >= noCreditAt && onFirstProvider:
		c.Refuse(scripted.NoCredit)
	default:
		return false
	}
	return true
}

func (m *marathon) compacts(c *scripted.Call) bool {
	switch {
	case strings.Contains(c.Body, `"type":"compaction_trigger"`):
		c.Compact()
	case wantsSummary.MatchString(c.New(scripted.User, scripted.System)):
		c.Say("<summary>The " + codeword.FindString(c.Body) + ". I am writing numbers.</summary>")
	default:
		return false
	}
	m.compactions++
	return true
}

func (m *marathon) work(c *scripted.Call) {
	for _, kept := range []string{ownersOrder, teamsNote, "codeword is"} {
		if !strings.Contains(c.Body, kept) && !m.t.Failed() {
			m.t.Errorf("call %d lacks %q", m.answered, kept)
		}
	}
	if m.answered == firstFull || m.answered == secondFull {
		c.Report(fullContext)
	}
	if m.answered%10 == 5 {
		c.Think("On to the next number.")
	}
	switch m.answered {
	case halfway:
		c.Say("Halfway.")
	case lastCall - 1:
		c.Shell(`awk '{sum += $1} END {print "sum=" sum}' numbers`)
	case lastCall:
		c.Say(fmt.Sprintf("The %s, and the %s.", codeword.FindString(c.Body), summed.FindString(c.New(scripted.Tool))))
	default:
		c.Shell(`touch numbers; n=$(wc -l < numbers); echo $((n + 1)) >> numbers`)
	}
}

func TestLONG9AConversationOf500CallsEndsRightThroughCompactionsSleepAnOutageAndAFallback(t *testing.T) {
	t.Parallel()
	// A call has 100 tokens of input, 40 from the cache and 20 of output. The one that fills the context has
	// 990,000 of input. The first provider answers 349 calls, and the second 151, one of each with a full context.
	// Each call is rounded up to a millionth of a dollar.
	for runtime, with := range map[string]struct {
		model      string
		first      model.Provider
		second     model.Kind
		millionths float64
	}{
		// At $4, $0.20 and $20 a million, these cost 808 and 3,960,400 millionths. Bedrock in Europe adds a tenth.
		claude.Name: {"claude-opus-5-6", model.Anthropic, model.KindBedrock, 348*808 + 3_960_400 + 150*889 + 4_356_440},
		// At $2, $0.10 and $10, a call costs 404. A long context doubles the input, and adds half to the output.
		codex.Name: {"gpt-6.1-sol", model.OpenAI, model.KindAzure, 498*404 + 2*3_960_300},
	} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			m := &marathon{t: t}
			host := gittest.New(t)
			const agent = `warm_for: 0s
    model: %s
    provider: [%s, second]
    instructions: %s
    budget: {session: 50}
    repos: {url: %q, token: %s}`
			r := newRig(t, runtime, setUp{
				agent:   fmt.Sprintf(agent, with.model, with.first, ownersOrder, host.URL, gittest.Token),
				script:  m.answer,
				prepare: func(r *rig) { r.addProvider("second", providertest.New(t, with.second, r.model)) },
			})
			r.slack.Unlimited()

			root := r.ask("The codeword is heron. Write numbers.")
			m.await(r, halfway)
			r.want(root, "Halfway.")
			r.sleep()
			second := r.reply(ana, root, "Go on, and add them up.")
			m.await(r, lastCall)
			shown := r.settled(second)

			// All but five calls wrote a number: two compactions, the sum and two answers. 495 × 496 / 2 is 122,760.
			r.wantText(shown[len(shown)-1], "The codeword is heron, and the sum=122760.", "Switched to the provider second")
			if m.answered != lastCall || m.compactions != 2 || m.overloads != 2 {
				t.Errorf("there were %d calls, %d compactions and %d overloads", m.answered, m.compactions, m.overloads)
			}
			if got := gjson.Get(r.parley("usage", "--json"), "cost").Num * 1e6; math.Round(got) != with.millionths {
				t.Errorf("it cost %.0f millionths of a dollar, want %.0f", got, with.millionths)
			}
		})
	}
}

// await waits for as long as the calls keep coming.
func (m *marathon) await(r *rig, calls int) {
	answered := func() int {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.answered
	}
	for before := answered(); before < calls; before = answered() {
		r.until(fmt.Sprint("a call comes after ", before), func() bool { return answered() > before })
	}
}
