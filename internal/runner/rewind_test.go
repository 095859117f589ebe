package runner

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
)

// sh runs a script in the workspace, as a person does, and returns the words that it prints.
func (p *project) sh(script string) string {
	p.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = p.dir
	out, err := command.CombinedOutput()
	if err != nil {
		p.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

// rewinds goes back, and checks what a script then prints.
func (p *project) rewinds(at, script, want string, paths ...string) {
	p.Helper()
	snapshots, err := p.Snapshots("r")
	must(p.T, err)
	must(p.T, snapshots.Rewind(p.Context(), at, paths))
	if got := p.sh(script); got != want {
		p.Errorf("after a rewind to %s: got %q, want %q", at, got, want)
	}
}

func TestARewindUndoesOnlyWhatLapsDid(t *testing.T) {
	t.Parallel()
	p := newProject(t, `sed -i "1s/.*/lap$LAPWING_LAP/" both; echo $LAPWING_LAP >dev.db`)
	p.sh("git init -q; printf '.env\ndev.db\n' >.gitignore; printf 'old\n-\nold\n' >both; echo 0 >dev.db; echo A=0 >.env; touch gone")
	p.reaches("exhausted/laps")(p.run(flag("max-laps", "1")))
	p.sh("sed -i '3s/.*/mine/' both; echo between >notes")
	p.reaches("exhausted/laps")(p.resume(Changes{Flags: p.request(flag("max-laps", "2")).Flags}))
	p.sh("echo A=after >.env; rm gone")

	const show = "cat both dev.db notes .env; test ! -e gone"
	p.rewinds("1", show, "lap1 - mine 1 between A=after")
	p.rewinds("0", show, "old - mine 0 between A=after")
	p.sh("echo later >notes")
	p.rewinds("2", show, "lap2 - mine 2 later A=after")
	p.rewinds("0", show, "lap2 - mine 2 later A=0", ".env")

	p.sh("sed -i '1s/$/+mine/' both")
	p.rewinds("0", show, "lap2+mine - mine 0 later A=0")
	if len(p.warnings) == 0 || !strings.Contains(p.warnings[len(p.warnings)-1], "run's work in both") {
		t.Errorf("the warnings are %q", p.warnings)
	}
}

func TestARewindThatWasCutShortCanBeMadeAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t, "echo lap$LAPWING_LAP | tee a >b; touch new$LAPWING_LAP")
	p.reaches("exhausted/laps")(p.run(flag("max-laps", "2")))
	snapshots, err := p.Snapshots("r")
	must(t, err)
	w, err := snapshots.rewindTo("1")
	must(t, err)
	_, err = w.record(t.Context(), snapshots.laps.Latest, w.to)
	must(t, err)
	p.sh("echo lap1 >a") // it got no further
	p.sh("echo mine >notes")

	const show = "cat a b notes; echo new*"
	p.rewinds("1", show, "lap1 lap1 mine new1")
	p.sh("echo lap2 >b") // after a whole rewind, even this is an edit
	p.rewinds("1", show, "lap1 lap2 mine new1")
	p.rewinds("2", show, "lap2 lap2 mine new1 new2")
}

func TestARewindInAnOpenLapIsNoEdit(t *testing.T) {
	t.Parallel()
	p := newProject(t, `echo $LAPWING_LAP >>log; touch lap$LAPWING_LAP
		if test $LAPWING_LAP = 3 && mkdir ../busy; then sleep 600; fi`)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	go func() {
		defer interrupt()
		_ = exec.CommandContext(ctx, "sh", "-c", `until test -e "$0"/../busy; do sleep 0.02; done`, p.dir).Run()
	}()
	draft, err := p.Draft(t.Context(), p.request(flag("max-laps", "4")))
	must(t, err)
	run, _ := p.Start(ctx, draft, DriveOptions{})
	if run.State != engine.Cancelled {
		t.Fatalf("the run is %s", run.Outcome)
	}
	snapshots, err := p.Snapshots("r")
	must(t, err)
	if _, err := snapshots.Diff(); err != nil || !strings.Contains(strings.Join(p.warnings, ""), "no snapshot yet") {
		t.Errorf("a diff gave %v, and the warnings %q", err, p.warnings)
	}

	p.sh("echo before >mine")
	const show = "cat log mine; echo lap*"
	p.rewinds("1", show, "1 before lap1")
	p.sh("echo after >>mine")
	_, err = p.resume(Changes{})
	must(t, err)
	p.rewinds("2", show, "1 2 before after lap1 lap2")
}

func TestARewindUndoesTasksAndTheirTicks(t *testing.T) {
	t.Parallel()
	for _, answer := range []bool{false, true} {
		p := newProject(t, `if test ! -e a; then touch a done; elif test $LAPWING_LAP = 1; then touch b; echo '{"ask": "How?"}' >$LAPWING_REPORT; else touch c; fi`)
		p.sh("printf -- '- [ ] a\n- [ ] b\n\nEnd\n' >TODO.md; sed -i '1a tasks: TODO.md\\nwork_first: true' task.md")
		run := p.reaches("needs_human/question")(p.run())
		p.sh("echo parked >mine")
		if answer {
			_, err := p.Decide(t.Context(), run.Status, Decision{Decision: engine.Decision{Kind: engine.Answer, Text: "So."}})
			must(t, err)
			p.reaches("succeeded/no_regression")(p.resume(Changes{}))
		}
		p.sh("echo Mine >>TODO.md; grep -q x TODO.md")
		p.rewinds("0", "ls; cat mine TODO.md", "TODO.md mine task.md parked - [ ] a - [ ] b End Mine")
	}
}

func TestAPrunedIDIsNotUsedAgainUnasked(t *testing.T) {
	t.Parallel()
	p := newProject(t, "touch done")
	must(t, p.RetireID("r2"))
	must(t, p.refuseIfPruned("r"))
	must(t, p.RetireID("r"))
	if _, err := p.run(); !errors.Is(err, engine.ErrRefused) || !errors.Is(err, journal.ErrExists) || !strings.Contains(err.Error(), "--again") {
		t.Fatalf("got %v", err)
	}
	draft, err := p.Draft(t.Context(), p.request())
	must(t, err)
	draft.Again = true
	p.reaches("succeeded/verified")(p.Start(t.Context(), draft, DriveOptions{}))
}
