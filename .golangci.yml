version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - lll
    - misspell
    - modernize
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars

  settings:
    exhaustive:
      check: [switch, mapliteral]
      default-signifies-exhaustive: true

    lll:
      line-length: 120

    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports follow the folders of internal/. A name is a prefix unless it ends in $, and `lax` leaves other people's
    # packages alone. Tests may import what they need.
    depguard:
      rules:
        product:
          list-mode: lax
          files: ["**/internal/**", "**/cmd/**", "!$test"]
          deny:
            - {pkg: parley/test, desc: test rigs stay out of the product}
            - {pkg: testing$, desc: test rigs stay out of the product}

        lib-and-domain:
          list-mode: lax
          files: ["**/internal/{lib,domain}/**", "!$test"]
          allow: [parley/internal/lib, parley/internal/domain]
          deny: [{pkg: parley/, desc: lib and domain import nothing else of ours}]

        store:
          list-mode: lax
          files: ["**/internal/store/**", "!$test"]
          allow: [parley/internal/lib, parley/internal/domain, parley/internal/store]
          deny: [{pkg: parley/, desc: store imports only lib and domain}]

        surface:
          list-mode: lax
          files: ["**/internal/surface/**", "!**/internal/surface/room/**", "!$test"]
          allow: [parley/internal/lib, parley/internal/domain, parley/internal/surface]
          deny: [{pkg: parley/, desc: a surface imports only lib and domain}]

        runtime-and-gateway:
          list-mode: lax
          files: ["**/internal/{runtime,gateway}/**", "**/internal/workspace/sandbox/**", "!$test"]
          allow:
            - parley/internal/lib
            - parley/internal/domain
            - parley/internal/gateway
            - parley/internal/runtime
            - parley/internal/workspace/sandbox
          deny: [{pkg: parley/, desc: "runtimes, sandboxes and the gateway know nothing of conversations"}]

        client:
          list-mode: lax
          files: ["**/internal/app/{resource,client,terminal,cli}/**", "!**/internal/app/cli/host/**", "!$test"]
          allow:
            - parley/internal/lib
            - parley/internal/domain
            - parley/internal/app/resource
            - parley/internal/app/client
            - parley/internal/app/terminal
            - parley/internal/app/cli
          deny: [{pkg: parley/, desc: the client builds for macOS and Windows and so links none of the server}]

        below-the-pipeline:
          list-mode: lax
          files: ["**/internal/{agent,people,workspace}/**", "!$test"]
          deny: [{pkg: parley/internal/pipeline, desc: "the pipeline calls these, and not the other way"}]

        beside-the-conversation:
          list-mode: lax
          files: ["**/internal/pipeline/{inbox,deliver,command,ask,trigger}/**", "!$test"]
          deny:
            - {pkg: parley/internal/pipeline/conversation, desc: &rows write a row for the conversation's loop instead}
            - {pkg: parley/internal/pipeline/turn, desc: *rows}

        contracts-only:
          list-mode: lax
          files: ["**/internal/{pipeline,people,agent}/**", "!$test"]
          deny:
            - {pkg: parley/internal/app, desc: &wiring only app wires the parts together and names an implementation}
            - {pkg: parley/internal/surface/, desc: *wiring}
            - {pkg: parley/internal/runtime/, desc: *wiring}
            - {pkg: parley/internal/workspace/sandbox/, desc: *wiring}
            - {pkg: parley/internal/workspace/local, desc: *wiring}
            - {pkg: parley/internal/workspace/worktree, desc: *wiring}

  exclusions:
    # Unchecked Close, Flush, Remove and printing.
    presets: [std-error-handling]
    rules:
      - {linters: [errcheck], text: 'Rollback` is not checked'}
      # A new phase, obstacle or verb has to be handled everywhere. Other switches pick the cases that concern them.
      - {linters: [exhaustive], path-except: pipeline/(phase|conversation)/}
      - {linters: [exhaustive], text: 'Input[A-Z]'}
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
