package recipe

import (
	"path"
	"slices"
	"strings"
)

// OwnFile is where a repository keeps its recipe.
const OwnFile = ".parley.yaml"

// setupInputs are patterns for the end of a path, with a line or two for each ecosystem.
var setupInputs = strings.Fields(OwnFile + `
	.gitmodules devcontainer.json .devcontainer.json
	*.lock *.lockb *.lockfile *.locked *-lock.json *-lock.yaml *-lock.yml *.lock.json *.lock.hcl
	.tool-versions mise.toml .mise.toml mise.*.toml .mise.*.toml mise/config.toml .mise/config.toml .prototools
	.*-version .sdkmanrc flake.nix shell.nix default.nix devbox.json Brewfile .pre-commit-config.yaml
	package.json package.yaml npm-shrinkwrap.json pnpm-workspace.yaml .pnpmfile.cjs .npmrc .yarnrc .yarnrc.yml
	.nvmrc bunfig.toml deno.json deno.jsonc lerna.json rush.json bower.json patches/*.patch
	go.mod go.sum go.work go.work.sum
	Cargo.toml rust-toolchain rust-toolchain.toml .cargo/config .cargo/config.toml
	pyproject.toml setup.py setup.cfg Pipfile *requirements*.txt *requirements*.in requirements/*.txt requirements/*.in
	constraints*.txt pylock.toml pylock.*.toml uv.toml poetry.toml pixi.toml environment.yml environment.yaml runtime.txt
	Gemfile gems.rb *.gemspec .bundle/config
	composer.json
	pom.xml *.gradle *.gradle.kts gradle.properties gradle-wrapper.properties maven-wrapper.properties *.versions.toml
	ivy.xml *.sbt project/build.properties project/Dependencies.scala build.mill build.sc deps.edn project.clj
	*.csproj *.fsproj *.vbproj *.sln *.slnx Directory.*.props global.json packages.config dotnet-tools.json
	nuget.config NuGet.config NuGet.Config paket.dependencies
	mix.exs rebar.config gleam.toml manifest.toml elm.json
	Package.swift Package.resolved Podfile Cartfile Cartfile.resolved pubspec.yaml .fvmrc
	*.cabal cabal.project cabal.project.freeze stack.yaml *.opam dune-project
	conanfile.txt conanfile.py vcpkg.json vcpkg-configuration.json CMakeLists.txt meson.build subprojects/*.wrap
	MODULE.bazel WORKSPACE WORKSPACE.bazel .bazelversion build.zig.zon
	Project.toml Manifest.toml DESCRIPTION cpanfile cpanfile.snapshot *.rockspec *.nimble shard.yml Chart.yaml`)

// IsSetupInput reports whether setup may give another result once a file has changed. file is a path in a repository.
func IsSetupInput(file string) bool {
	return slices.ContainsFunc(setupInputs, func(pattern string) bool { return endsWith(file, pattern) })
}

// endsWith matches a pattern against as many of a path's last elements as the pattern has.
func endsWith(file, pattern string) bool {
	start := len(file)
	for range strings.Count(pattern, "/") + 1 {
		start = strings.LastIndexByte(file[:max(start, 0)], '/')
	}
	matched, _ := path.Match(pattern, file[start+1:]) // the patterns are well formed
	return matched
}

// instructions names the files and folders that Claude Code, Codex, opencode and other agent programs read.
var instructions = strings.Fields(`
	CLAUDE.md CLAUDE.local.md .claude .mcp.json AGENTS.md AGENTS.override.md .agents .codex
	opencode.json opencode.jsonc .opencode GEMINI.md .gemini QWEN.md .qwen .goosehints
	.cursorrules .cursor copilot-instructions.md`)

// IsInstructions reports whether an agent program may read a file when it starts. file is a path in a repository.
func IsInstructions(file string) bool {
	isKnown := func(element string) bool { return slices.Contains(instructions, element) }
	return slices.ContainsFunc(strings.Split(file, "/"), isKnown)
}
