package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// BenchmarkLap sets Lapwing's own time a lap against git status, in a repository
// of 20,000 files of which a quarter are protected. The agent and the gate do
// next to nothing, so all of a lap is Lapwing's: snapshots, guard, journal, the gate's copy
// and two sandboxes. Start-up is taken out by comparing a long run with a short one.
func BenchmarkLap(b *testing.B) {
	u := newUser(b)
	u.write("-- lapwing.yaml --\nprotect: ['**/*_test.go']\n")
	u.commitLargeProject()

	empty := newUser(b) // its laps show what one costs whatever the repository's size
	empty.sh("mkdir p0; touch p0/work; git init -q; git add -A; git commit -qm first")

	const laps = 20
	run := func(in *user, n int) time.Duration {
		return timed(func() {
			in.expect("exhausted/laps", "run", "--prompt", "Work.", "--until", "false", "--agent-cmd", "date +%N >>p0/work", "--max-laps", strconv.Itoa(n))
		})
	}
	run(u, 1)
	run(empty, 1)
	var ours, floor, gits time.Duration
	for b.Loop() {
		ours += run(u, laps+1) - run(u, 1)
		floor += run(empty, laps+1) - run(empty, 1)
		for range laps {
			gits += timed(func() { must(b, u.command("git", "status").Run()) })
		}
	}
	b.ReportMetric(ours.Seconds()*1000/float64(b.N*laps), "ms/lap")
	b.ReportMetric(gits.Seconds()*1000/float64(b.N*laps), "ms/git-status")
	b.ReportMetric(float64(ours)/float64(gits), "x-git-status")
	b.ReportMetric(float64(floor)/float64(gits), "floor-x-git-status")

	// The speed does not come from trusting sizes and times.
	e := u.expect("exhausted/laps", "run", "--prompt", "Work.", "--max-laps", "1", "--until", "grep -q 'N0 = 7' p0/q0/f0_test.go",
		"--agent-cmd", `f=p0/q0/f0_test.go; cp -p $f $TMPDIR/t; sed 's/= 0/= 7/' $TMPDIR/t >$f; touch -r $TMPDIR/t $f`)
	contains(b, e.stderr, "put back the protected p0/q0/f0_test.go")
}

// commitLargeProject makes a repository of 20,000 files, a quarter of them tests.
func (u *user) commitLargeProject() {
	for i := range 20_000 {
		path := fmt.Sprintf("%s/p%d/q%d/f%d%s.go", u.dir, i%40, i%1000, i, map[bool]string{true: "_test"}[i/1000%4 == 0])
		must(u, os.MkdirAll(filepath.Dir(path), 0o755))
		must(u, os.WriteFile(path, fmt.Appendf(nil, "package q\n\nconst N%d = %[1]d\n", i), 0o644))
	}
	u.sh("git init -q; git config gc.auto 0; git add -A; git commit -qm first; sleep 2; git status")
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}
