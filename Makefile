# Go and make are all that these need. docs/development.md says what each is for.

# Every build uses the same flags, so that all share Go's cache. No program keeps its debug information, so none is made.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath -buildvcs=false -gcflags=all=-dwarf=false

VERSION ?= v$(shell sed -n 's/^version: //p' Chart.yaml)
CHANNEL ?= alpha
MODULE := github.com/sandbox-rollout/sandbox-rollout
LDFLAGS := -s -w -X $(MODULE)/internal/operator/version.stamped=$(VERSION) -X $(MODULE)/internal/operator/version.registry=$(REGISTRY)
SHIP := go run ./tools/ship -version '$(VERSION)' -registry '$(REGISTRY)'
E2E := go test ./test/e2e -vet=off -count=1 -parallel 8 -timeout 60m
UNIT = $$(go list ./... | grep -v /test/e2e)
TOOL := go run ./test/tool

.PHONY: build demo cluster test test-unit test-race test-all soak bench lint lint-module generate check-generated bundle chart publish release

build:
	go build -ldflags '$(LDFLAGS)' -o bin/ ./images/sandbox-rollout ./cmd/kubectl-sandbox_rollout

demo: build
	@go build -o bin/demo ./test/demo
	@bin/demo

cluster: build
	@go build -o bin/demo ./test/demo
	@bin/demo -stay

test: test-unit build
	$(MAKE) -j2 -O test-half-1 test-half-2
	$(E2E) -deckhouse -run 'TestOnDeckhouse|TestAgentSandboxMayArrive|TestAValuesEdit|TestANull|TestTheBundle|TestThePublished'

test-half-%:
	$(E2E) -half $* -parallel 4

test-unit:
	@echo "compiling and running the unit tests; the first time takes minutes"
	go test -vet=off $(UNIT)

# The race detector needs a C compiler, and a build of its own of every library. It shuffles goroutines, which a transcript would show.
test-race:
	CGO_ENABLED=1 go test -race -vet=off -timeout 30m $$(go list ./... | grep -Ev '/test/(e2e|model)')
	CGO_ENABLED=1 go test -race -vet=off -timeout 30m ./test/model -skip 'TestTranscripts|TestATroubleAtEachMove' -seeds 4
	CGO_ENABLED=1 go build -race -o bin/race/ ./images/sandbox-rollout
	$(E2E) -operator $(CURDIR)/bin/race/sandbox-rollout -run TestAValuesEditLocksRollsWithoutADipAndUnlocks

test-all: test-unit
	$(E2E) -slow
	$(E2E) -slow -deckhouse
	@# That release mixes up pools of one name in different namespaces, so its tests take turns.
	$(E2E) -agent-sandbox agent-sandbox-oldest -parallel 1

ROUNDS ?= 3
FUZZTIME ?= 30s
soak:
	go test ./test/model -run TestModel -count=1 -timeout 600m -seed 0 -seeds $$((1000 * $(ROUNDS)))
	$(E2E) -slow -run 'TestFault|TestStaleness' -count=$(ROUNDS) -v -timeout 600m
	for package in model/expr model/settings plugin/manifest; do \
		targets=$$(go test ./internal/$$package -list '^Fuzz' | grep '^Fuzz') || exit; \
		for target in $$targets; do \
			go test ./internal/$$package -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) || exit; \
		done; \
	done

bench: build
	go test ./internal/decide/rollout -run '^$$' -bench Decide
	go run ./test/bench $(ONLY)

# The linter caches findings with their paths. Those of another checkout would miss the rules that go by path.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/.lint-cache
lint: lint-module
	go vet ./...
	"$$($(TOOL) golangci-lint)" run

# dmt is Deckhouse's linter. It is the one tool that is not pinned here: docs/development.md says why.
lint-module:
	@if command -v dmt >/dev/null; then \
		$(SHIP) -platforms linux/amd64 module && cp .dmtlint.yaml dist/module && dmt lint dist/module; \
	else \
		echo "NOT CHECKED: dmt is not on PATH, so Deckhouse's linter has not seen the module"; \
	fi

generate:
	"$$($(TOOL) controller-gen)" object paths=./api/... crd:crdVersions=v1 output:crd:dir=crds
	go run ./tools/reference

check-generated: generate
	go mod tidy -diff
	git diff --exit-code -- api crds deploy docs openapi values.schema.json

PLATFORMS ?= linux/amd64 linux/arm64
bundle chart publish:
	$(SHIP) -platforms '$(PLATFORMS)' -channel '$(CHANNEL)' $@

RELEASE_PLATFORMS ?= $(PLATFORMS) darwin/amd64 darwin/arm64
release:
	$(SHIP) -platforms '$(RELEASE_PLATFORMS)' -url '$(DOWNLOAD_URL)' $@
