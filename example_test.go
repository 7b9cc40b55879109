package mcpprep_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/mcpprep/mcpprep"
)

// A program that submits jobs calls WorkerMain first, so that it can be its own worker.
func TestMain(m *testing.M) {
	mcpprep.WorkerMain()
	m.Run()
}

func Example() {
	ctx := context.Background()
	home, _ := os.MkdirTemp("", "mcpprep-example-")
	defer os.RemoveAll(home)
	manager, err := mcpprep.New(mcpprep.Config{Home: home})
	if err != nil {
		log.Panic(err)
	}
	defer manager.Close()

	// A spec such as "npm:@modelcontextprotocol/server-memory" needs no Add.
	if _, err := manager.Add(ctx, "demo", mcpprep.Definition{Command: "node", Args: []string{"testdata/servers/fixture.js"}}); err != nil {
		log.Panic(err)
	}
	job, err := manager.Prepare(ctx, mcpprep.PrepareRequest{Targets: []string{"demo"}}, mcpprep.JobOptions{Key: "first"})
	if err != nil {
		log.Panic(err)
	}
	if job, err = manager.Wait(ctx, job.ID); err != nil {
		log.Panic(err)
	}
	fmt.Println(job.Status, job.Results[0].Outcome)

	answer, err := manager.Call(ctx, "demo", "echo", json.RawMessage(`{"text": "hello"}`), mcpprep.Project{})
	if err != nil {
		log.Panic(err)
	}
	var result struct{ Content []struct{ Text string } }
	if err := json.Unmarshal(answer, &result); err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Content[0].Text)
	// Output:
	// completed published
	// hello
}
