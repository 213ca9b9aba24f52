GOLANGCI_LINT := .tools/golangci-lint-v2.15.0
TEMPL := .tools/templ-v0.3.1118
SEAWEEDFS := .tools/seaweedfs-4.18
GITEA := .tools/gitea-1.25.5
OLD_BUBBLEWRAP := .tools/bubblewrap-0.8
EXAMPLES := .tools/webhooks-examples-7.6.1
OPENAPI := .tools/openapi-23.0.2
GRAPHQL := .tools/graphql-schema-16.0.0
EMULATE := .tools/emulate-0.12.2
PLAYGROUND := .tools/m365agentsplayground-0.2.28
APP_MANIFEST := .tools/app-manifest-1.1.2
EVERYTHING := .tools/server-everything-2026.8.31
VITE := .tools/vite-8.4.6
SQLC := .tools/sqlc-v1.31.1
KUBERNETES := .tools/kubernetes-1.34.3
CONTAINERD := .tools/containerd-1.6
ENFORCER := .tools/kube-router-2.1.0
# The binary is static, and the tests and the tools then share its compiled packages.
export CGO_ENABLED := 0
# npm's own setting, so that a mirror is used where one is set up.
REGISTRY ?= $(shell npm config get registry 2>/dev/null || echo https://registry.npmjs.org)

# The newest tag, or else the commit's date and name.
VERSION ?= $(shell git describe --tags --match 'v*' 2>/dev/null | cut -c2- | grep . || git log -1 --date=format:%Y%m%d --format=0.0.%cd+%h)
ARCH ?= amd64 arm64

# The packages whose tests run goroutines side by side. The scenarios run a whole node, and so cover the rest of the core.
CONCURRENT := ./test/scenario $(addprefix ./internal/,store/... gateway/... surface/... runtime/claude runtime/codex app/api \
	runtime/stdio pipeline/turn/... people/login workspace/disk workspace/snapshot/... workspace/worker)
NOT_CONCURRENT = $(filter-out $(shell go list $(CONCURRENT)),$(shell go list ./...))

.PHONY: help build runtimes run test-tools test race kubernetes-tools test-kubernetes slow chaos demo bench fuzz clients dist lint generate verify

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-15s %s\n", $$1, $$2}' Makefile

build: ## Build bin/parley
	go build -o bin/parley ./cmd/parley

runtimes: build ## Install bubblewrap, and the pinned Claude Code and Codex beside the binary
	@scripts/need bubblewrap
	@bin/parley runtimes install --dir bin/runtimes --registry $(REGISTRY)

run: runtimes ## Run the server
	bin/parley serve

test-tools: runtimes $(SEAWEEDFS) $(GITEA) $(EXAMPLES) $(OPENAPI) $(GRAPHQL) $(APP_MANIFEST)
	@bin/parley runtimes install opencode --dir bin/runtimes --registry $(REGISTRY)
	@scripts/need postgresql gcc git git-lfs curl openssl perl tmux chromium maven nodejs npm cmark-gfm
	@$(MAKE) -s $(OLD_BUBBLEWRAP) $(EVERYTHING) $(EMULATE) $(PLAYGROUND) $(VITE)

test: test-tools ## Run every test; BEFORE_RACE=1 leaves to `make race` those that it runs
	go test -vet=off -p 3 -parallel 4 -timeout 20m $(if $(BEFORE_RACE),$(NOT_CONCURRENT),./...)

# SQLite is translated C. Its memory is outside Go's heap, where the detector reports nothing, and all its pointers are
# of the unsafe kind that -race also checks. Watching it would only make the tests several times slower.
UNWATCHED := -gcflags='modernc.org/...=-d=checkptr=0' $(foreach p,sqlite/lib libc/...,-gcflags='modernc.org/$p=-race=false')

race: test-tools ## Run the packages that have concurrency under the race detector; ONLY=PACKAGES picks others
	CGO_ENABLED=1 go test -vet=off -race $(UNWATCHED) -p 2 -parallel 4 -timeout 40m $(or $(ONLY),$(CONCURRENT))

kubernetes-tools: $(KUBERNETES) $(CONTAINERD) $(ENFORCER)

test-kubernetes: ## Start a Kubernetes node, build the image and install the chart; RUN=PATTERN picks tests
	@if reason=$$(test/kubetest/lacks); then echo "Skipping the tests on Kubernetes: $$reason." >&2; exit; fi; \
	scripts/need bubblewrap postgresql git curl perl procps iproute2 && $(MAKE) -s -j 4 runtimes kubernetes-tools && \
	PARLEY_KUBERNETES=1 NPM_REGISTRY=$(REGISTRY) go test $(if $(MEASURE),-v) -vet=off -count 1 -parallel 16 -timeout 20m -run '$(RUN)' ./test/kubernetes

slow: runtimes ## Run the tests that wait for minutes
	PARLEY_SLOW=1 go test -v -run 'Outlasts|DefaultLease' ./test/e2e

chaos: build ## Run three nodes through 10,000 messages and random faults; SEED=N picks others
	@scripts/need bubblewrap postgresql
	go test -v -count 1 -timeout 30m ./test/chaos -artifacts -outputdir bin -chaos.full -chaos.seed $(or $(SEED),1)

demo: runtimes ## Open the console on a repository that both runtimes change and review, with a scripted model
	@scripts/need git perl
	@go build -o bin/demo ./test/demo && bin/demo $(CURDIR)/bin/parley

bench: runtimes ## Measure latency, load, memory, snapshots and new threads; ONLY=PART picks one
	@scripts/need postgresql
	@umask 022; go run ./test/bench $(CURDIR)/bin/parley $(ONLY)

fuzz: ## Run each fuzz target; FOR=TIME says how long
	@grep -r '^func Fuzz' internal test --include '*_test.go' | sed -E 's|/[^/]*:func (\w+).*| \1|' | while read -r dir target; do \
		echo "$$dir $$target"; go test -run '^$$' -fuzz "^$$target$$" -fuzzminimizetime 0 -fuzztime $(or $(FOR),2m) ./$$dir || exit; done

# What is never run compiles in half the time without the optimiser.
UNOPTIMISED := -gcflags='all=-N -l -dwarf=false'

clients: ## Check that the client compiles for macOS and Windows
	GOOS=darwin GOARCH=amd64 go build $(UNOPTIMISED) -o /dev/null ./cmd/parley
	GOOS=windows GOARCH=amd64 go build $(UNOPTIMISED) -o /dev/null ./cmd/parley

dist: ## Build archives, Debian packages and the clients for macOS and Windows into dist/
	@scripts/need zip
	scripts/dist $(VERSION) $(ARCH)

lint: $(GOLANGCI_LINT) ## Run go vet, golangci-lint and the rules of plain code
	go vet ./...
	$(GOLANGCI_LINT)/golangci-lint run
	go build -o bin/lint ./test/lint && go vet -vettool=bin/lint ./...

generate: $(SQLC) $(TEMPL) ## Make the Go code for the SQL queries and the pages, and docs/openapi.json
	$(SQLC)/sqlc generate
	$(TEMPL)/templ generate -path internal/app/console
	go test ./internal/app/api -update

verify: $(SQLC) $(TEMPL) ## Fail if generated code or go.mod is stale
	$(SQLC)/sqlc diff
	$(TEMPL)/templ generate -path internal/app/console -check
	go mod tidy -diff

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/$@ go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(@:.tools/golangci-lint-%=%)

$(SQLC):
	GOBIN=$(CURDIR)/$@ go install github.com/sqlc-dev/sqlc/cmd/sqlc@$(@:.tools/sqlc-%=%)

$(TEMPL):
	GOBIN=$(CURDIR)/$@ go install github.com/a-h/templ/cmd/templ@$(@:.tools/templ-%=%)

$(SEAWEEDFS):
	@if command -v micromamba >/dev/null; then micromamba create -y -q -p $(CURDIR)/$@ -c conda-forge seaweedfs=$(@:.tools/seaweedfs-%=%); \
	else echo 'The S3 tests will skip: they need micromamba, which installs SeaweedFS.' >&2; fi

# Its one dependency that a machine may lack is git, which the tests need anyway.
$(GITEA):
	@if command -v micromamba >/dev/null; then micromamba create -y -q -p $(CURDIR)/$@ -c conda-forge --no-deps gitea=$(@:.tools/gitea-%=%); \
	else echo 'The tests with Gitea will skip: they need micromamba, which installs it.' >&2; fi

# The oldest release that Parley supports. test-tools asks for it last, when apt's lists are fresh.
$(OLD_BUBBLEWRAP):
	@scripts/unpack-deb $@ 'bubblewrap=$(@:.tools/bubblewrap-%=%).*' || \
		echo 'The showcase will end as skipped: it needs bubblewrap 0.8, which apt has on Debian 12.' >&2

$(KUBERNETES):
	@rm -rf $@.part && micromamba create -y -q -p $(CURDIR)/$@.part -c conda-forge --no-deps kubernetes-helm=4.2.0 \
		$(foreach part,server node client,kubernetes-$(part)=$(@:.tools/kubernetes-%=%)) && mv $@.part $@

# With it come podman and the node's other programs, all from Debian 12.
$(CONTAINERD):
	@scripts/unpack-deb $@ 'containerd=$(@:.tools/containerd-%=%).*' 'runc=1.1.*' 'containernetworking-plugins=1.1.*' \
		'etcd-server=3.4.*' 'iptables=1.8.*' 'ipset=7.*' 'podman=4.3.*' 'catatonit=0.1.*'

# Nobody packages a network-policy enforcer. Unoptimised, Kubernetes' libraries compile in much less time.
$(ENFORCER):
	@GOBIN=$(CURDIR)/$@ go install -C test/kubetest/enforcer -ldflags '-s -w' \
		$(foreach p,k8s.io sigs.k8s.io github.com google.golang.org,-gcflags='$p/...=-N -l -dwarf=false')

# The reference MCP server. test-tools asks for it once npm is there. The date pins what it depends on.
$(EVERYTHING):
	@npm install --silent --no-audit --no-fund --ignore-scripts --prefix $@.part --registry $(REGISTRY) --before 2027-01-02 \
		@modelcontextprotocol/server-everything@$(@:.tools/server-everything-%=%) && mv $@.part $@

# A GitHub that others wrote. Its package's newest release is an unrelated program, so keep to a version that you have read.
$(EMULATE):
	@npm install --silent --no-audit --no-fund --ignore-scripts --prefix $@.part --registry $(REGISTRY) --before 2027-01-02 \
		emulate@$(@:.tools/emulate-%=%) && mv $@.part $@

# Microsoft's stand-in for Teams. It listens on every interface and sends telemetry, so only teamstest may start it.
$(PLAYGROUND):
	@npm install --silent --no-audit --no-fund --ignore-scripts --prefix $@.part --registry $(REGISTRY) --before 2027-01-02 \
		@microsoft/m365agentsplayground@$(@:.tools/m365agentsplayground-%=%) && mv $@.part $@

# A real dev server with live reload, for previews.
$(VITE):
	@npm install --silent --no-audit --no-fund --ignore-scripts --prefix $@.part --registry $(REGISTRY) --before 2027-01-02 \
		vite@$(@:.tools/vite-%=%) && mv $@.part $@

# The schema of a Teams app's manifest, from npm.
$(APP_MANIFEST):
	@scripts/need curl
	@mkdir -p $@.part && curl -fsSL $(REGISTRY:/=)/@microsoft/app-manifest/-/$(@F).tgz | \
		tar -xz -C $@.part --strip-components 4 package/build/json-schemas/teams/v1.23 && mv $@.part $@

# GitHub's example payloads, from npm.
$(EXAMPLES):
	@scripts/need curl
	@mkdir -p $@.part && curl -fsSL $(REGISTRY:/=)/@octokit/webhooks-examples/-/$(@F).tgz | tar -xz -C $@.part --strip-components 1 && mv $@.part $@

# GitHub's description of its API, from npm.
$(OPENAPI):
	@scripts/need curl
	@mkdir -p $@.part && curl -fsSL $(REGISTRY:/=)/@octokit/openapi/-/$(@F).tgz | \
		tar -xz -C $@.part --strip-components 2 package/generated/api.github.com.json && mv $@.part $@

# The schema of GitHub's GraphQL API, from npm.
$(GRAPHQL):
	@scripts/need curl
	@mkdir -p $@.part && curl -fsSL $(REGISTRY:/=)/@octokit/graphql-schema/-/$(@F).tgz | \
		tar -xz -C $@.part --strip-components 1 package/schema.graphql && mv $@.part $@
