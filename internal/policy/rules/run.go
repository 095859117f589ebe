package rules

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/text"
)

const (
	runTimeout = 30 * time.Minute
	maxOutput  = 8 << 20
)

// An outcome is what a rule's command gave.
type outcome struct {
	Exit   int    `json:"exit"`
	Output string `json:"output"`
}

func (w *Checker) sandbox(writable ...string) (*machine.Sandbox, error) {
	box, err := w.h.Sandbox(machine.Role{Name: "rules", Writable: writable, Hidden: w.Hidden, NoCredentials: true})
	if err != nil {
		return nil, fmt.Errorf("%w; a rule's commands need the sandbox, unless it is turned off", err)
	}
	return box, nil
}

// run runs a command on a copy of a tree. Only a success is remembered, since a
// failure may be fixed without changing the tree, as by installing something.
func (w *Checker) run(ctx context.Context, t tree, command string) (outcome, error) {
	entries, err := t.list(ctx)
	if err != nil {
		return outcome{}, err
	}
	paths := slices.Sorted(maps.Keys(entries))
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %q", w.h.Dir, command)
	for _, path := range paths {
		_, _ = fmt.Fprintf(hash, "%q %v", path, entries[path])
	}
	key := cache.NewKey("rule's command", hash.Sum(nil))
	passes := cache.New(w.h.Scratch("rules", "passed")) // a pass depends on what is installed, and so holds for one run

	// Every copy has the same path, which keeps build caches warm.
	dir := w.h.Scratch("rules", "tree")
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return outcome{}, err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return outcome{}, err
	}
	defer func() { _ = lock.Close() }()
	if output, ok := passes.Get(key); ok {
		return outcome{Output: string(output)}, nil
	}
	defer func() { _ = sandbox.Discard(dir) }()
	if err := w.checkOut(ctx, t, entries, dir); err != nil {
		return outcome{}, fmt.Errorf("copy the files for `%s`: %w", command, err)
	}
	result, err := w.runIn(ctx, files.Real(dir), command)
	if err == nil && result.Exit == 0 {
		passes.Put(key, []byte(result.Output))
	}
	return result, err
}

func (w *Checker) runIn(ctx context.Context, dir, command string) (outcome, error) {
	box, err := w.sandbox(dir)
	if err != nil {
		return outcome{}, err
	}
	defer box.Close()
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	// Python must import the copy, not an editable install of the workspace, and uv must leave that be.
	env := []string{"PWD=" + dir, "PYTHONPATH=" + strings.TrimSuffix(dir+"/src:"+dir+":"+w.h.Getenv("PYTHONPATH"), ":")}
	if _, err := os.Stat(filepath.Join(dir, ".venv")); err == nil {
		env = append(env, "UV_NO_SYNC=1")
	}
	box.Dir, box.Env = dir, slices.DeleteFunc(box.Env, func(entry string) bool {
		return strings.HasPrefix(entry, "PWD=") || strings.HasPrefix(entry, "PYTHONPATH=")
	})
	if _, err := os.Lstat(filepath.Join(w.h.Dir, ".git")); err == nil {
		_, _ = box.Shell(ctx, giveHistory, []string{"FROM=" + w.h.Dir}, io.Discard) // a command that needs it will say so
	}
	var output strings.Builder
	lines := &text.Lines{Secrets: w.h.Secrets, Each: func(line string) {
		if output.Len() <= maxOutput {
			output.WriteString(strings.ReplaceAll(line, dir+"/", "") + "\n")
		}
	}}
	exit, err := box.Shell(ctx, command, env, lines)
	lines.Flush()
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("`%s` did not finish: %w", command, context.Cause(ctx))
	case output.Len() > maxOutput && exit.Code != 0: // a linter's last complaints would go unseen
		err = fmt.Errorf("`%s` exits %d, and prints over %d MiB", command, exit.Code, maxOutput>>20)
	}
	return outcome{exit.Code, output.String()}, err
}

// trialTimeout is how long a command is watched for when it is only being tried.
const trialTimeout = time.Minute

// The exit codes by which a shell says that it cannot run a program.
const exitNotExecutable, exitNotFound = 126, 127

// notInstalled matches how a shell, make, and the launchers of Python, Node, Go and Rust say the same.
var notInstalled = regexp.MustCompile(`(?m)^.*(: (command )?not found$|\] Error 12[67]$|No rule to make target|No makefile found|^\S*python[\d.]*: No module named|` +
	`[Mm]issing script:|could not determine executable to run|Failed to spawn: |no such (sub)?command|no such tool|unknown command).*`)

// A CommandTrial is what came of running a rule's command on the workspace as it is.
type CommandTrial struct {
	// Missing says that its program is not there, so that the rule would deny all work.
	Missing bool
	// Problem is empty if it passed.
	Problem string
}

// TryCommand runs a command once, as a rule would.
func (w *Checker) TryCommand(ctx context.Context, command string) CommandTrial {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	result, err := w.run(ctx, w.disk, command)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return CommandTrial{Problem: fmt.Sprintf("`%s` starts, and was stopped after a minute", command)}
	case err != nil:
		return CommandTrial{Problem: fmt.Sprintf("`%s` could not be tried: %s", command, text.OneLine(err.Error(), 300))}
	case result.Exit == 0:
		return CommandTrial{}
	}
	// Long output is from a program that did run, such as tests that print those words.
	const briefLines = 12
	complaint := notInstalled.FindString(result.Output)
	last := text.OneLine(cmp.Or(complaint, text.LastLine(strings.TrimSpace(result.Output))), 200)
	if result.Exit == exitNotFound || result.Exit == exitNotExecutable || complaint != "" && strings.Count(result.Output, "\n") <= briefLines {
		return CommandTrial{Missing: true, Problem: fmt.Sprintf("`%s` cannot be run here: %s", command, last)}
	}
	return CommandTrial{Problem: strings.TrimSuffix(fmt.Sprintf("`%s` exits %d on the project as it is: %s", command, result.Exit, last), ": ")}
}
