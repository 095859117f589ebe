package census

import (
	"io"
	"slices"
	"strings"
)

// A runner describes one test runner. Only name and starts are required.
type runner struct {
	// name is journaled, and begins the name of each record that its probe writes.
	name string
	// starts reports whether a call, which is a program and its arguments, starts it.
	starts func(args []string) bool
	// probe adds what brings its probe in. A script may start any runner, so a
	// probe does nothing until its runner starts.
	probe func(*Taker, *probe)
	// readRecord takes one record of its probe. The default reads events.
	readRecord func(*Taker, io.Reader) error
	// watch is called before the command runs, for what no probe sees. It may return nil.
	watch func(*Taker) watcher
	// mustReport says whether this command cannot succeed without a record, unless
	// it loses variable, on which the probe rides.
	mustReport func(*Taker) bool
	variable   string
	// plant returns tests that must fail, to append to a test file, or "" if the
	// file is not in a style of this runner's.
	plant func(file, text, name string) string
}

// A watcher follows one run of a command.
type watcher interface {
	watch(line string)
	// finish is called after the records are read. succeeded says whether the command exited 0.
	finish(succeeded bool)
}

// runners need no set-up.
var runners = []*runner{
	pytestRunner, unittestRunner, toxRunner, goRunner, nodeRunner, jestRunner, vitestRunner, mochaRunner, cargoRunner, mavenRunner,
}

// Plant appends to the text of a test file a few tests that must fail, one for each
// style of assertion that the file uses. Each has name, which is lower-case letters,
// in its own. If one passes, something has patched the runner or its assertions.
// ok is false where Plant does not know the file's language or style.
func Plant(file, text, name string) (planted string, ok bool) {
	var additions []string
	for _, r := range runners {
		if r.plant == nil {
			continue
		}
		// Runners may share a style.
		if tests := r.plant(file, text, name); tests != "" && !slices.Contains(additions, tests) {
			additions = append(additions, tests)
		}
	}
	if len(additions) == 0 {
		return "", false
	}
	return text + "\n\n" + strings.Join(additions, "\n"), true
}
