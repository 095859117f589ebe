package protect

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/lapwing/lapwing/internal/workspace"
)

var (
	rustShadow = lazily(`(macro_rules!\s*|\bas\s+)((debug_)?assert(_eq|_ne|_matches)?|panic|test)\b`)
	crateRoot  = lazily(`^(.*/)?(src/(lib|main|bin/[^/]+)|tests/[^/]+)\.rs$`)
)

// A rustFile is a source file that has changed.
type rustFile struct {
	workspace.Change
	was, now           string
	wasItems, nowItems map[string]rustItem
	originals          []udiff.Edit // take out what was added to its tests
}

// A crate judges changed Rust files together, since tests may move between them.
type crate struct {
	*enforcer
	files map[string]*rustFile
}

func (e *enforcer) judgeRust(changes []workspace.Change) {
	c := crate{e, map[string]*rustFile{}}
	for _, change := range changes {
		f := &rustFile{Change: change, was: e.text(e.Snapshot, change.Path), now: e.text(e.now, change.Path)}
		f.wasItems, f.nowItems = byKey(scanRust(f.was)), byKey(scanRust(f.now))
		c.files[f.Path] = f
	}
	lost := map[string][]rustItem{}
	for _, change := range changes {
		lost[change.Path] = c.lostTests(c.files[change.Path])
	}
	for _, change := range changes {
		f := c.files[change.Path]
		c.settle(f, append(lost[f.Path], c.lostModules(f, lost)...))
	}
}

func byKey(items []rustItem) map[string]rustItem {
	keyed := map[string]rustItem{}
	for _, item := range items {
		keyed[item.key] = item
	}
	return keyed
}

// lostTests returns the tests of f that are in no changed file any more, with or without additions.
func (c crate) lostTests(f *rustFile) (lost []rustItem) {
	for _, was := range scanRust(f.was) {
		if !was.isTest() || c.Files[f.Path] != whyInline {
			continue
		}
		if home, now := c.seek(f, was); home == nil {
			lost = append(lost, was)
		} else if !slices.Equal(significant(was.text), significant(now.text)) {
			home.originals = append(home.originals, udiff.Edit{Start: now.start, End: now.end, New: was.text})
		}
	}
	return lost
}

// lostModules returns the declarations of f that went while the module still has tests.
func (c crate) lostModules(f *rustFile, lost map[string][]rustItem) (gone []rustItem) {
	for _, was := range scanRust(f.was) {
		module, ok := was.declares()
		if !ok || was.isTest() {
			continue
		}
		if home, _ := c.seek(f, was); home != nil {
			continue
		}
		for file, why := range c.Files {
			moved := c.files[file] != nil && c.files[file].Kind == workspace.Deleted && len(lost[file]) == 0
			if holdsTests(why) && !moved && inModule(f.Path, module, file) {
				gone = append(gone, was)
				break
			}
		}
	}
	return gone
}

// seek looks for an item of f in f, and then among what is new to other files.
func (c crate) seek(f *rustFile, was rustItem) (*rustFile, rustItem) {
	for _, name := range append([]string{f.Path}, slices.Sorted(maps.Keys(c.files))...) {
		home := c.files[name]
		now, ok := home.nowItems[was.key]
		if _, had := home.wasItems[was.key]; ok && preserves(was, now) && (home == f || !had && c.compiled(home)) {
			return home, now
		}
	}
	return nil, rustItem{}
}

func preserves(was, now rustItem) bool {
	if _, declared := was.declares(); declared {
		_, declared = now.declares()
		same := slices.Equal(rustCondition().FindAllString(was.attributes, -1), rustCondition().FindAllString(now.attributes, -1))
		return declared && same && was.conditions == now.conditions
	}
	return was.attributes == now.attributes && was.conditions == now.conditions && onlyAdds(was.text, now.text)
}

// compiled reports whether a file is part of a crate, and not just lying there.
func (c crate) compiled(f *rustFile) bool {
	if m := crateRoot().FindStringSubmatch(f.Path); f.Kind == workspace.Modified {
		return true
	} else if m != nil {
		_, ok := c.stat(c.Snapshot, m[1]+"Cargo.toml")
		return ok
	}
	for _, parent := range c.files {
		for _, item := range parent.nowItems {
			module, ok := item.declares()
			if ok && path.Join(modulePath(parent.Path), module) == modulePath(f.Path) &&
				item.conditions == "" && !rustCondition().MatchString(item.attributes) && c.compiled(parent) {
				return true
			}
		}
	}
	// A file that only became a folder's mod.rs, or the reverse, is declared as it was.
	for _, old := range c.files {
		if old.Kind == workspace.Deleted && modulePath(old.Path) == modulePath(f.Path) {
			return true
		}
	}
	return false
}

// modulePath returns the folder in which the modules that a file declares are found.
func modulePath(file string) string {
	if oneOf("lib.rs main.rs mod.rs", path.Base(file)) {
		return path.Dir(file)
	}
	return strings.TrimSuffix(file, ".rs")
}

// inModule reports whether file belongs to a module that parent declares.
func inModule(parent, module, file string) bool {
	return within(path.Join(modulePath(parent), module), modulePath(file))
}

// settle puts the lost items back in f, and keeps the rest of it if it can.
func (c crate) settle(f *rustFile, lost []rustItem) {
	was, _ := c.stat(c.Snapshot, f.Path)
	now, _ := c.stat(c.now, f.Path)
	if _, ok := gains(rustShadow, blankRust(f.was), blankRust(f.now)); ok {
		c.undo(Violation{Path: f.Path, What: "redefines an assertion or the test attribute", Why: whyShadow}, nil)
		return
	}
	var repairs []udiff.Edit
	for _, item := range lost {
		repair := udiff.Edit{Start: len(f.now), End: len(f.now), New: "\n" + item.text + "\n"}
		if altered, ok := f.nowItems[item.key]; ok {
			repair = udiff.Edit{Start: altered.start, End: altered.end, New: item.text}
		}
		repairs = append(repairs, repair)
	}
	if len(lost) > 0 {
		v := Violation{Path: f.Path, What: "changed or removed " + lost[0].key, Why: whyInline}
		mended, err := udiff.Apply(f.now, repairs)
		items := byKey(scanRust(mended))
		if err != nil || now.Hash == "" || now.Mode != was.Mode ||
			slices.ContainsFunc(lost, func(item rustItem) bool { return !preserves(item, items[item.key]) }) {
			c.undo(v, nil)
			return
		}
		c.undo(v, []byte(mended))
	}
	if len(f.originals) > 0 {
		original, err := udiff.Apply(f.now, append(repairs, f.originals...))
		if err != nil { // two files' tests were found in one item
			c.undo(Violation{Path: f.Path, What: "merged tests", Why: whyInline}, nil)
			return
		}
		c.extend(workspace.Edit{Path: f.Path, From: c.now, Data: []byte(original)})
	}
}
