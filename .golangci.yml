version: "2"
run:
  build-tags: [helper]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      rules:
        broker-links-no-docker:
          files: ["**/brokerimg/internal/**", "**/brokerimg/cmd/mqbroker/**"]
          deny:
            - pkg: github.com/moby
            - pkg: github.com/docker
            - pkg: github.com/testcontainers
        broker-knows-no-harness:
          files: ["**/brokerimg/**"]
          deny:
            - pkg: github.com/mqchaos/mqchaos/harness
        harness-knows-no-broker:
          files: ["${config-path}/harness/**", "!$test"]
          deny:
            - pkg: github.com/mqchaos/mqchaos/brokerimg
    forbidigo:
      forbid:
        - pattern: ^(print|println)$
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allow-types-before: "*testing.T,testing.TB" }]
        - name: error-return
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unused-parameter
        - name: var-naming
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
