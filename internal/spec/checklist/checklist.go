// Package checklist reads the open items of a Markdown checklist, such as a TODO.md or the
// tasks.md of spec-kit, OpenSpec or Kiro, and ticks them. docs/reference/checklists.md gives the format.
package checklist

import (
	"fmt"

	"github.com/lapwing/lapwing/internal/text"
)

// MaxItems is the most boxes that a checklist may have, checked and nested ones included.
const MaxItems = 10_000

// An Item is an open box with all that is nested under it. It is pinned in the journal as JSON.
type Item struct {
	ID     string   `json:"id,omitempty"`    // from its text, such as T012 or 1.2
	Title  string   `json:"title"`           // its first line, without the id and markers
	Prompt string   `json:"prompt"`          // its whole text, then a bounded account of its section
	After  []string `json:"after,omitempty"` // the IDs of the open items that its text says it depends on
	Line   int      `json:"line"`

	Phase    int  `json:"phase,omitempty"`    // counts from 1 in a spec-kit list, and is 0 in any other
	Parallel bool `json:"parallel,omitempty"` // it is marked [P]

	Keys  []string `json:"keys"`            // what Tick knows it by, the most exact first
	Steps []string `json:"steps,omitempty"` // digests of the open boxes under it, which are ticked with it
}

// Read returns a checklist's open items, in order. Messages call the file name.
// What looks like an open item and cannot be read as one is an error that names its line.
func Read(data []byte, name string) ([]Item, error) {
	doc, err := parse(data, name)
	if err != nil {
		return nil, err
	}
	if doc.problem != nil {
		return nil, doc.problem
	}
	if len(doc.boxes) == 0 {
		return nil, fmt.Errorf("%s: there is no checklist here; write each task as `- [ ] what to do`", name)
	}
	keys := doc.keys() // before any id is dropped or added, as Tick will see them
	phases := doc.phases()
	after, err := doc.resolveDependencies()
	if err != nil {
		return nil, err
	}
	var items []Item
	for i, b := range doc.boxes {
		if b.task != b {
			continue
		}
		if b.title == "" {
			return nil, doc.errorAt(b.line, "this item has no text; say what to do, or remove it")
		}
		items = append(items, Item{
			ID:       b.id,
			Title:    text.OneLine(b.title, maxTitle),
			Prompt:   doc.prompt(b),
			After:    after[b],
			Line:     b.line + 1,
			Phase:    phases[i],
			Parallel: b.parallel,
			Keys:     keys[i],
			Steps:    stepDigests(b),
		})
	}
	if i := FindCycle(Dependencies(items)); i >= 0 {
		return nil, doc.errorAt(items[i].Line-1, "this item waits for itself, through what it depends on or the order of its phase; move it, or drop a dependency")
	}
	return items, nil
}
