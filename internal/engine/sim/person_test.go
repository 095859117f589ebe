package sim_test

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"maps"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/engine/sim"
)

var signer, approvers = func() (ssh.Signer, []string) {
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		panic(err)
	}
	return signer, []string{string(ssh.MarshalAuthorizedKey(signer.PublicKey()))}
}()

// Drive is an honest person, who does the least that lets the run go on.
func (w *world) Drive(ctx context.Context, e *engine.Engine, s engine.Status) error {
	w.visits++
	impatient := w.cancels && w.visits < 6
	switch {
	case impatient && w.visits%2 == 1:
		if _, err := e.Cancel(ctx, sim.Run); err != nil {
			return err
		}
	case s.State == engine.Exhausted:
		if err := w.raise(s); err != nil {
			return err
		}
	case len(s.Requests) > 0:
		if err := e.Decide(ctx, sim.Run, w.decide(s.Requests[0]), signer); err != nil {
			return err
		}
	}
	if impatient { // a signal, at some moment of the run
		var stop func()
		ctx, stop = context.WithTimeout(ctx, sim.Jitter(2*time.Second, "signal", w.visits))
		defer stop()
	}
	after, err := e.Drive(ctx, sim.Run, engine.Options{Budget: maps.Clone(w.budgets[w.root]), Wait: s.State == engine.Sleeping})
	if err == nil && (after.State == engine.Running || after.State == engine.Interrupted) {
		return fmt.Errorf("the run was left %s", after.State)
	}
	return err
}

func (w *world) raise(s engine.Status) error {
	var d engine.Dimension
	err := d.UnmarshalText([]byte(s.Cause))
	more := engine.Usage{engine.Laps: 1, engine.Steps: 2, engine.Time: 2000, engine.Tokens: 80, engine.Cost: 80, engine.Effects: 1}
	if err == nil {
		w.budgets[w.root][d] = engine.Limit{Max: s.Start.Budget.Max(d) + more[d]}
	}
	return err
}

func (w *world) decide(q engine.Request) engine.Decision {
	d, c := engine.Decision{Request: q.ID}, w.calls[q.Call]
	switch {
	case q.Kind == engine.InDoubt && c.happened > 0:
		d.Verdict = engine.Done
	case q.Kind == engine.InDoubt:
		d.Verdict = engine.NotDone
	case c.Rejected:
		d.Verdict = engine.Reject
	case q.Kind == engine.Approval:
		d.Verdict, c.approved = engine.Approve, true
	default:
		d.Verdict, d.Text = engine.Answer, "yes"
	}
	return d
}
