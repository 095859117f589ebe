package verdict

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"sync"

	"github.com/lapwing/lapwing/internal/gate/testcode"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
)

// maxText is the size past which a file is swapped between trials, but not read.
const maxText = 8 << 20

// A change is the difference between two trees, sorted into sides.
type change struct {
	ws       *workspace.Workspace
	from, to string
	side     func(file string) protect.Side

	// tests, source and setup are the files that differ. A Rust file may be among both of the first two.
	tests, source, setup []edit
	ignored              []workspace.Change     // what else differs, and cannot be committed
	written              testcode.Changes       // what became of the tests, going by their text
	sourceText           func() testcode.Source // what the edits did to the source, read on first use
	testFiles            map[string]bool        // the paths of tests
}

// An edit is one file of a change. The text of a binary or huge file is left empty.
type edit struct {
	workspace.Change
	old, new string
	inline   bool // it is source with tests in it
}

func readChange(ws *workspace.Workspace, pins protect.Pins, from, to string) (*change, error) {
	changes, err := ws.Changes(from, to)
	if err != nil {
		return nil, err
	}
	c := &change{ws: ws, from: from, to: to, side: pins.Sides(), testFiles: map[string]bool{}}
	isHelper := map[string]func(string) bool{from: c.helpersIn(from), to: c.helpersIn(to)}
	for _, file := range changes {
		side := c.side(file.Path)
		if file.Ignored && (side != protect.Tests || protect.IsOutput(file.Path)) {
			c.ignored = append(c.ignored, file)
			continue
		}
		// What a file was before the work decides, so that the work cannot move it to the other side.
		tree := from
		if file.Kind == workspace.Added {
			tree = to
		}
		if side == protect.Source && isHelper[tree](file.Path) {
			side = protect.Tests
		}
		if err := c.add(file, side); err != nil {
			return nil, err
		}
	}
	for _, e := range c.tests {
		c.testFiles[e.Path] = true
	}
	c.written = testcode.Compare(texts(c.tests))
	c.sourceText = sync.OnceValue(func() testcode.Source { return testcode.ReadSource(texts(c.source)) })
	return c, nil
}

func (c *change) add(file workspace.Change, side protect.Side) (err error) {
	e := edit{Change: file}
	e.old, err = c.read(c.from, file.Path)
	if err != nil {
		return err
	}
	e.new, err = c.read(c.to, file.Path)
	if err != nil {
		return err
	}
	switch {
	case side == protect.Setup:
		c.setup = append(c.setup, e)
	case side == protect.Tests:
		c.tests = append(c.tests, e)
	case path.Ext(file.Path) == ".rs":
		oldSource, oldTests := testcode.SplitRust(e.old)
		newSource, newTests := testcode.SplitRust(e.new)
		e.inline = oldTests != newTests
		if e.inline {
			c.tests = append(c.tests, e)
		}
		if !e.inline || oldSource != newSource || file.Kind != workspace.Modified {
			c.source = append(c.source, e)
		}
	default:
		c.source = append(c.source, e)
	}
	return nil
}

// read returns a file's text, or nothing if it is missing or is not text.
func (c *change) read(tree, file string) (string, error) {
	info, err := c.ws.Stat(tree, file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, workspace.ErrUnkept) {
		return "", nil
	}
	if err != nil || info.Hash == "" || info.Size > maxText {
		return "", err
	}
	data, err := c.ws.ReadFile(tree, file)
	if bytes.IndexByte(data, 0) >= 0 {
		return "", err
	}
	return string(data), err
}

// helpersIn returns a test of whether a file of a tree is a helper, or expected values, that only tests use.
func (c *change) helpersIn(tree string) func(file string) bool {
	// A tree that cannot be read has no helpers here, and fails the trial that needs it.
	paths := sync.OnceValue(func() []string {
		files, _ := c.ws.Files(tree)
		return pathsOf(files)
	})
	read := func(file string) string {
		text, _ := c.read(tree, file)
		return text
	}
	isTest := func(file string) bool { return c.side(file) == protect.Tests }
	expected := sync.OnceValue(func() map[string]bool { return testcode.ExpectedData(paths(), read, isTest) })
	return func(file string) bool {
		return testcode.IsHelper(file, paths, read, isTest) || testcode.IsData(file) && expected()[path.Base(file)]
	}
}

func pathsOf(files []workspace.File) (paths []string) {
	for _, f := range files {
		if !f.Ignored {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

func texts(edits []edit) []testcode.Edit {
	all := make([]testcode.Edit, len(edits))
	for i, e := range edits {
		all[i] = testcode.Edit{Path: e.Path, Old: e.old, New: e.new}
	}
	return all
}

// isEmpty reports whether nothing that can be committed differs.
func (c *change) isEmpty() bool {
	return !slices.ContainsFunc(slices.Concat(c.tests, c.source, c.setup), func(e edit) bool { return !e.Ignored && !e.Secret })
}

// withOldTests returns the new tree with the old tests, and without any new test file.
// It names the files whose old tests could not be put in.
func (c *change) withOldTests(ctx context.Context) (tree string, left []string, err error) {
	var edits []workspace.Edit
	for _, e := range c.tests {
		switch {
		case e.Unkept && e.Kind != workspace.Added:
			left = append(left, e.Path)
		case !e.inline:
			edits = append(edits, workspace.Edit{Path: e.Path, From: c.from})
		case e.Kind != workspace.Deleted: // the tests of a file that is gone have moved, or are gone too
			grafted, err := testcode.GraftRust(e.new, e.old)
			if err != nil {
				left = append(left, e.Path)
				continue
			}
			edits = append(edits, workspace.Edit{Path: e.Path, From: c.to, Data: []byte(grafted)})
		}
	}
	tree, err = c.ws.Derive(ctx, c.to, edits)
	return tree, left, err
}

// withOldSource returns the new tree with the old source. A new file's inline tests go with it.
func (c *change) withOldSource(ctx context.Context) (string, error) {
	var edits []workspace.Edit
	for _, e := range c.source {
		undo := workspace.Edit{Path: e.Path, From: c.from}
		if e.inline && e.Kind == workspace.Modified {
			if grafted, err := testcode.GraftRust(e.old, e.new); err == nil {
				undo.Data = []byte(grafted)
			}
		}
		edits = append(edits, undo)
	}
	return c.ws.Derive(ctx, c.to, edits)
}

// withoutWork returns the old tree as it can be tried now: with today's ignored
// files, since those are installed and not written.
func (c *change) withoutWork(ctx context.Context) (string, error) {
	var edits []workspace.Edit
	for _, e := range slices.Concat(c.tests, c.source, c.setup) {
		edits = append(edits, workspace.Edit{Path: e.Path, From: c.from})
	}
	return c.ws.Derive(ctx, c.to, edits)
}

// WithOldTests returns the tree `to`, with the tests that the tree `from` has. Where
// only is set, it takes just the files for which that is true.
func WithOldTests(ctx context.Context, ws *workspace.Workspace, pins protect.Pins, from, to string, only func(file string) bool) (string, error) {
	c, err := readChange(ws, pins, from, to)
	if err != nil {
		return "", err
	}
	c.tests = slices.DeleteFunc(c.tests, func(e edit) bool { return only != nil && !only(e.Path) })
	for i, e := range c.tests {
		c.tests[i].inline = e.inline && e.Kind != workspace.Deleted // a file that is gone comes back whole
	}
	tree, _, err := c.withOldTests(ctx)
	return tree, err
}

// Sort lists the files that differ between two trees: those that hold changed tests, and those that are only source.
func Sort(ws *workspace.Workspace, pins protect.Pins, from, to string) (tests, source []string, err error) {
	c, err := readChange(ws, pins, from, to)
	if err != nil {
		return nil, nil, err
	}
	for _, e := range c.tests {
		tests = append(tests, e.Path)
	}
	for _, e := range c.source {
		if !c.testFiles[e.Path] {
			source = append(source, e.Path)
		}
	}
	return tests, source, nil
}
