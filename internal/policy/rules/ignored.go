package rules

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/spec"
)

// Builds and tests write files that git ignores, so rules are not shown those. The exceptions
// are secrets, which every check sees, and the paths that forbidPaths names, which it alone sees.

// mayName reports whether a forbidPaths may name a file. The check itself matches the whole glob.
func (o outline) mayName(file string) bool {
	return slices.ContainsFunc(o.ForbiddenPaths, func(prefix string) bool { return strings.Contains("/"+file, "/"+prefix) })
}

// holds reports whether a forbidPaths may name an ignored file as more than a by-product.
func (o outline) holds(f workspace.File) bool {
	return slices.ContainsFunc(o.ForbiddenPaths, func(prefix string) bool {
		from := strings.LastIndex("/"+f.Path, "/"+prefix)
		return from >= 0 && !f.IsByproduct(from, from+len(prefix))
	})
}

// ignoredFile returns the file that a change is about, with its size and mode if a snapshot has them.
func (sp *span) ignoredFile(c workspace.Change) workspace.File {
	for _, id := range []string{sp.after.id, sp.before.id} {
		if f, err := sp.before.ws.Stat(id, c.Path); err == nil {
			return f
		}
	}
	return workspace.File{Path: c.Path}
}

// UnjudgedFile returns a file that the examples of a set's one rule must refuse a change to, and that
// a command could change unnoticed in the workspace dir. It is empty if there is none.
func UnjudgedFile(set spec.Rules, results []Result, dir string) (string, error) {
	var ignored []string
	for _, result := range results {
		var e example
		if result.Want == "allow" || json.Unmarshal([]byte(result.Example), &e) != nil || e.Commit != nil || e.Command != "" || e.Tool != "" {
			continue
		}
		for _, file := range slices.Sorted(maps.Keys(e.After)) {
			file = path.Clean(file)
			switch visibility := workspace.VisibilityOf(dir, file); {
			case visibility == workspace.Unseen:
				return file, nil
			case visibility == workspace.AsIgnored && !workspace.IsSecret(file):
				ignored = append(ignored, file)
			}
		}
	}
	if len(ignored) == 0 {
		return "", nil
	}
	o, err := loadOutline(set)
	for _, file := range ignored {
		if !o.holds(workspace.File{Path: file}) {
			return file, err
		}
	}
	return "", err
}
