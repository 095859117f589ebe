package sim

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/lapwing/lapwing/internal/engine"
)

// The person is honest, and does the least that lets the run go on. Before saying
// whether an effect happened, they wait until nothing more can arrive.

var signer, approvers = func() (ssh.Signer, []string) {
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		panic(err)
	}
	return signer, []string{string(ssh.MarshalAuthorizedKey(signer.PublicKey()))}
}()

// secondTime is in each request to make an effect again for its identity.
const secondTime = "a second time"

func (w *world) create(e *engine.Engine) error {
	start := w.job.start()
	start.Approvers = approvers
	if w.queued {
		start.Queue = "default"
	}
	_, err := e.Create(root, start)
	return err
}

// willRepair gives half of the runs that fail a repair, and half of those another.
func (w *world) willRepair() bool {
	repairs := 0
	for _, e := range w.log {
		if e.run == root && e.Kind == engine.KindRepair {
			repairs++
		}
	}
	return repairs < 2 && (w.roll(2, "repair", repairs) == 0 || w.job.isPlan() && repairs == 0)
}

// attend is one visit to a run that has not ended.
func (w *world) attend(ctx context.Context, e *engine.Engine, s engine.Status) error {
	visit := w.visits
	o := engine.Options{Wait: !w.queued && w.roll(2, "wait", visit) == 0}
	for i, q := range s.Requests {
		if i == 0 || w.roll(4, "all", visit) > 0 {
			if err := e.Decide(ctx, root, w.decide(q), signer); err != nil {
				return err
			}
		}
	}
	switch {
	case s.State == engine.Exhausted:
		o.Budget = w.raise(s)
	case s.State == engine.Failed:
		o.Repair = w.mend
	case s.State == engine.Sleeping && !o.Wait:
		time.Sleep(time.Until(s.Wake) + w.jitter(time.Second, "oversleep", visit))
	}

	driving, stop := context.WithCancel(ctx)
	defer stop()
	how := w.interrupt(driving, visit, stop)
	after, err := e.Drive(driving, root, o)
	if w.queued && err == nil {
		after, err = e.Work(driving, root, time.Second)
	}
	switch {
	case err != nil:
	case w.queued && after.State == engine.Interrupted && driving.Err() != nil:
		w.strike(drain)
	case after.State == engine.Running, after.State == engine.Interrupted:
		return fmt.Errorf("the run was left %s", after.State)
	case after.State == engine.Cancelled && how != "":
		w.strike(how)
	}
	return err
}

// interrupt may stop one of the first visits, at some moment of it.
func (w *world) interrupt(ctx context.Context, visit int, signalled func()) Fault {
	if len(w.stops) == 0 || visit > 4 {
		return ""
	}
	how := w.stops[w.roll(int64(len(w.stops)), "how", visit)]
	w.afoot.Go(func() {
		select {
		case <-ctx.Done():
		case <-time.After(w.jitter(2*time.Second, "stop", visit)):
			if how == signal {
				signalled()
				return
			}
			p := w.boot()
			_, err := p.engine().Cancel(ctx, root)
			p.exit(err)
		}
	})
	return how
}

// raise gives more of what has run out, which may be a deputy's.
func (w *world) raise(s engine.Status) engine.Budget {
	w.mu.Lock()
	defer w.mu.Unlock()
	var d engine.Dimension
	_ = d.UnmarshalText([]byte(s.Cause)) // the engine checks every cause
	most := s.Used[d]
	for _, r := range w.runs {
		if limit := r.start.Budget.Max(d); limit != engine.Unlimited && (r.id == root || r.start.Deputy) {
			most = max(most, limit)
		}
	}
	more := engine.Usage{engine.Laps: 1, engine.Steps: 2, engine.Time: 6000, engine.Tokens: 3000, engine.Cost: 3000, engine.Effects: 1}
	return engine.Budget{d: {Max: most + most/2 + more[d]}}
}

func (w *world) decide(q engine.Request) engine.Decision {
	w.mu.Lock()
	defer w.mu.Unlock()
	var o order
	_ = json.Unmarshal(q.Args, &o) // a question has none
	d := engine.Decision{Request: q.ID}
	switch {
	case q.Kind == engine.InDoubt && w.byTool[[2]string{q.Tool, o.Step}]:
		d.Kind, d.Result = engine.Done, `"done"`
	case q.Kind == engine.InDoubt:
		d.Kind = engine.NotDone
	case strings.HasPrefix(q.Call, "repair/"), strings.Contains(q.Text, secondTime): // it asks whether effects may be made again
		d.Kind = engine.Reject
	case q.Kind != engine.Stalled && w.roll(4, "reject", q.ID) == 0:
		d.Kind = engine.Reject
	case q.List != nil:
		d.Kind, d.Struck = engine.Approve, w.strikeOut(q)
	case q.Kind == engine.Approval:
		d.Kind = engine.Approve
	default:
		d.Kind, d.Text = engine.Answer, "go on"
	}
	return d
}
