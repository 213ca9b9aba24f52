package server

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"time"

	"parley/internal/agent"
	"parley/internal/app/config"
	"parley/internal/lib/secret"
	"parley/internal/runtime"
	"parley/internal/surface"
	"parley/internal/workspace/sandbox"
)

// Finding is the result of one check.
type Finding struct {
	Check string `json:"check"`
	OK    bool   `json:"ok"`
	// Say is what was found, or the cause and the fix.
	Say string `json:"say"`
}

// checkFor bounds the checks of this machine, those of each provider, and those of the agents. MCP servers may take
// longer to start.
const checkFor = time.Minute

// Doctor tries all that a server with this configuration needs. It can run beside a server.
func Doctor(unbounded context.Context, cfg *config.Config) []Finding {
	ctx, cancel := context.WithTimeout(unbounded, checkFor)
	defer cancel()
	d := &doctor{cfg: cfg, masker: secret.NewMasker(cfg.Secrets()...)}

	d.checkData(ctx)
	opened, err := openSandbox(ctx, cfg, quiet)
	d.report("sandbox", opened.summary, err)
	d.checkSnapshots(ctx)

	runtimes := findRuntimes(cfg)
	agents := configuredAgents(cfg, runtimes)
	if len(agents) == 0 {
		d.report("runtimes", "", errNoRuntime)
	}
	if opened.sandbox != nil {
		d.checkRuntimes(ctx, opened.sandbox, runtimes, agents)
	}
	d.checkProviders(unbounded, opened.sandbox, runtimes, agents)
	agentsCtx, cancelAgents := context.WithTimeout(unbounded, checkFor)
	defer cancelAgents()
	d.checkAgents(agentsCtx)
	if opened.sandbox != nil {
		d.checkServers(unbounded, opened.sandbox)
	}
	return d.findings
}

var (
	quiet = slog.New(slog.DiscardHandler)
	// checkEnv is for an app that is opened only to be checked.
	checkEnv = surface.Env{Transport: http.DefaultTransport, Log: quiet}

	errNoRuntime = errors.New("it is not installed; run `parley runtimes install`")
)

// doctor collects the findings.
type doctor struct {
	cfg      *config.Config
	masker   *secret.Masker
	findings []Finding
}

func (d *doctor) report(check, say string, err error) {
	if err != nil {
		say = err.Error()
	}
	d.findings = append(d.findings, Finding{Check: check, OK: err == nil, Say: d.masker.Mask(say)})
}

func (d *doctor) checkData(ctx context.Context) {
	say, err := checkStore(ctx, d.cfg)
	d.report("data", say, err)
	if err != nil {
		return
	}
	say, err = CheckTrees(ctx, d.cfg)
	d.report("trees", say, err)
	d.checkEnvironments(ctx)
	d.checkAllow(ctx)
}

func (d *doctor) checkSnapshots(ctx context.Context) {
	blobs, err := openBlobStore(d.cfg.Snapshots)
	if err != nil {
		d.report("snapshots", "", err)
	} else if blobs != nil {
		d.report("snapshots", "the store takes, gives and deletes an object", checkBlobStore(ctx, blobs))
	}
}

func (d *doctor) checkRuntimes(
	ctx context.Context, boxes sandbox.Sandbox, found map[string]runtime.Runtime, agents []agent.Agent,
) {
	for _, name := range slices.Sorted(maps.Keys(d.cfg.Runtimes)) {
		if slices.ContainsFunc(agents, func(a agent.Agent) bool { return a.Runtime == name }) {
			d.report(name, programPath(d.cfg, name)+" starts", checkRuntime(ctx, boxes, found[name]))
		}
	}
}

func (d *doctor) checkAgents(ctx context.Context) {
	for _, a := range d.cfg.Agents {
		for _, app := range a.Apps {
			say, err := CheckApp(ctx, app)
			d.report(string(app.On)+"/"+string(a.ID), say, err)
		}
		for _, r := range a.Repos {
			d.report("repos/"+string(a.ID), r.URL+" can be read", checkRepo(ctx, a, r))
		}
		for _, pattern := range a.RepoPatterns {
			say, err := checkPattern(ctx, pattern)
			d.report("repos/"+string(a.ID), say, err)
		}
	}
}
