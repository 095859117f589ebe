// Package protect keeps an agent from passing the gate by changing the gate.
package protect

import (
	"context"
	"errors"

	"github.com/lapwing/lapwing/internal/workspace"
)

// Config is what a run's settings say about protection.
type Config struct {
	Gates    []string `json:"gates"`          // shell commands
	Spec     string   `json:"spec,omitempty"` // absolute, or from the workspace
	Protect  []string `json:"protect,omitempty"`
	Editable []string `json:"editable,omitempty"`
}

// Pins is what a run protects, as a small value for the journal.
type Pins struct {
	Config
	Snapshot string `json:"snapshot"`
}

// A Violation is a change to something protected.
type Violation struct {
	Path  string `json:"path"`
	What  string `json:"what"`
	Why   string `json:"why"`
	Stuck bool   `json:"stuck,omitempty"` // it could not be undone
}

// A Report is what Enforce found and did.
type Report struct {
	Violations []Violation `json:"violations,omitempty"`
	Extended   []string    `json:"extended,omitempty"`
	Snapshot   string      `json:"snapshot"` // the workspace as Enforce left it
}

// A Watcher notices what changes while the gate runs.
type Watcher struct{}

// Pin fixes what is protected, as the snapshot has it.
func Pin(ctx context.Context, ws *workspace.Workspace, snapshot string, c Config) (Pins, error) {
	return Pins{}, errors.ErrUnsupported
}

// Repin puts the snapshot's version of paths in place and protects that from now on.
func Repin(ctx context.Context, ws *workspace.Workspace, p Pins, snapshot string, paths []string) (Pins, error) {
	return Pins{}, errors.ErrUnsupported
}

// Enforce undoes the violations in a snapshot that was just taken.
func Enforce(ctx context.Context, ws *workspace.Workspace, p Pins, snapshot string) (Report, error) {
	return Report{}, errors.ErrUnsupported
}

// Watch starts before the gate. snapshot is Report.Snapshot.
func Watch(ctx context.Context, ws *workspace.Workspace, p Pins, snapshot string) (*Watcher, error) {
	return nil, errors.ErrUnsupported
}

// Changed lists what has changed since Watch.
func (w *Watcher) Changed(ctx context.Context) ([]Violation, error) {
	return nil, errors.ErrUnsupported
}

// Summary says what is protected, a line for each kind.
func (p Pins) Summary() []string { return nil }

// Protects reports whether writing to path, which may or may not exist, is likely to be undone.
func (p Pins) Protects(path string, exists bool) (why string, ok bool) { return "", false }

// Explain tells the agent what was undone, in a bounded text.
func (r Report) Explain() string { return "" }

// Stuck reports whether a violation is still in place, so that the gate must count as red.
func (r Report) Stuck() bool { return false }

// UseOriginals puts the originals of the Extended files in place. It is idempotent.
func (r Report) UseOriginals(ctx context.Context, ws *workspace.Workspace) error {
	return errors.ErrUnsupported
}

// UseAdditions undoes UseOriginals. It is idempotent.
func (r Report) UseAdditions(ctx context.Context, ws *workspace.Workspace) error {
	return errors.ErrUnsupported
}
