package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// A project is a workspace with a spec, and a runner whose state folder is beside it.
type project struct {
	*testing.T
	*Runner
	dir      string
	warnings []string
}

// newProject's loops have a shell command for an agent, and tell each stop to the file "told" outside the workspace.
func newProject(t *testing.T, agent string) *project {
	root, err := Workspace(t.TempDir())
	must(t, err)
	p := &project{T: t, dir: filepath.Join(root, "project")}
	p.Runner, err = Open(Options{Folder: state.Folder(filepath.Join(root, "state")), Say: func(t tone.Tone, line string) {
		if t == tone.Warning {
			p.warnings = append(p.warnings, line)
		}
	}})
	must(t, err)
	t.Cleanup(p.Close)
	quoted, _ := json.Marshal(agent)
	must(t, os.Mkdir(p.dir, 0o755))
	must(t, os.WriteFile(filepath.Join(p.dir, "task.md"), []byte(`---
until: test -f done
sandbox: off
agent_cmd: `+string(quoted)+`
notify: test ! -e ../down && echo $LAPWING_STATE >>../told
---
Work.
`), 0o644))
	return p
}

const asksFirst = `test $LAPWING_LAP = 2 && touch done || echo '{"ask": "May I?"}' >$LAPWING_REPORT`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p *project) request(flags ...spec.Flag) Request {
	return Request{ID: "r", Dir: p.dir, Path: "task.md", Flags: flags}
}

func (p *project) run(flags ...spec.Flag) (Result, error) {
	draft, err := p.Draft(p.Context(), p.request(flags...))
	if err != nil {
		return Result{}, err
	}
	return p.Start(p.Context(), draft, DriveOptions{})
}

func (p *project) resume(c Changes) (Result, error) {
	return p.Resume(p.Context(), "r", c, DriveOptions{})
}

// reaches returns a check that a run has stopped as wanted.
func (p *project) reaches(want string) func(Result, error) Result {
	return func(run Result, err error) Result {
		p.Helper()
		must(p.T, err)
		if run.String() != want {
			p.Fatalf("the run is %s, want %s: %s", run.Outcome, want, run.Detail)
		}
		return run
	}
}

func (p *project) told(want string) {
	p.Helper()
	data, _ := os.ReadFile(filepath.Join(p.dir, "../told"))
	if got := strings.Join(strings.Fields(string(data)), " "); got != want {
		p.Errorf("told %q, want %q", got, want)
	}
}

func flag(name, value string) spec.Flag { return spec.Flag{Name: name, Values: []string{value}} }

func TestARunIsStartedDecidedResumedAndFinished(t *testing.T) {
	t.Parallel()
	p := newProject(t, asksFirst)
	asking := p.reaches("needs_human/question")(p.run())
	signed, err := p.Decide(t.Context(), asking.Status, Decision{Decision: engine.Decision{Kind: engine.Answer, Text: "Yes."}})
	must(t, err)
	if len(signed.Requests) != 1 || signed.Requests[0] != "q1" {
		t.Errorf("it settled %q", signed.Requests)
	}

	run := p.reaches("succeeded/verified")(p.resume(Changes{}))
	handoff, err := os.ReadFile(run.Handoff)
	must(t, err)
	if !strings.Contains(string(handoff), "# Run r: succeeded/verified") || !strings.Contains(string(handoff), run.Next[0]) {
		t.Errorf("the hand-off is:\n%s", handoff)
	}
	p.reaches("succeeded/verified")(p.resume(Changes{}))
	p.told("needs_human succeeded")
}

func TestCancellingAParkedRunNotifies(t *testing.T) {
	t.Parallel()
	p := newProject(t, asksFirst)
	p.reaches("needs_human/question")(p.run())
	for range 2 {
		rep, err := p.Cancel(t.Context(), "r")
		p.reaches("cancelled/requested")(Result{Report: rep}, err)
	}
	p.told("needs_human cancelled")
}

func TestAnExhaustedRunNotifiesByCallsThatCostNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, "true")
	run := p.reaches("exhausted/laps")(p.run(flag("max-laps", "1"), flag("max-effects", "0")))
	var kinds []string
	must(t, p.Engine.Walk("r", func(_ string, r engine.Record) {
		if engine.IsClosing(r.Call) {
			kinds = append(kinds, string(r.Kind))
		}
	}))
	after, err := p.Report("r")
	must(t, err)
	if strings.Join(kinds, " ") != "intent receipt" || after.Used != run.Used {
		t.Errorf("its records are %q, and it has used %v after %v", kinds, after.Used, run.Used)
	}
	p.told("exhausted")
}

func TestANotificationThatFailedIsSentByTheNextResume(t *testing.T) {
	t.Parallel()
	p := newProject(t, "touch done")
	down := filepath.Join(p.dir, "../down")
	must(t, os.WriteFile(down, nil, 0o644))
	p.reaches("succeeded/verified")(p.run())
	if len(p.warnings) != 1 || !strings.Contains(p.warnings[0], "Could not notify") {
		t.Errorf("the warnings are %q", p.warnings)
	}
	must(t, os.Remove(down))
	p.reaches("succeeded/verified")(p.resume(Changes{}))
	p.told("succeeded")
}

func TestAStopThatTheFirstReleaseNotifiedIsNotToldAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t, "touch done")
	draft, err := p.Draft(t.Context(), p.request())
	must(t, err)
	_, err = p.Engine.Create("r", draft.Start)
	must(t, err)
	_, err = p.Engine.Drive(t.Context(), "r", engine.Options{})
	must(t, err)
	must(t, p.Engine.Remark("r", report.RemarkNotified, nil))
	p.reaches("succeeded/verified")(p.resume(Changes{}))
	p.told("")
}

func TestANotificationsKeyIsTheRunWithTheTimeAndNumberOfItsStop(t *testing.T) {
	t.Parallel()
	p := newProject(t, "touch done")
	run := p.reaches("succeeded/verified")(p.run())
	var want string
	must(t, p.Engine.Walk("r", func(_ string, r engine.Record) {
		if r.Kind == engine.KindState {
			want = fmt.Sprintf("r-%d-%d", r.At, r.Seq)
		}
	}))
	event, err := p.eventOf(run.Report, p.dir)
	must(t, err)
	if event.Key != want {
		t.Errorf("the key is %q, want %q", event.Key, want)
	}
}

func TestASpecsEmptyNotifySilencesTheProjects(t *testing.T) {
	t.Parallel()
	p := newProject(t, "true")
	must(t, os.WriteFile(filepath.Join(p.dir, "lapwing.yaml"), []byte("notify: echo project\n"), 0o644))
	for line, want := range map[string]int{"": 1, "notify: []\n": 0} {
		must(t, os.WriteFile(filepath.Join(p.dir, "task.md"), []byte("---\nuntil: test -f done\nsandbox: off\nagent_cmd: touch done\n"+line+"---\nWork.\n"), 0o644))
		draft, err := p.Draft(t.Context(), p.request())
		must(t, err)
		if got := loop.Descriptor.Settings(p.Host, draft.Start).Notices; len(got) != want {
			t.Errorf("with %q, the notices are %v", line, got)
		}
	}
}

func TestARunWhoseResultsCannotBeReadStillNotifies(t *testing.T) {
	t.Parallel()
	p := newProject(t, "true")
	garbled := p.Engine.Flows[loop.Name]
	garbled.Run = func(r *engine.Run) (engine.Outcome, error) {
		err := r.Await(r.Start(engine.Note("lap/1/"+loop.StepApproved, "no approval")))
		return engine.Outcome{State: engine.Succeeded, Cause: engine.Completed}, err
	}
	p.Engine.Flows[loop.Name] = garbled
	if _, err := p.run(); err == nil {
		t.Error("its results were read")
	}
	p.told("succeeded")
}

func TestARunThatIsRefusedLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	p := newProject(t, "touch done")
	if _, err := p.run(flag("until", "true")); !errors.Is(err, engine.ErrRefused) {
		t.Fatalf("a gate that can show nothing gave %v", err)
	}
	if _, err := p.Report("r"); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("its id gives %v", err)
	}
	p.told("")
}

func TestOnlyARepairMayChangeMoreThanTheBudget(t *testing.T) {
	t.Parallel()
	p := newProject(t, `echo '{"give_up": "No."}' >$LAPWING_REPORT`)
	p.reaches("failed/impossible")(p.run())
	another := Changes{Flags: []spec.Flag{flag("agent-cmd", "touch done")}}
	if _, err := p.resume(another); !errors.Is(err, engine.ErrRefused) {
		t.Fatalf("got %v", err)
	}
	another.Repair = true
	p.reaches("succeeded/verified")(p.resume(another))
}

func TestLapStartsARunAndThenGoesOnWithIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, `test $LAPWING_LAP = 2 && touch done || touch begun`)
	p.reaches("sleeping")(p.Lap(t.Context(), p.request(), DriveOptions{}))
	other := p.request()
	other.Path = "other.md"
	if _, err := p.Lap(t.Context(), other, DriveOptions{}); !errors.Is(err, engine.ErrRefused) {
		t.Fatalf("another spec gave %v", err)
	}
	p.reaches("succeeded/verified")(p.Lap(t.Context(), p.request(), DriveOptions{}))
	p.told("succeeded")
}

func TestWhatANotifyScriptImportsIsPutBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, "echo changed >chat.js; touch done")
	p.sh(`echo 'require("./chat")' >index.js; echo original >chat.js; sed -i 's/^notify:.*/notify: true || node index.js/' task.md`)
	p.reaches("exhausted/laps")(p.run(flag("max-laps", "1")))
	if got := p.sh("cat chat.js"); got != "original" {
		t.Errorf("the module holds %q", got)
	}
}

func TestAnAgentIsToldOfBuildOutputThatHidesItsChange(t *testing.T) {
	t.Parallel()
	p := newProject(t, "cat >../prompt; echo 2 | tee calc.js >dist/calc.js; echo 'grep 2 dist/calc.js' >tests/new_test.sh")
	p.sh(`git init -q; echo dist >.gitignore; mkdir dist tests; echo 1 | tee calc.js >dist/calc.js; echo true >tests/old_test.sh
		sed -i 's|^until:.*|until: cat tests/*_test.sh \| sh -e|' task.md`)
	p.reaches("needs_human/approval")(p.run())
	p.sh("grep 'tried beside the new dist/calc.js' ../prompt")
}
