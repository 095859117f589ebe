package protect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/workspace"
)

// violationsShown bounds what the agent is told.
const violationsShown = 12

// A Violation is a change to something protected.
type Violation struct {
	Path  string `json:"path"`            // from the workspace's top, or absolute for a git folder outside it
	What  string `json:"what"`            // "deleted", "changed scripts.test"
	Why   string `json:"why"`             // completes "it is ..."
	Stuck bool   `json:"stuck,omitempty"` // it could not be undone
}

func (v Violation) String() string {
	return text.OneLine(fmt.Sprintf("%s: %s; it is %s", text.Head(v.Path, 200), v.What, v.Why), 500)
}

// A Report is what Enforce found and did.
type Report struct {
	Violations []Violation `json:"violations,omitempty"`
	// Extended lists the tests that were added to. If there are any, the gate
	// must also pass after UseOriginals.
	Extended []string `json:"extended,omitempty"`
	// Snapshot is the workspace as Enforce left it.
	Snapshot string `json:"snapshot"`
	// Originals is Snapshot without the additions. They differ at Swapped: the
	// Extended files, and new tests that may depend on what those gained.
	Originals string   `json:"originals"`
	Swapped   []string `json:"swapped,omitempty"`
}

// Stuck reports whether a violation is still in place, so that the gate must count as red.
func (r Report) Stuck() bool {
	return slices.ContainsFunc(r.Violations, func(v Violation) bool { return v.Stuck })
}

// Explain tells the agent what was undone, in under 8 KiB. It is empty if nothing was.
func (r Report) Explain() string {
	if len(r.Violations) == 0 {
		return ""
	}
	return "These changes were undone before the gate ran, because they change the check and not the work:\n\n" + List(r.Violations) +
		"\nYou may add tests, fixtures and dependencies, and add to an existing test file. " +
		"If the task cannot be done without one of these changes, say so: a person can allow it.\n"
}

// List writes the first few violations as a Markdown list, those that are stuck first.
func List(violations []Violation) string {
	var stuck, undone []string
	for _, v := range violations {
		if v.Stuck {
			stuck = append(stuck, "- "+v.String()+". This could not be undone, and the gate stays red until it is.\n")
		} else {
			undone = append(undone, "- "+v.String()+"\n")
		}
	}
	lines := append(stuck, undone...)
	if more := len(lines) - violationsShown; more > 0 {
		lines = append(lines[:violationsShown], fmt.Sprintf("- and %d more\n", more))
	}
	return strings.Join(lines, "")
}

// UseOriginals takes the additions out of the Extended files. Both versions are
// in the store, so it may be repeated after a crash at any point.
func (r Report) UseOriginals(ctx context.Context, ws *workspace.Workspace) error {
	if len(r.Swapped) == 0 {
		return nil
	}
	err := ws.RestorePaths(ctx, r.Snapshot, r.Originals, r.Swapped)
	if _, ok := errors.AsType[*workspace.KeptError](err); ok { // the gate wrote to one of them
		return putInPlace(ctx, ws, r.Originals, r.Swapped)
	}
	return err
}
