build:
	go build -o bin/ ./images/sandbox-rollout
