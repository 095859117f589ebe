package protect

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/workspace"
)

// A Watcher notices what changes while the gate runs. The code under test is
// the agent's, and could rewrite a test just before it is read and put it back
// after; so a Watcher compares change times, which cannot be put back.
type Watcher struct {
	*inspector
	files, dirs           []string
	fileStamps, dirStamps []files.Stamp
	areaStamps            []map[string]files.Stamp
}

// Watch is called just before the gate. snapshot is what is in the workspace
// then: a Report's Snapshot or Originals.
func Watch(ctx context.Context, ws *workspace.Workspace, p Pins, snapshot string) (*Watcher, error) {
	b, err := newInspector(ws, p, snapshot)
	if err != nil {
		return nil, fmt.Errorf("watch protected files: %w", err)
	}
	w := &Watcher{inspector: b, files: slices.Collect(maps.Keys(b.Files)), dirs: []string{"."}}
	for _, f := range b.folders {
		if !f.Unread {
			w.dirs = append(w.dirs, f.Path)
		}
	}
	w.fileStamps, w.dirStamps, w.areaStamps = w.stampAll(w.files), w.stampAll(w.dirs), w.scanAreas()
	if w.err != nil {
		return nil, fmt.Errorf("watch protected files: %w", w.err)
	}
	var latest files.Stamp
	consider := func(s files.Stamp) {
		if s.Changed > latest.Changed {
			latest = s
		}
	}
	for _, s := range slices.Concat(w.fileStamps, w.dirStamps) {
		consider(s)
	}
	for _, stamps := range w.areaStamps {
		for _, s := range stamps {
			consider(s)
		}
	}
	return w, settle(ctx, latest)
}

// Changed is called once the gate and all that it started have ended. If it
// returns anything, the gate is red. It undoes nothing: the next Enforce does.
func (w *Watcher) Changed(ctx context.Context) ([]Violation, error) {
	var found []Violation
	for i, s := range w.stampAll(w.files) {
		if file := w.files[i]; s != w.fileStamps[i] && !w.expected(file) {
			found = append(found, Violation{Path: file, What: "changed", Why: w.Files[file]})
		}
	}
	for i, s := range w.stampAll(w.dirs) {
		if s != w.dirStamps[i] {
			found = append(found, w.changedIn(w.dirs[i], w.dirStamps[i], s)...)
		}
	}
	for i, stamps := range w.scanAreas() {
		found = append(found, w.changedOutside(&w.Areas[i], w.areaStamps[i], stamps)...)
	}
	for i := range found {
		found[i].What += " while the gate ran"
	}
	slices.SortFunc(found, func(a, b Violation) int { return strings.Compare(a.Path, b.Path) })
	if w.check(ctx.Err()); w.err != nil {
		return nil, fmt.Errorf("watch protected files: %w", w.err)
	}
	return found, nil
}

// expected reports whether a change is one that honest gates make: a chmod of
// their own script, or a new test's entry in a file of snapshots.
func (w *Watcher) expected(file string) bool {
	grows := w.Files[file] == whyFixture && w.guarding(file).guard == growing
	if !grows && !w.gateSetsMode(file) {
		return false
	}
	was := w.text(w.now, file)
	now, ok := peek(w.top, file)
	if grows {
		return ok && now != was && onlyAdds(was, now)
	}
	return ok && now == was
}

// changedIn looks into a folder whose stamp has changed, as it does when a name comes or goes.
func (w *Watcher) changedIn(dir string, was, now files.Stamp) (found []Violation) {
	// Moving a folder away and back leaves its files' stamps alone. It sets the
	// folder's change time, and unlike a new name, not its modification time.
	if moved := now.Inode != was.Inode || now.Changed != now.Modified; moved && dir != "." && w.layout().aboveTests[dir] && !w.uses("chmod") {
		found = append(found, Violation{Path: dir, What: "moved or replaced", Why: "a folder of tests"})
	}
	for _, name := range list(files.From(w.top, dir)) {
		file := path.Join(dir, name)
		s := stampOf(files.From(w.top, file))
		switch {
		case s.Changed < was.Changed || name == ".git" || w.Files[file] != "":
		case !s.Is(unix.S_IFDIR):
			if _, old := w.stat(w.Snapshot, file); old {
				continue
			}
			if v, ok := w.unwelcome(file, func() (string, bool) { return peek(w.top, file) }); ok {
				found = append(found, v)
			}
		case !slices.ContainsFunc(w.folders, func(f workspace.Folder) bool { return f.Path == file }):
			found = append(found, w.search(file)...)
		}
	}
	return found
}

func (w *Watcher) changedOutside(a *area, before, after map[string]files.Stamp) (found []Violation) {
	changed := map[string]string{}
	if a.Why == whyGit || w.uses(installing) { // these are written again with the same content
		changed = w.differences(a, after)
	} else if !maps.Equal(before, after) {
		for _, file := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
			if before[file] != after[file] {
				changed[file] = "changed"
			}
		}
	}
	for file, what := range changed {
		if name := relative(w.top, files.From(a.Base, file)); !isBytecode(file) && !w.lifts(name) && exists(a.Base) {
			found = append(found, Violation{Path: name, What: what, Why: a.Why})
		}
	}
	return found
}

func (w *Watcher) stampAll(paths []string) []files.Stamp {
	top := openFolder(unix.AT_FDCWD, w.top)
	if top == nil {
		w.check(fmt.Errorf("%s cannot be opened", w.top))
		return nil
	}
	defer func() { _ = top.Close() }()
	fd := int(top.Fd())
	return inParallel(paths, func(file string) files.Stamp { return stampAt(fd, file) })
}
