package gitdir

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
)

// OwnRefs names the folder, in a linked worktree's git folder, that SeparateRefs makes.
const OwnRefs = "lapwing-refs"

// SeparateRefs gives a new linked worktree, whose HEAD is detached, refs of its own: a copy
// of the repository's, and an empty stash.
//
// Git keeps every worktree's stash in the one folder that their commondir files name, and
// has no setting for that. So this worktree's names another, which holds refs and their
// logs, and links to the repository's objects, hooks and all the rest.
func (r *Repo) SeparateRefs() error {
	if r.common == r.private {
		return fmt.Errorf("%s is no linked worktree", r.Top)
	}
	if r.usesReftable() { // its refs cannot be read here, and a shared stash is better than no task
		return nil
	}
	refs, err := r.Refs()
	if err != nil {
		return fmt.Errorf("copy git's refs: %w", err)
	}
	delete(refs, "refs/stash")
	shared, err := os.ReadDir(r.common)
	if err != nil {
		return err
	}

	const toCommon = "../../../"
	own := filepath.Join(r.private, OwnRefs)
	if err := os.MkdirAll(filepath.Join(own, "refs"), 0o777); err != nil {
		return err
	}
	var errs []error
	for _, entry := range shared {
		name := entry.Name()
		info, err := os.Stat(filepath.Join(r.common, name))
		isFolder := err == nil && info.IsDir()
		if isFolder && name != "refs" && name != "logs" || name == "shallow" {
			errs = append(errs, os.Symlink(toCommon+name, filepath.Join(own, name)))
		}
	}
	for name, text := range map[string]string{
		"HEAD":        readText(filepath.Join(r.common, "HEAD")),
		"packed-refs": Packed(refs),
		"config":      r.ownConfig(toCommon + "config"),
	} {
		errs = append(errs, files.Write(filepath.Join(own, name), []byte(text), 0o644))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	r.refs = own
	return files.Write(filepath.Join(r.private, "commondir"), []byte("./"+OwnRefs+"\n"), 0o644) // libgit2 takes no other path as relative
}

// ownConfig returns a config that includes the repository's, and repeats its format, which git reads from no include.
// It marks the objects as precious, or a `git gc` here would delete those that only the user's refs and stash lead to.
func (r *Repo) ownConfig(include string) string {
	format := maps.Collect(parseConfig(readText(filepath.Join(r.common, "config"))))
	format["extensions.preciousobjects"] = "true"
	var config strings.Builder
	fmt.Fprintf(&config, "[include]\n\tpath = %s\n", include)
	fmt.Fprintf(&config, "[core]\n\trepositoryformatversion = %s\n\tbare = false\n", cmp.Or(format["core.repositoryformatversion"], "0"))
	config.WriteString("[extensions]\n")
	for _, key := range slices.Sorted(maps.Keys(format)) {
		if name, isExtension := strings.CutPrefix(key, "extensions."); isExtension {
			fmt.Fprintf(&config, "\t%s = %q\n", name, format[key])
		}
	}
	return config.String()
}
