// Package runner is the application. Starting, resuming, cancelling, deciding and finishing a
// run are each written once, here. The command line, the page, hooks, schedules, workers and
// the Go package are front ends, which call these and show the [report.Report] that comes back.
//
//	draft.go    from a user's request to what a run is started with
//	start.go    Start
//	resume.go   Resume
//	cancel.go   Cancel
//	decide.go   Decide
//	steer.go    Steer
//	finish.go   Finish: all that is done when a run stops, whoever stopped it
package runner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/journal/postgres"
	"github.com/lapwing/lapwing/internal/journal/sqlite"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/runner/trace"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// A Runner is an open state folder, and the engine that drives its runs.
type Runner struct {
	Folder  state.Folder
	Journal *journal.Journal
	Engine  *engine.Engine
	Host    *flow.Host

	say        tone.Printer
	flushTrace func()
	isWorker   bool
}

// Options say which state folder to open, and who is listening. All may be left out.
type Options struct {
	// Folder is state.Default unless set.
	Folder state.Folder
	// Workspace, if set, is a folder that agents will work in. A state folder inside it is refused.
	Workspace string
	// Say hears warnings, and what the runner does unasked.
	Say tone.Printer
	// Live sees each line that a run's commands print.
	Live func(line string)
}

// Open opens a state folder, and makes it if need be.
func Open(o Options) (*Runner, error) {
	o, err := o.withDefaults()
	if err != nil {
		return nil, err
	}
	if err := checkOutside(o.Folder, o.Workspace); err != nil {
		return nil, err
	}
	j, err := openJournal(o.Folder)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.EvalSymlinks(o.Folder.String())
	if err != nil {
		return nil, errors.Join(err, j.Close())
	}
	r := &Runner{Folder: state.Folder(dir), Journal: j, say: o.Say}
	r.Engine = &engine.Engine{Store: j, Machine: j.Machine}
	r.Host = flow.NewHost(r.Engine, dir, os.Environ(), func(line string) { o.Live(text.StrikeKeys(line)) })
	r.Engine.Flows = flows.New(r.Host)
	r.Engine.Variables = r.variablesOf
	r.flushTrace = trace.Attach(r.Engine, func(err error) { r.warn("Traces are not being sent: %v", err) })
	return r, nil
}

func (o Options) withDefaults() (Options, error) {
	if o.Say == nil {
		o.Say = func(tone.Tone, string) {}
	}
	if o.Live == nil {
		o.Live = func(string) {}
	}
	if o.Folder != "" {
		return o, nil
	}
	var err error
	o.Folder, err = state.Default()
	return o, refuse(err)
}

// SharedStore returns the URL of the journal that takes the place of the state folder's own, if any.
func SharedStore() string { return strings.TrimSpace(os.Getenv(machine.StoreVariable)) }

func openJournal(folder state.Folder) (*journal.Journal, error) {
	url := SharedStore()
	if url == "" {
		return sqlite.Open(folder.String())
	}
	j, err := postgres.Connect(folder.String(), url)
	if err != nil {
		return nil, engine.Refuse("%s: %w", machine.StoreVariable, err)
	}
	return j, nil
}

// Close sends the last traces, ends the connections to outside tools, and closes the journal.
func (r *Runner) Close() {
	r.flushTrace()
	r.Host.Services.Close()
	_ = r.Journal.Close() // every commit is on disk already
}

// Report reads where a run stands.
func (r *Runner) Report(id string) (report.Report, error) {
	s, err := r.Engine.Status(id)
	if err != nil {
		return report.Report{}, err
	}
	return report.Read(r.Host, s)
}

// CheckOutside refuses a workspace whose agents would have the state folder to hand.
func (r *Runner) CheckOutside(workspace string) error { return checkOutside(r.Folder, workspace) }

func checkOutside(folder state.Folder, workspace string) error {
	if workspace != "" && files.Within(workspace, folder.String()) {
		return engine.Refuse("the state folder %s is inside the workspace, where the agent could change it; run from a project's folder, or set LAPWING_HOME to one outside", folder)
	}
	return nil
}

func (r *Runner) warn(format string, args ...any) { r.say(tone.Warning, fmt.Sprintf(format, args...)) }

// refuse marks an error as the user's to mend, which came before anything ran. Nil stays nil.
func refuse(err error) error {
	if err == nil {
		return nil
	}
	return engine.Refuse("%w", err)
}
