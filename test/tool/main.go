// Command tool prints the path of a pinned program, which it first fetches or builds if need be.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
)

func main() {
	tools, err := cluster.NewTools(os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range os.Args[1:] {
		path, err := tools.Path(context.Background(), name)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(path)
	}
}
