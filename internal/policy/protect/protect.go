// Package protect lists the files that are frozen, and undoes changes to them. It
// compares files, and never reads what an agent ran.
//
// In a loop, that keeps an agent from passing the gate by changing the gate. A [Pinner]
// records the frozen files when the run starts. After each lap, [Enforce] undoes what should
// not have changed, and [Watch] notices what changes while the gate runs. Tests are not
// frozen: [Pins.Sides] tells them from the source, and package verdict judges their changes.
//
// Work with no gate has fewer files frozen: see [Scope]. A [Tracker] checks those around each command.
//
// rules.go is the list. docs/reference/protection.md says what cannot be caught.
package protect

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lapwing/lapwing/internal/machine/workspace"
)

// Config is what a run's settings say about protection. Paths and globs are
// from the workspace's top, or absolute. A folder means all that is below it.
type Config struct {
	Gates    []string `json:"gates"` // shell commands
	Spec     string   `json:"spec,omitempty"`
	Protect  []string `json:"protect,omitempty"`  // frozen, beyond the defaults
	Editable []string `json:"editable,omitempty"` // not protected, whatever else says so
	// Dotenv freezes .env, for where an agent CLI would hand its variables to Lapwing's hooks.
	Dotenv bool `json:"dotenv,omitempty"`
}

// Pins is what a run protects. It is small enough for the journal, and all
// that it refers to is in the workspace's store.
type Pins struct {
	Config
	Snapshot  string   `json:"snapshot"`          // holds the originals
	Inventory string   `json:"ledger"`            // the hash of the list of them
	Tools     []string `json:"tools,omitempty"`   // the commands that the gate runs, and the languages of the tests
	Scripts   []string `json:"scripts,omitempty"` // the files that it executes or is configured by
	Suites    []string `json:"suites,omitempty"`  // the tests that it names
	Tasks     []string `json:"tasks,omitempty"`   // the scripts of package.json that it runs
	Hooks     []string `json:"hooks,omitempty"`   // what git's config names in the workspace
	Summary   []string `json:"summary,omitempty"` // what is protected, for a person: a line for each kind
}

// A Pinner makes the Pins of a workspace.
type Pinner struct {
	Workspace *workspace.Workspace
	// HasInlineTests reports whether the text of a Rust file holds tests.
	HasInlineTests func(source string) bool
}

// Pin fixes what is protected, as a snapshot that was just taken has it.
func (pr Pinner) Pin(ctx context.Context, snapshot string, c Config) (Pins, error) {
	ws := pr.Workspace
	c, err := c.relativeTo(ws.Dir())
	if err != nil {
		return Pins{}, err
	}
	p, err := pr.pin(ctx, Pins{Config: c, Snapshot: snapshot, Hooks: gitIncludes(ws.Dir())}, nil, nil)
	if err != nil {
		return Pins{}, fmt.Errorf("pin protected files: %w", err)
	}
	return p, nil
}

// pin fills in p from its Config, Snapshot and Hooks. What lies outside the snapshots
// is read from the disk or, where there is an old inventory, taken from that,
// apart from the areas that hold an approved path.
func (pr Pinner) pin(ctx context.Context, p Pins, old *inventory, approved []string) (Pins, error) {
	ws := pr.Workspace
	r := &reader{ws: ws}
	t, files, err := trace(r, p.Snapshot, p.Gates)
	if err != nil {
		return p, err
	}
	folders, err := ws.Folders(p.Snapshot)
	if err != nil {
		return p, err
	}
	// The tests show which languages are in use, and so which other rules apply.
	t.fill(&p)
	for file, why := range pr.classify(r, p, files) {
		if family := families[path.Ext(file)]; family != "" && holdsTests(why) {
			t.tools[family] = true
		}
	}
	t.fill(&p)
	t.followConfigs(pr.classify(r, p, files))
	t.fill(&p)
	l := &inventory{Files: pr.classify(r, p, files), Trusted: map[string]bool{}}
	if r.err != nil {
		return p, r.err
	}

	if old == nil {
		l.findAreas(ws.Dir(), p, folders)
	} else {
		l.inherit(ws.Dir(), old, approved)
	}
	if p.Inventory, err = l.save(ctx, ws); err != nil {
		return p, err
	}
	p.Summary = summarize(p, l)
	return p, nil
}

// classify says what each file is that is not plain source. Where the tests are decides
// which new files could steer them.
func (pr Pinner) classify(r *reader, p Pins, files []workspace.File) map[string]string {
	pol := p.matcher()
	whys := map[string]string{}
	for _, f := range files {
		rule := pol.ruleFor(f.Path)
		if rule.restriction == unrestricted && path.Ext(f.Path) == ".rs" && !covers(p.Editable, f.Path) {
			if pr.HasInlineTests(r.text(p.Snapshot, f.Path)) {
				rule.why = whyInline
			}
		}
		if rule.why != "" && (rule.why == whyAsked || !isOutput(f, rule.why)) {
			whys[f.Path] = rule.why
		}
	}
	return whys
}

// isOutput reports whether a file that looks protected is one that builds or tests write.
func isOutput(f workspace.File, why string) bool {
	names := strings.Split(f.Path, "/")
	_, isBuilt := match(built, names)
	_, isResult := match(results, names)
	return f.Ignored && (isBuilt || isResult && why == whyFixture)
}

func holdsTests(why string) bool { return why == whyTest || why == whyInline }

func isLink(f workspace.File) bool { return f.Mode&fs.ModeSymlink != 0 }

// relativeTo gives every path of c from the workspace's top.
func (c Config) relativeTo(top string) (Config, error) {
	if c.Spec != "" {
		if folder, err := filepath.EvalSymlinks(filepath.Dir(c.Spec)); err == nil && filepath.IsAbs(c.Spec) {
			c.Spec = filepath.Join(folder, filepath.Base(c.Spec))
		}
		c.Spec = relative(top, c.Spec)
	}
	c.Protect, c.Editable = slices.Clone(c.Protect), slices.Clone(c.Editable)
	for _, globs := range [][]string{c.Protect, c.Editable} {
		for i, glob := range globs {
			globs[i] = relative(top, glob)
			if glob == "" || !doublestar.ValidatePattern(glob) || !filepath.IsLocal(globs[i]) {
				return c, fmt.Errorf("%q is not a glob within the workspace; write one such as fixtures/**", glob)
			}
		}
	}
	return c, nil
}

// relative gives a path within top from there, and leaves any other as it is.
func relative(top, file string) string {
	return strings.TrimPrefix(path.Clean(file), top+"/")
}
