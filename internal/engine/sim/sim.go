// Package sim runs the real engine on a simulated clock and disk, and crashes
// it at every write. A test supplies the flow, the world that its tools act on,
// and the person who attends to it.
package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
)

// Run is the id of the run under test.
const Run = "r"

// maxRounds is how often a run may stop before it is taken to be going nowhere.
const maxRounds = 200

// A Scenario is everything that outlasts a crash, apart from the journal.
// Each history gets a new one, which must be like the last.
type Scenario interface {
	// Setup returns the flows, and the run to make of them.
	Setup() (map[string]engine.Flow, engine.Start)
	// Drive is one visit to a run that has not ended. It does what a person would
	// about s, and drives the run. The machine may crash under it.
	Drive(ctx context.Context, e *engine.Engine, s engine.Status) error
	// Check judges the world against a run that has ended.
	Check(s engine.Status) error
}

// Explore plays a scenario without a crash, and then with one at every write,
// both before and after that write lands. At depth 2 it follows each crash with
// another at every later write, and so on. It returns the number of histories.
func Explore(t *testing.T, depth int, scenario func(*Machine) Scenario) int {
	t.Helper()
	var explore func(crashes []Crash, first int) int
	explore = func(crashes []Crash, first int) int {
		histories, m := 1, Play(t, crashes, scenario)
		for write := first; write <= m.writes && len(crashes) < depth; write++ {
			for _, landed := range []bool{false, true} {
				histories += explore(append(slices.Clip(crashes), Crash{write, landed}), write+1)
			}
		}
		return histories
	}
	return explore(nil, 1)
}

// Play takes one history to its end, and fails the test if anything is amiss.
func Play(t *testing.T, crashes []Crash, scenario func(*Machine) Scenario) *Machine {
	t.Helper()
	m := newMachine(crashes)
	synctest.Test(t, func(t *testing.T) {
		if err := m.play(t.Context(), scenario(m)); err != nil {
			t.Fatalf("with crashes %+v: %v\n%s", crashes, err, m)
		}
	})
	return m
}

func (m *Machine) play(ctx context.Context, scenario Scenario) error {
	flows, start := scenario.Setup()
	for range maxRounds {
		e := &engine.Engine{Store: m, Flows: flows}
		s, err := e.Status(Run)
		if err == nil {
			err = m.replay(e)
		}
		switch {
		case errors.Is(err, journal.ErrNotFound):
			_, err = e.Create(Run, start)
		case err != nil:
		case s.State == engine.Succeeded, s.State == engine.Failed:
			return scenario.Check(s)
		default:
			err = scenario.Drive(ctx, e, s)
		}
		if m.down != errors.Is(err, ErrCrashed) || !m.down && err != nil {
			return fmt.Errorf("down is %t, and the error is: %w", m.down, err)
		}
		if m.down {
			time.Sleep(Jitter(4*time.Second, "boot", m.writes))
			m.down = false
		}
	}
	return errors.New("the run does not end")
}

func (m *Machine) replay(e *engine.Engine) error {
	writes := m.writes
	_, err := e.Replay(Run)
	if m.writes != writes {
		return errors.New("a replay wrote to the journal")
	}
	return err
}

// String lists what is on the disk, a record a line.
func (m *Machine) String() string {
	var b strings.Builder
	for _, r := range m.Log() {
		usage, _ := r.Usage.MarshalJSON() // it cannot fail
		fmt.Fprintf(&b, "%s %-6s %-8s %s %s %s %s", r.Time().UTC().Format("15:04:05.000"), r.Run, r.Kind, r.Call, r.Tool, usage, r.Error)
		switch {
		case r.Outcome != nil:
			fmt.Fprintln(&b, r.Outcome)
		case r.Request != nil:
			fmt.Fprintln(&b, r.Request.ID, r.Request.Kind)
		case r.Decision != nil:
			fmt.Fprintln(&b, r.Decision.Request, r.Decision.Verdict)
		default:
			fmt.Fprintln(&b)
		}
	}
	return b.String()
}
