package plan

import (
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/spec"
)

func TestAServersProgramIsHeldWhileAChildLoopsLapIsOpen(t *testing.T) {
	t.Parallel()
	p := newProject(t, "-- server.sh --\n")
	services := map[string]spec.Service{"shop": {Command: []string{"sh", "server.sh"}}}
	needs := flow.Needs{Workspace: p.Dir, Claim: flow.Own}
	needs.Policy.Project, needs.Policy.Catalog.Services = p.Dir, services
	drive := func(work func()) {
		release, err := p.Host.NewEnvironment("r", needs).Open(t.Context())
		p.Must(err)
		work()
		release(engine.Cancelled)
	}
	wantStart := func(when string, want bool) {
		t.Helper()
		_, err := p.Host.Services.Discover(t.Context(), p.Dir, services) // the program is no server, and so always fails
		if refused := strings.Contains(err.Error(), "server.sh has changed"); refused == want {
			t.Errorf("%s: %v", when, err)
		}
	}

	drive(func() { p.Write("server.sh", "exit 1") })
	wantStart("after a person's edit, with no lap open", true)

	p.Must(files.Write(loop.LapFile(p.Host.Host, "r/1"), []byte("{}"), 0o600))
	drive(func() { p.Write("server.sh", "exit 2") })
	drive(func() { wantStart("after an edit in a lap", false) })

	// Where the clock is coarse, a save may at first leave the change time as it was.
	left, err := files.StampTarget(p.Dir + "/server.sh")
	for now := left; err == nil && now.Changed == left.Changed; now, err = files.StampTarget(p.Dir + "/server.sh") {
		p.Write("server.sh", "exit 3")
	}
	drive(func() { wantStart("after a person's edit, while the run was stopped", true) })
}
