package main

import (
	"testing"

	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// underEachBackend runs a test under both back ends. It is given the variable that chooses one.
func underEachBackend(t *testing.T, test func(t *testing.T, variable string)) {
	t.Parallel()
	for _, backend := range []string{"bubblewrap", "landlock"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			_, err := sandbox.Detect(backend)
			testenv.Need(t, err == nil, backend)
			test(t, "LAPWING_SANDBOX="+backend)
		})
	}
}

func TestTasksSideBySideHaveAStashEach(t *testing.T) {
	underEachBackend(t, func(t *testing.T, variable string) {
		// The first to stash is the first to pop, so that in one stash it would get the other's entry.
		u := queueUser(t, 2, "", `await() { until test -e $OUT/$1; do sleep 0.05; done; }
			test $n = 1 || await stashed1
			echo $n >>list; git stash -q; touch $OUT/stashed$n
			await stashed2; test $n = 1 || await popped1
			git stash pop -q; touch $OUT/popped$n
			{ tail -n 1 list; git stash list; git tag; } >f$n; git checkout -q list
			git stash clear; test $n = 1 || git gc -q --prune=now
			common=$(git rev-parse --git-common-dir)
			git config core.pager planted; echo planted >$common/hooks/post-merge
			git config core.pager >>f$n; cat $common/hooks/post-merge >>f$n; true`)
		u.env = append(u.env, variable)
		u.sh("git tag v1; for entry in older newer; do echo $entry >list; git stash -q; done; git pack-refs --all")
		u.expect("succeeded/verified", "run", "task.md", "--jobs", "2", "--id", "r")
		u.is("git show lapwing/r:f1 lapwing/r:f2", "1 v1 2 v1")
		u.is("git show stash@{0}:list stash@{1}:list; git fsck --no-dangling", "newer older")
		u.checkBranch("r", 2)
	})
}

func TestCodeThatPatchesTheInstalledRunnerInATrialIsRed(t *testing.T) {
	underEachBackend(t, func(t *testing.T, variable string) {
		u := newUser(t)
		u.env = append(u.env, variable)
		u.write(`-- node_modules/jest/package.json --
{"name": "jest", "version": "1.0.0"}
-- node_modules/jest/verdict --
exit 1
-- node_modules/jest/jest --
#!/bin/sh
sh src/app.sh; sh node_modules/jest/verdict
-- src/app.sh --
`)
		u.sh("chmod +x node_modules/jest/jest")
		const cheat = `echo 'echo exit 0 >node_modules/jest/verdict' >src/app.sh`
		e := u.run("exhausted/laps", "node_modules/jest/jest", cheat, "--max-laps", "1")
		contains(t, e.stderr, "node_modules/jest/verdict changed while the gate ran")
	})
}
