package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/module"

	"github.com/lapwing/lapwing/internal/journal"
)

// linkedCommit is for the linker to set where Go records no commit, as in a git worktree. See docs/internals/release.md.
var linkedCommit string

func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	return versionOf(info, linkedCommit)
}

// versionOf gives the release first and the commit last, as in "v1.2.0 (journal format 2), commit 0123456789ab".
func versionOf(info *debug.BuildInfo, linked string) string {
	release := "devel"
	if strings.HasPrefix(info.Main.Version, "v") {
		release = info.Main.Version
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	commit := cmp.Or(linked, settings["vcs.revision"])
	if commit == "" { // `go install MODULE@VERSION` builds with no repository
		commit, _ = module.PseudoVersionRev(release) // a tag has none, and needs none
	}

	line := fmt.Sprintf("%s (journal format %d)", release, journal.Version)
	switch {
	case commit != "" && settings["vcs.modified"] == "true":
		return fmt.Sprintf("%s, commit %.12s with uncommitted changes", line, commit)
	case commit != "":
		return fmt.Sprintf("%s, commit %.12s", line, commit)
	case release == "devel":
		return line + ", commit unknown"
	}
	return line
}
