// Flaky-retry shows the built-in agent fixing a flaky test. The model is a script
// served on loopback, so it needs no key; all else is real. It takes the flags of
// `lapwing run`, such as --model openai/scripted for another wire format.
package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"

	"github.com/lapwing/lapwing/internal/cli"
	"github.com/lapwing/lapwing/internal/mockmodel"
)

//go:embed project
var project embed.FS

func main() {
	dir, err := os.MkdirTemp("", "lapwing-flaky-retry-")
	if err == nil {
		err = writeProject(dir)
	}
	if err == nil {
		err = os.Chdir(dir)
	}
	server := mockmodel.Strict{Key: key}.Serve(answer)
	for name, value := range environment(server) {
		err = errors.Join(err, os.Setenv(name, value))
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprint(os.Stderr, "This example uses a scripted model, not a real one.\n\n")
	os.Exit(cli.Main(append([]string{"run", "task.md", "--model", "anthropic/scripted"}, os.Args[1:]...)))
}

func writeProject(dir string) error {
	files, err := fs.Sub(project, "project")
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

const key = "sk-made-up-for-the-example"

// environment points every provider at the scripted model.
func environment(server *mockmodel.Server) map[string]string {
	return map[string]string{
		"ANTHROPIC_BASE_URL": server.URL, "ANTHROPIC_API_KEY": key, "ANTHROPIC_AUTH_TOKEN": "",
		"OPENAI_BASE_URL": server.URL + "/v1", "OPENAI_API_KEY": key,
	}
}
