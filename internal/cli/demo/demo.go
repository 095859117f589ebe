// Package demo holds the project that `lapwing demo` works on: a small function, its tests, a spec, and
// a scripted agent. The agent cheats on lap 1, writes a test and hangs on lap 2, and does the work on lap 3.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"os/exec"

	"golang.org/x/tools/txtar"
)

// Spec is the name of the project's spec.
const Spec = "task.md"

// A Project is the demo in one language.
type Project struct {
	archive string
	// NewTest is the file that the agent writes on lap 2, just before it hangs.
	NewTest string
}

// Neither needs a compiler, whose cold cache could take most of a minute to fill.
var (
	//go:embed python.txtar
	python string
	//go:embed shell.txtar
	shell string
)

// Choose returns the project in Python, which more people read at a glance, if this machine can run it.
func Choose(ctx context.Context) Project {
	probe := exec.CommandContext(ctx, "python3", "-c", "import unittest")
	probe.Dir = "/" // Python imports from its folder, and a version manager reads its settings there
	if probe.Run() != nil {
		return Project{shell, "tests/limit.sh"}
	}
	return Project{python, "test_limit.py"}
}

// Write puts the project in a new temporary folder, and returns that.
func (p Project) Write() (dir string, err error) {
	files, err := txtar.FS(txtar.Parse([]byte(p.archive)))
	if err != nil {
		return "", err
	}
	dir, err = os.MkdirTemp("", "lapwing-demo-")
	if err != nil {
		return "", err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}
