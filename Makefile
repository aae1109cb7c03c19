GOLANGCI_LINT := bin/golangci-lint@v2.16.0/golangci-lint
ACTIONLINT    := bin/actionlint@v1.7.12/actionlint

ROUNDS ?= 20
FUZZTIME ?= 30s
FAULTS ?= 10
DURATION ?= 10m
SEED ?= $(MQCHAOS_SEED)
ONLY ?= .*
RUNS ?= 100
export DURATION SEED
# The first run on a machine builds images inside the tests.
GO_TEST := go test -count=1 -timeout=30m

VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
COMMANDS  := ./harness/cmd/mqchaos ./brokerimg/cmd/mqbroker
AGENTS    := harness/cmd/mqchaos/agents
GO_STATIC := CGO_ENABLED=0 go build -trimpath
RELEASE    = -tags=agents -ldflags='-s -w -X github.com/mqchaos/mqchaos/internal/version.stamp=$(VERSION)'

.PHONY: help install dist agents chaos-failover chaos-mixed soak fuzz bench test lint unit scenarios scenarios-activemq catalogue verdicts false-alarms image clean
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-20s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

install: agents ## Install mqchaos and mqbroker with go install
	go install $(RELEASE) $(COMMANDS)

dist: agents ## Pack both commands and the docs for each of PLATFORMS, in dist/
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=mqchaos-$(VERSION)-$$platform; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(GO_STATIC) $(RELEASE) -o dist/$$name/ $(COMMANDS); \
		git -c tar.umask=022 archive -o dist/$$name.tar.gz --prefix=$$name/ \
			--add-file=dist/$$name/mqchaos --add-file=dist/$$name/mqbroker HEAD README.md docs; \
		rm -r dist/$$name; \
	done
	cd dist && sha256sum *.tar.gz > SHA256SUMS

# Every build carries both agents, since the engine's architecture need not be the host's.
agents:
	set -e; for arch in amd64 arm64; do \
		GOOS=linux GOARCH=$$arch $(GO_STATIC) -buildvcs=false -ldflags='-s -w' -o $(AGENTS)/linux-$$arch ./harness/internal/agent/cmd/agent; \
	done

chaos-failover: ## Kill and restart the active broker 20 times under load, and judge the run
	@$(GO_TEST) -v ./scenarios -run '^TestChaosFailover$$' -rounds=$(ROUNDS)

chaos-mixed: ## Strike each topology with a seeded mix of every kind of fault
	@MQCHAOS_SEED="$$SEED" $(GO_TEST) -v ./scenarios -run '^TestEveryFault$$/^($(ONLY))$$' -faults=$(FAULTS)

# Every topology runs at once, so that DURATION is about what the run takes. Each wait has a limit of its own.
soak: ## The same for DURATION, and see that the broker levels off; takes SEED and ONLY
	@MQCHAOS_SEED="$$SEED" $(GO_TEST) -timeout=0 -parallel=16 -v ./scenarios -run '^TestSoak$$/^($(ONLY))$$' -soak="$$DURATION"

# Go fuzzes one target at a time. A failing input is saved under the package's testdata, where it becomes a test.
fuzz: ## Fuzz each parser for FUZZTIME; takes ONLY, a pattern for "DIRECTORY FuzzName"
	@grep -rEo --include='*_test.go' '^func Fuzz\w+' brokerimg harness internal | sed -E 's|/[^/]+:func | |' | sort | grep -E '$(ONLY)' | \
	while read -r package target; do \
		echo "$$package $$target"; \
		go test ./$$package -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x || exit; \
	done

bench: ## Measure mqbroker beside ActiveMQ and RabbitMQ; ONLY picks measures by name
	@go run ./bench -run '$(ONLY)'

test: lint unit scenarios scenarios-activemq catalogue verdicts chaos-failover chaos-mixed ## Everything that CI runs

lint: $(GOLANGCI_LINT) $(ACTIONLINT) ## Run go vet, golangci-lint and actionlint
	go vet ./...
	$(GOLANGCI_LINT) run --allow-parallel-runners ./...
	$(ACTIONLINT) .github/workflows/*.yml

unit: ## Run every package's own tests, with the race detector
	$(GO_TEST) -race $$(go list ./... | grep -v /scenarios)

scenarios: ## Run the scenarios on mqbroker
	MQCHAOS_BROKER=mqbroker $(GO_TEST) -race ./scenarios/...

scenarios-activemq: ## Run the scenarios on real ActiveMQ
	MQCHAOS_BROKER=activemq $(GO_TEST) ./scenarios/...

catalogue: ## Catch real faults in ActiveMQ, RabbitMQ and Redis, and pass their corrected twins
	$(GO_TEST) -v ./scenarios -run '^TestCatalogue$$/$(PROOF)' -catalogue

verdicts: ## Check the verdict on broken stacks, and on their near misses; takes ONLY
	$(GO_TEST) -v ./scenarios -run '^TestVerdicts$$/$(ONLY)' -verdicts

# With no package argument, go test prints each line as it comes.
false-alarms: ## Make RUNS seeded runs over correct stacks, from SEED on; each must pass
	@cd scenarios && $(GO_TEST) -timeout=0 -parallel=4 -run '^TestFalseAlarms$$' -false-alarm-runs=$(RUNS) -first-seed="$${SEED:-0}"

image: ## Build the images mqchaos/mqbroker:latest and :debian
	@go run ./brokerimg/cmd/image

clean: ## Remove the tools, the archives, the evidence and the project's images
	rm -rf bin artifacts dist $(AGENTS)
	for image in $$(docker images 'mqchaos/*' --format '{{.Repository}}:{{.Tag}}'); do docker rmi "$$image"; done

bin/golangci-lint@%/golangci-lint:
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*

bin/actionlint@%/actionlint:
	GOBIN="$(CURDIR)/$(@D)" go install github.com/rhysd/actionlint/cmd/actionlint@$*
