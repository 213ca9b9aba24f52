version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - modernize
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point inward. A name is a prefix unless it ends in $, and `lax` leaves
    # other people's packages alone. Tests may import what they need.
    depguard:
      rules:
        chat:
          list-mode: lax
          files: ["**/internal/domain/chat/**", "!$test"]
          deny: [{pkg: parley/, desc: chat imports nothing of ours}]

        event-and-route:
          list-mode: lax
          files: ["**/internal/{event,route}/**", "!$test"]
          allow: [parley/internal/domain/chat$]
          deny: [{pkg: parley/, desc: event and route import only chat}]

        store:
          list-mode: lax
          files: ["**/internal/store/**", "!**/*test/*.go", "!$test"]
          allow: [parley/internal/lib/bell$, parley/internal/domain/chat$, parley/internal/domain/event$, parley/internal/lib/panics$, parley/internal/domain/route$]
          deny: [{pkg: parley/, desc: "store imports only bell, chat, event, panics and route"}]

        surfaces:
          list-mode: lax
          files: ["**/internal/surface/**", "!**/*test/*.go", "!$test"]
          allow: [parley/internal/domain/chat$, parley/internal/domain/markdown$, parley/internal/lib/panics$, parley/internal/surface]
          deny: [{pkg: parley/, desc: "a surface imports only chat, markdown, panics, the contract and its own folder"}]

        runtimes:
          list-mode: lax
          files: ["**/internal/runtime/**", "!**/*test/*.go", "!$test"]
          allow: [parley/internal/domain/chat$, parley/internal/domain/event$, parley/internal/lib/panics$, parley/internal/runtime, parley/internal/workspace/sandbox]
          deny: [{pkg: parley/, desc: "a runtime imports only chat, event, panics, sandbox and runtime"}]

        sandbox-and-gateway:
          list-mode: lax
          files: ["**/internal/{sandbox,gateway}/**", "!**/*test/*.go", "!$test"]
          allow: [parley/internal/domain/chat$, parley/internal/domain/event$, parley/internal/gateway, parley/internal/lib/panics$, parley/internal/workspace/sandbox, parley/internal/lib/secret$]
          deny: [{pkg: parley/, desc: sandbox and gateway share the plain types and masking and know nothing else of the core}]

        beside-turn:
          list-mode: lax
          files: ["**/internal/{command,ask,trigger,account}/**", "!$test"]
          deny: [{pkg: parley/internal/pipeline/turn, desc: write a row or an event for the conversation's loop instead}]

        surface-adapters:
          list-mode: lax
          files:
            - &wiring "!**/{cmd/parley,internal/app/server,internal/app/cli,internal/app/config}/**"
            - &harnesses "!**/internal/{e2e,demo,bench,scripted}/**"
            - &support "!**/*test/*.go"
            - "!$test"
          deny: [{pkg: parley/internal/surface/, desc: &adapter only the wiring names an adapter}]

        claude:
          list-mode: lax
          files: ["!**/internal/runtime/claude/**", *wiring, *harnesses, *support, "!$test"]
          deny: [{pkg: parley/internal/runtime/claude, desc: *adapter}]

        codex:
          list-mode: lax
          files: ["!**/internal/runtime/codex/**", *wiring, *harnesses, *support, "!$test"]
          deny: [{pkg: parley/internal/runtime/codex, desc: *adapter}]

        acp:
          list-mode: lax
          files: ["!**/internal/runtime/acp/**", *wiring, *harnesses, *support, "!$test"]
          deny: [{pkg: parley/internal/runtime/acp, desc: *adapter}]
        bwrap:
          list-mode: lax
          files: ["!**/internal/workspace/sandbox/bwrap/**", *wiring, *harnesses, *support, "!$test"]
          deny: [{pkg: parley/internal/workspace/sandbox/bwrap, desc: *adapter}]

        # depguard has no patterns for package names, so `make lint` also checks
        # that no package of ours whose name ends in "test" is linked into parley.
        product:
          list-mode: lax
          files: [*harnesses, *support, "!$test"]
          deny:
            - {pkg: text/template, desc: &linker "it keeps the linker from dropping unused methods, which costs about 2 MiB of idle memory"}
            - {pkg: html/template, desc: *linker}
            - {pkg: testing$, desc: &tests-only this is for tests only}
            - {pkg: parley/test/bench, desc: *tests-only}
            - {pkg: parley/test/demo, desc: *tests-only}
            - {pkg: parley/test/e2e, desc: *tests-only}
            - {pkg: parley/test/scripted, desc: *tests-only}
            - {pkg: parley/test/webtest, desc: *tests-only}
            - {pkg: parley/test/markdowntest, desc: *tests-only}
            - {pkg: parley/test/runtimetest, desc: *tests-only}
            - {pkg: parley/test/sandboxtest, desc: *tests-only}
            - {pkg: parley/test/pgtest, desc: *tests-only}
            - {pkg: parley/test/servertest, desc: *tests-only}
            - {pkg: parley/test/slacktest, desc: *tests-only}
            - {pkg: parley/test/surfacetest, desc: *tests-only}

  exclusions:
    # Unchecked Close, Flush, Remove and printing.
    presets: [std-error-handling]
    rules:
      - {linters: [errcheck], text: 'Rollback` is not checked'}
      # A test's helper often has one caller's value for a parameter, and reads better for it.
      - {linters: [unparam], path: _test\.go$}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [parley]
