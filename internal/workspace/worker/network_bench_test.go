package worker_test

import (
	"crypto/rand"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/gateway/egress"
)

// BenchmarkNpmCi installs 300 packages of 130 KB with an empty cache. The ways take turns, so that they share
// whatever else the machine does.
func BenchmarkNpmCi(b *testing.B) {
	site := &registry{files: map[string]string{}}
	var names []string
	for i := range 300 {
		var source strings.Builder
		for range 5000 {
			source.WriteString(rand.Text())
		}
		names = append(names, fmt.Sprint("package", i))
		maps.Copy(site.files, npmPackage("registry.npmjs.org", names[i], source.String()))
	}
	credential := privateRegistry
	credential.Host = "registry.npmjs.org"
	installs := map[string]func(){}
	for way, a := range map[string]agent.Agent{
		"tunnel":     {Network: []string{"registry.npmjs.org"}},
		"read-only":  {Network: []string{egress.Registries}},
		"credential": {Credentials: []egress.Credential{credential}},
	} {
		w, _ := openOnWeb(b, bubblewrap(b), site, a)
		shell(b, w, "echo {} >package.json; npm install --package-lock-only "+strings.Join(names, " "))
		installs[way] = func() { shell(b, w, "rm -rf ~/.npm node_modules; npm ci --no-update-notifier") }
	}
	took := map[string]time.Duration{}
	for b.Loop() {
		for way, install := range installs {
			began := time.Now()
			install()
			took[way] += time.Since(began)
		}
	}
	for way, total := range took {
		b.ReportMetric(total.Seconds()/float64(b.N), way+"-s")
	}
}

// BenchmarkEquip is what the trusted files add to the opening of a box.
func BenchmarkEquip(b *testing.B) {
	options := egress.Options{Network: []string{egress.Registries}}
	w, _ := openOnWeb(b, bubblewrap(b), &registry{}, agent.Agent{})
	for b.Loop() {
		if err := options.Equip(b.Context(), w.Box); err != nil {
			b.Fatal(err)
		}
	}
}
