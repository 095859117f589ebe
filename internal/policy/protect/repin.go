package protect

import (
	"context"
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/machine/workspace"
)

// Repin accepts the agent's version of some paths, as a person has approved.
// snapshot is the one that Enforce was given, and paths are from its
// violations. That version is put in place, and protected from now on.
func (pr Pinner) Repin(ctx context.Context, p Pins, snapshot string, paths []string) (Pins, error) {
	p, err := pr.repin(ctx, p, snapshot, paths)
	if err != nil {
		return Pins{}, fmt.Errorf("pin approved files: %w", err)
	}
	return p, nil
}

func (pr Pinner) repin(ctx context.Context, p Pins, snapshot string, paths []string) (Pins, error) {
	ws := pr.Workspace
	old, err := loadInventory(ws, p)
	if err != nil {
		return p, err
	}
	r := &reader{ws: ws}
	var edits []workspace.Edit
	var inside []string
	for _, file := range paths {
		if !r.sees(snapshot, file) {
			if err := bringBack(ws.Dir(), file); err != nil {
				return p, err
			}
			old.trust(ws.Dir(), file)
			continue
		}
		edits, inside = append(edits, workspace.Edit{Path: file, From: snapshot}), append(inside, file)
	}
	if r.err != nil {
		return p, r.err
	}
	if err := putInPlace(ctx, ws, snapshot, inside); err != nil {
		return p, err
	}
	if p.Snapshot, err = ws.Derive(ctx, p.Snapshot, edits); err != nil {
		return p, err
	}
	if p.Snapshot, err = withNewScripts(ctx, ws, p, snapshot); err != nil {
		return p, err
	}
	return pr.pin(ctx, p, old, paths)
}

// withNewScripts adds to the originals the new files of a snapshot that the
// gate now runs, since an approved script may call one.
func withNewScripts(ctx context.Context, ws *workspace.Workspace, p Pins, snapshot string) (string, error) {
	changes, err := ws.Changes(p.Snapshot, snapshot)
	if err != nil {
		return "", err
	}
	var added []workspace.Edit
	for _, c := range changes {
		if _, refused := p.Protects(c.Path, false); c.Kind == workspace.Added && !refused {
			added = append(added, workspace.Edit{Path: c.Path, From: snapshot})
		}
	}
	all, err := ws.Derive(ctx, p.Snapshot, added)
	if err != nil {
		return "", err
	}
	t, _, err := trace(&reader{ws: ws}, all, p.Gates)
	if err != nil {
		return "", err
	}
	return ws.Derive(ctx, p.Snapshot, slices.DeleteFunc(added, func(e workspace.Edit) bool { return !t.scripts[e.Path] }))
}

// putInPlace makes paths match a snapshot, after saving what is there now.
func putInPlace(ctx context.Context, ws *workspace.Workspace, target string, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	now, err := ws.Snapshot(ctx)
	if err != nil {
		return err
	}
	return ws.RestorePaths(ctx, now.ID, target, paths)
}

// Moved reports whether a frozen file that snapshots leave out, such as git's config,
// is no longer as it was pinned. Outside a lap, that is a person's doing, and calls for Renew.
func Moved(ws *workspace.Workspace, p Pins) (bool, error) {
	l, err := loadInventory(ws, p)
	if err != nil {
		return false, err
	}
	in := &inspector{matcher: p.matcher(), inventory: l, reader: &reader{ws: ws}, top: ws.Dir(), exempt: p.editableOutside}
	for i, stamps := range l.scanAreas() {
		for file := range in.differences(&l.Areas[i], stamps) {
			if !isBytecode(file) {
				return true, nil
			}
		}
	}
	return false, in.err
}

// Rebase pins the files as another snapshot has them, and freezes some more. What
// snapshots leave out stays pinned as it was, so this is safe while an agent's lap is open.
func (pr Pinner) Rebase(ctx context.Context, p Pins, snapshot string, freeze ...string) (Pins, error) {
	ws := pr.Workspace
	old, err := loadInventory(ws, p)
	if err != nil {
		return Pins{}, err
	}
	p.Snapshot = snapshot
	p.Protect = slices.Concat(p.Protect, freeze)
	return pr.pin(ctx, p, old, nil)
}

// Renew is Rebase for when no agent has been at work since Enforce: it also pins what
// snapshots leave out as that is now.
func (pr Pinner) Renew(ctx context.Context, p Pins, snapshot string) (Pins, error) {
	ws := pr.Workspace
	p.Snapshot = snapshot
	p.Hooks = gitIncludes(ws.Dir())
	return pr.pin(ctx, p, nil, nil)
}
