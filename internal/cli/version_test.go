package cli

import (
	"fmt"
	"runtime/debug"
	"testing"

	"github.com/lapwing/lapwing/internal/journal"
)

func TestTheVersionNamesTheCommit(t *testing.T) {
	const commit, pseudo = "0123456789abcdef0123456789abcdef01234567", "v0.0.0-20260102030405-0123456789ab"
	for name, c := range map[string]struct{ module, revision, modified, linked, want string }{
		"a tag":              {"v1.2.0", commit, "false", "", "v1.2.0 %s, commit 0123456789ab"},
		"a clone":            {pseudo, commit, "false", "", pseudo + " %s, commit 0123456789ab"},
		"a dirty clone":      {pseudo + "+dirty", commit, "true", "", pseudo + "+dirty %s, commit 0123456789ab with uncommitted changes"},
		"a commit, by proxy": {pseudo, "", "", "", pseudo + " %s, commit 0123456789ab"},
		"a tag, by proxy":    {"v1.2.0", "", "", "", "v1.2.0 %s"},
		"a worktree":         {"(devel)", "", "", "", "devel %s, commit unknown"},
		"a linked commit":    {"(devel)", "", "", commit, "devel %s, commit 0123456789ab"},
	} {
		info := &debug.BuildInfo{
			Main:     debug.Module{Version: c.module},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: c.revision}, {Key: "vcs.modified", Value: c.modified}},
		}
		want := fmt.Sprintf(c.want, fmt.Sprintf("(journal format %d)", journal.Version))
		if got := versionOf(info, c.linked); got != want {
			t.Errorf("%s: %q, want %q", name, got, want)
		}
	}
}
