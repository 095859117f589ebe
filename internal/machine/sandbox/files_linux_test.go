package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox/supervisor"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

func TestBoxWritesOnlyWhereGranted(t *testing.T) {
	onEachBackend(t, func(w *fixture) {
		w.write("notes", "mine")
		w.write("out/keep", "")
		w.write("state/scratch/keep", "")
		w.policy.Writable = []string{"../out", w.write("log", ""), w.home + "/state/scratch", w.home + "/missing"}
		w.policy.Readable = []string{"README", "../notes"}
		w.allows(`mkdir d; echo a > d/f; mv d/f f; echo b >> README; echo c > ~/out/f; echo d > ~/log
			echo e > ~/state/scratch/f; echo > /dev/null; echo f > /dev/stdout; ls ~ /; cat ~/notes`, "mine")
		w.refuses("echo x > ~/notes", "touch ~/new", "rm -f ~/notes", "ln ~/notes hard", "ln -s ~/notes soft; echo x > soft", "touch ~/state/new")
		if got := w.outside("cat project/f out/f log state/scratch/f notes"); got != "a\nc\nd\ne\nmine" {
			w.Errorf("files hold %q", got)
		}
		w.allows("grep CapEff /proc/self/status", "0000000000000000")
		w.allows("exec ls /proc/self/fd | tr '\n' ' '", "0 1 2 3 ")
		w.refuses("test -e /proc/self/fd/4 || test -e /proc/self/fd/5 || test -e /proc/self/fd/6", "ls /proc/$PPID/fd/4/")
	})
}

func TestBoxNarrowsWrites(t *testing.T) {
	onEachBackend(t, func(w *fixture) {
		w.write("out/own/keep", "")
		w.write("other/keep", "")
		w.policy.Writable = []string{"../out"}
		script := Shell(`cat README; touch new ~/out/new ~/out/own/new ~/other/new 2>/dev/null; touch "$TMPDIR/new"`)
		for _, folder := range []string{"/out/own", "/other"} {
			exit, out := run(w, Command{Args: script, Env: w.env, Box: w.open(), WriteOnlyTo: w.home + folder})
			if made := w.outside("find project out other -name new"); exit.Code != 0 || out != "read me" || made != "out/own/new\n" {
				w.Errorf("narrowed to %s: got code %d, output %q and files %q", folder, exit.Code, out, made)
			}
		}
	})
}

func TestBoxHides(t *testing.T) {
	onEachBackend(t, func(w *fixture) {
		secrets := []string{".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", ".claude.json", ".codex/auth.json",
			".cargo/credentials.toml", ".cache/huggingface/token", "state/journal", "checks/hidden_test.py", "dotfiles/kube/config", "moved/key"}
		for _, name := range secrets {
			w.write(name, "s3cret")
		}
		w.outside("ln -s dotfiles/kube .kube")
		w.Setenv("GNUPGHOME", w.home+"/moved")
		w.write(".claude/login", "own login")
		w.write(".gemini/login", "")
		w.write(".config/other/settings", "plain")
		w.policy.Hidden = append(w.policy.Hidden, w.home+"/checks")
		w.policy.Readable = []string{w.home, w.home + "/.claude", w.home + "/checks"}
		w.policy.Writable = []string{w.home + "/.gemini"}

		if _, out := w.run("cd; cat " + strings.Join(secrets, " ") + " .kube/config /proc/*/root\"$HOME\"/.netrc"); strings.Contains(out, "s3cret") {
			w.Errorf("a secret was read:\n%s", out)
		}
		w.allows("echo > ~/.gemini/login; cat ~/.claude/login ~/.config/other/settings", "own loginplain")
		w.refuses("echo > ~/.claude/login", "echo > ~/.netrc")
	})
}

func TestBoxHidesOtherProcesses(t *testing.T) {
	onEachBackend(t, func(w *fixture) {
		other := exec.Command("sleep", "600")
		other.Env = []string{"API_KEY=s3cret"}
		must(w, other.Start())
		defer func() {
			_ = other.Process.Kill()
			_ = other.Wait()
		}()
		w.env = append(w.env, "OTHER="+supervisor.Identity{PID: other.Process.Pid}.String())
		w.refuses("grep s3cret /proc/$OTHER/environ")
		if w.backend.Name() == "bubblewrap" || supervisor.LandlockABI() >= supervisor.ABIScopes {
			w.refuses("kill -0 $OTHER")
		}
	})
}

func TestBoxKeepsMirrorsButNotTheirTokens(t *testing.T) {
	onEachBackend(t, func(w *fixture) {
		w.write(".npmrc", "registry=https://npm.example.test/\n//npm.example.test/:_authToken=s3cret\n")
		w.allows(`cat "$NPM_CONFIG_USERCONFIG"`, "registry=https://npm.example.test/")
		w.refuses(`grep s3cret ~/.npmrc "$NPM_CONFIG_USERCONFIG"`)
		w.policy.Readable = []string{w.home + "/.npmrc"}
		w.allows("cat ~/.npmrc", "s3cret")
	})
}

func TestBoxHidesInsideTheWorkspace(t *testing.T) {
	onEachBackend(t, func(w *fixture) {
		w.write("project/tests/deep/hidden.py", "s3cret")
		w.policy.Hidden = []string{"tests/deep/hidden.py"}
		w.refuses("grep -r s3cret .", "rm tests/deep/hidden.py", "mv tests moved", "mv tests/deep tests/moved")
		w.allows("echo new > f; ln f tests/deep/f; cat tests/deep/f", "new") // one file system still
	})
}

func TestBoxRefusesAGrantThatACommandRedirected(t *testing.T) {
	onEachBackend(t, func(w *fixture) {
		w.policy.Writable = []string{"build"}
		w.allows("ln -s ~ build", "")
		_, err := Run(w.Context(), Command{Args: Shell("touch ~/new"), Env: w.env, Box: w.open()})
		if err == nil || !strings.Contains(err.Error(), "unsafe path") {
			w.Errorf("got %v", err)
		}
	})
}

func TestBoxHasItsOwnTemporaryFolder(t *testing.T) {
	onEachBackend(t, func(w *fixture) {
		name := filepath.Base(filepath.Dir(w.home)) + "-note"
		w.allows(`echo kept > "$TMPDIR/`+name+`"`, "")
		w.allows(`cat "$TMPDIR/`+name+`"`, "kept")
		if exists(filepath.Join(os.TempDir(), name)) {
			w.Error("the file reached the real temporary folder")
		}
	})
}

func TestBoxShowsWhatIsMentionedInTmp(t *testing.T) {
	w := newFixture(t, "bubblewrap")
	dir, err := os.MkdirTemp("/tmp", "tools")
	must(t, err)
	defer func() { must(t, Discard(dir)) }()
	w.write(dir+"/agent", "#!/bin/sh\necho agent ran")
	report := w.write(dir+".xml", "old")
	defer func() { must(t, os.Remove(report)) }()

	w.refuses("cd /tmp; ls " + filepath.Base(dir))
	w.allows(dir+"/agent", "agent ran")
	w.refuses("touch " + dir + "/new")
	w.allows("echo new >> "+report+"; cat "+report, "oldnew")
	if got := readText(report); got != "old" {
		t.Errorf("the real file holds %q", got)
	}
	w.env = append(w.env, "PATH="+dir+":/usr/bin:/bin")
	w.allows("agent", "agent ran")
}

func TestBoxCachesWorkAndLeaveTheUsersAlone(t *testing.T) {
	onEachBackend(t, func(w *fixture) {
		w.write(".cache/go-build/entry", "warm")
		w.write("go/pkg/mod/entry", "warm")
		w.write(".npm/entry", "warm")
		const state = "find .cache go .npm -type f | sort | xargs cat"
		before := w.outside(state)
		const each = `for c in "$XDG_CACHE_HOME" "$GOCACHE" "$GOMODCACHE" "$GOPATH/pkg" "$PIP_CACHE_DIR" "$UV_CACHE_DIR" "$npm_config_cache" "$CARGO_HOME" "$MAVEN_USER_HOME" "$GRADLE_USER_HOME"; do `
		if w.backend.Name() == "bubblewrap" && !w.backend.noOverlays {
			w.allows(`cat "$GOCACHE/entry" ~/go/pkg/mod/entry ~/.npm/entry`, "warmwarmwarm")
		}
		w.allows(each+`mkdir -p "$c/sealed"; echo run > "$c/entry"; touch "$c/sealed/f"; chmod 555 "$c/sealed"; done`, "")
		w.allows(each+`grep run "$c/entry"; done`, "run")
		if after := w.outside(state); after != before {
			w.Errorf("the user's caches changed from %q to %q", before, after)
		}

		w.policy.Writable = []string{w.home + "/.cache/go-build"}
		w.allows(`echo shared > "$GOCACHE/entry"`, "")
		if got := w.outside("cat .cache/go-build/entry"); got != "shared\n" {
			w.Errorf("the granted cache holds %q", got)
		}
	})
}

// The fixture's home folder, and so its private one, has a space in its name.
func TestBoxRunsMavenWithASpaceInItsPrivateFolder(t *testing.T) {
	testenv.Programs(t, "mvn")
	onEachBackend(t, func(w *fixture) {
		w.allows(`MAVEN_OPTS="$MAVEN_OPTS -XshowSettings:properties" mvn -v 2>&1`, "maven.repo.local = "+w.policy.Private)
	})
}

// From 3.9, Maven's script ends in `exec java ... ${MAVEN_ARGS} "$@"`.
func TestBoxNamesMavensSettingsInAWayThatSurvivesSplitting(t *testing.T) {
	onEachBackend(t, func(w *fixture) {
		w.write(".m2/settings.xml", "<settings><servers>s3cret</servers></settings>")
		w.allows(`set -- ${MAVEN_ARGS}; echo "$# $1 $(cat "$2")"`, "2 --settings <settings></settings>")
	})
}

func TestBoxDoesWithoutOverlaysThatFail(t *testing.T) {
	w := newFixture(t, "bubblewrap")
	w.write(".cache/entry", "warm")
	w.allows("true", "")
	lower := filepath.Join(w.policy.Private, "0/overlays", nameFor(w.home+"/.cache"), "lower")
	must(t, os.Remove(lower))
	must(t, os.Symlink("missing", lower))
	w.allows(`touch "$XDG_CACHE_HOME/f"; echo "$XDG_CACHE_HOME"`, "/caches/")
}

func TestBoxCommitsButKeepsGitsControls(t *testing.T) {
	for name, tc := range map[string]struct{ setup, workspace string }{
		"repository": {"", "project"},
		"subfolder":  {"mkdir project/sub", "project/sub"},
		"worktree":   {"git -C project worktree add -q ../state/tree", "state/tree"},
		"submodule":  {"git clone -q project lib; git -C project submodule -q add ../lib vendor/lib", "project/vendor/lib"},
	} {
		t.Run(name, func(t *testing.T) {
			onEachBackend(t, func(w *fixture) {
				w.outside("git init -q project; git -C project add .; git -C project commit -qm first;" + tc.setup)
				w.policy.Workspace = files.From(w.home, tc.workspace)
				w.allows("echo new > f; git add f; git commit -qm second; git log --oneline", "second")
				const common = `c=$(git rev-parse --git-common-dir); `
				w.refuses("git config core.pager evil", common+`touch "$c/hooks/pre-commit"`, common+`mv "$c/hooks" old`,
					common+`mv "$c" "$c.old"`, `mv "$(git rev-parse --show-toplevel)/.git" old`)
			})
		})
	}
}

func TestBoxGuardsFilessIndirections(t *testing.T) {
	onEachBackend(t, func(w *fixture) {
		w.outside(`cd project; git init -q; mkdir -p tools/_ scripts; touch shared.config; rm -rf .git/hooks; ln -s ../scripts .git/hooks
			ln -s tools .husky; git config core.hooksPath .husky/_; git config include.path ../shared.config
			git config --add include.path ../absent/config`)
		w.refuses("touch .husky/_/pre-commit", "echo x > shared.config", "touch scripts/pre-commit")
		w.run("echo ../evil > .git/commondir; rm .git/hooks .husky; mkdir -p .git/hooks .husky/_ new; touch new/config; mv new absent")
		if got := w.outside("cd project; test ! -e .git/commondir; test ! -e absent/config; readlink .git/hooks .husky"); got != "../scripts\ntools\n" {
			w.Errorf("hooks lead to %q", got)
		}
		w.policy.Writable = []string{"tools/_"}
		w.allows("touch .husky/_/pre-commit", "")
	})
}

func TestBoxIgnoresAPlantedGitFile(t *testing.T) {
	onEachBackend(t, func(w *fixture) {
		w.outside("git init -q other; git -C other commit -qm first --allow-empty; git -C other worktree add -q ../tree")
		for _, plant := range []string{`echo "gitdir: $HOME/other/.git" > .git`, "cp ~/tree/.git .git", "ln -s ~/other/.git .git"} {
			w.outside("cd project; rm -f .git; " + plant)
			w.refuses("touch ~/other/.git/new")
		}
	})
}
