package main

import (
	"strings"
	"testing"

	"github.com/lapwing/lapwing"
)

func TestTheCommandWorksOnAGraphsRuns(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	o := lapwing.Options{ID: "g1", Home: u.root + "/state", Workspace: u.dir}
	g := lapwing.Graph[string]{Name: "ship", Steps: []lapwing.Step[string]{{Name: "confirm", Do: func(r *lapwing.Run, s *string) error {
		*s = "shipped"
		return r.Approve("Ship it?")
	}}}}
	if r, err := g.Run(t.Context(), "", o); r.State != lapwing.NeedsHuman {
		t.Fatal(err)
	}
	contains(t, u.sh("lapwing list; lapwing show g1; lapwing cancel g1"), "needs_human/approval", "Ship it?", "cancelled (requested)")
	u.sh("lapwing approve g1")
	if e := u.lapwing("resume", "g1"); e.exit != 2 || !strings.Contains(e.stderr, `the Go program that has the graph "ship"`) {
		t.Errorf("resume: exit %d\n%s", e.exit, e.stderr)
	}
	if r, err := g.Resume(t.Context(), o); err != nil || r.Output != "shipped" {
		t.Fatalf("got %+v, %v", r, err)
	}
	contains(t, u.sh("lapwing log -v g1"), "step/1/confirm: done", `"shipped"`)
}
