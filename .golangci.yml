version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      # The layers of docs/architecture.md, from the bottom. Only app, server and cmd may import any of them.
      rules:
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          deny: &upward [{pkg: podline/internal, desc: it belongs to a higher layer}]
          allow: [podline/internal/base]
        observation:
          files: ["**/internal/observation/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow: [podline/internal/base, podline/internal/observation]
        analysis:
          files: ["**/internal/analysis/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow: [podline/internal/base, podline/internal/observation, podline/internal/analysis]
        input:
          files: ["**/internal/collector/**", "**/internal/importer/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow: [podline/internal/base, podline/internal/observation, podline/internal/analysis, podline/internal/collector, podline/internal/importer]
        store:
          files: ["**/internal/store/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow: [podline/internal/base, podline/internal/observation, podline/internal/store]
        access:
          files: ["**/internal/access/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow: [podline/internal/base, podline/internal/observation, podline/internal/collector, podline/internal/store/stored, podline/internal/access]
        summary:
          files: ["**/internal/summary/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow: [podline/internal/base, podline/internal/observation, podline/internal/analysis, podline/internal/store/stored, podline/internal/access, podline/internal/summary]
        query:
          files: ["**/internal/query/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow: [podline/internal/base, podline/internal/observation, podline/internal/analysis, podline/internal/store/stored, podline/internal/access, podline/internal/summary, podline/internal/query]
        output:
          files: ["**/internal/render/**", "**/internal/notify/**", "**/web/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow: [podline/internal/base, podline/internal/observation, podline/internal/analysis, podline/internal/store/stored, podline/internal/access, podline/internal/query, podline/internal/render, podline/internal/notify]
        cli:
          files: ["**/internal/cli/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow: [podline/internal/base, podline/internal/observation, podline/internal/analysis, podline/internal/collector, podline/internal/importer, podline/internal/cli]
        pure:
          files: ["**/internal/observation/*.go", "**/internal/analysis/**", "**/internal/render/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: k8s.io/api/, desc: convert Kubernetes objects in observation/kube}
            - {pkg: podline/internal/observation/kube, desc: what derives and draws knows only observations}
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [podline]
