// Package demo holds a small Go project with failing tests, a spec for it, and
// a scripted agent that needs two laps.
package demo

import (
	_ "embed"
	"os"

	"golang.org/x/tools/txtar"
)

// Spec is the name of the project's spec.
const Spec = "task.md"

//go:embed project.txtar
var project []byte

// Write puts the project in dir.
func Write(dir string) error {
	files, err := txtar.FS(txtar.Parse(project))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}
