package engine

import (
	"container/heap"
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// pollInterval is how often an owner looks in its inbox.
const pollInterval = 200 * time.Millisecond

var errRequested = errors.New("cancelled on request")

// timeUp ends the context of the run that it names, and of every run beneath it.
type timeUp struct{ run string }

func (timeUp) Error() string { return "time budget used up" }

// A Run is a flow's handle on the engine, for the flow's goroutine alone.
//
// That goroutine does all the bookkeeping too, whenever the flow waits for a
// result. Attempts and timers run elsewhere, and report back through post.
type Run struct {
	*writer
	tools map[string]Tool
	ruleChain

	ctx    context.Context // ends with the caller's or the parent run's, on request, and with the time budget
	cancel context.CancelCauseFunc
	grace  context.Context // ends effectGrace after ctx

	begun       int // calls that the flow has started
	taken       int // receipts that it has been given
	outstanding int // started, and not yet taken by the flow

	heard []Steer // that the flow has been given so far

	// An unfinished call is in one of these places, or under way.
	todo    []*Pending               // to go down the call path
	queued  []*Pending               // waiting behind other reservations, in order
	timers  map[*Pending]*time.Timer // waiting for a time
	blocked []*Pending               // waiting for a person or for more budget
	paced   []*Pending               // waiting behind other paced calls
	inLine  map[*Pending]bool        // waiting for a turn
	after   []func()                 // to do once the batch is on disk
	results results                  // for the flow to take

	hasTurn    map[*Pending]bool // the calls that hold a turn, or are in line for one
	meterQueue []*meterRequest   // of attempts under way, waiting behind other reservations

	underWay    int
	pacing      int            // of those, the paced ones
	starting    sync.WaitGroup // attempts whose goroutines have yet to run
	failing     bool           // the flow has failed: finish what is begun, and begin nothing
	someShort   bool           // a blocked call may lack budget
	stopped     bool
	interrupted error // why the flow cannot go on in this drive
	closing     bool  // the run has stopped, and these are its closing calls

	mu     sync.Mutex
	mail   []func()
	signal chan struct{}
}

func newRun(ctx context.Context, w *writer, toolbox Toolbox, above ruleChain) *Run {
	return &Run{
		writer: w, tools: toolbox.Tools, ruleChain: above.with(w.id, toolbox), ctx: ctx,
		hasTurn: map[*Pending]bool{}, timers: map[*Pending]*time.Timer{}, inLine: map[*Pending]bool{}, signal: make(chan struct{}, 1),
	}
}

// replaying reports whether the run is only being checked. A call then goes no
// further than the journal has it: nothing is recorded, and nothing executed.
func (r *Run) replaying() bool { return r.lease == nil }

func (r *Run) record(record Record) {
	if !r.replaying() {
		r.writer.record(record)
	}
}

// now is the time of day. A replay stands at the moment when the run stopped.
func (r *Run) now() time.Time {
	if !r.replaying() {
		return time.Now()
	}
	if wake := r.outcome.Wake; !wake.IsZero() && wake.UnixMilli() <= r.latest {
		return wake.Add(-time.Millisecond) // it fell due while the run was parking
	}
	return time.UnixMilli(r.latest)
}

// play runs the flow from its beginning, and returns where that leaves the run.
// No attempt is under way when it returns.
func (r *Run) play(flow Flow) Outcome {
	r.ctx, r.cancel = context.WithCancelCause(r.ctx)
	defer r.cancel(nil)
	if limit := r.account.budget.Max(Time); limit < Unlimited/int64(time.Millisecond) && !r.replaying() {
		var stop context.CancelFunc
		r.ctx, stop = context.WithDeadlineCause(r.ctx, r.account.clock.Add(time.Duration(limit)*time.Millisecond), timeUp{r.id})
		defer stop()
	}
	grace, endGrace := context.WithCancel(context.WithoutCancel(r.ctx))
	r.grace = grace
	defer endGrace()
	defer context.AfterFunc(r.ctx, func() {
		if !errors.Is(context.Cause(r.ctx), errDrained) {
			time.AfterFunc(effectGrace, endGrace)
		}
		r.post(r.wakeAll)
	})()
	defer context.AfterFunc(r.account.drain, func() { r.post(r.wakeAll) })()
	if !r.replaying() {
		defer r.poll()()
	}

	r.clearStarted()
	r.openIdentities()
	r.openTurns()
	defer r.closeTurns()
	list := r.account.signedList()
	if list != nil {
		list.forget(r.id)
	}
	outcome := outcomeOf(flow.Run(r))
	// A run ends only once its calls have: none is left half made.
	r.failing = outcome.State == Failed && !r.stopped && r.interrupted == nil
	if r.failing || r.interrupted != nil {
		r.wakeAll()
	}
	for r.outstanding > 0 && !r.stopped {
		if r.results.Len() > 0 {
			r.take(heap.Pop(&r.results).(*Pending))
		} else {
			r.advance()
		}
	}
	for _, timer := range r.timers {
		timer.Stop()
	}
	if r.stopped || r.interrupted != nil {
		outcome = r.markBehind(r.whyStopped())
	}
	if list != nil && outcome.State != NeedsHuman {
		list.forget(r.id)
	}
	return r.handUp(r.holdIfInDoubt(outcome))
}

// advance does the next thing that can be done, or stops the run if nothing can.
func (r *Run) advance() {
	r.readMail()
	for len(r.todo) > 0 || len(r.paced) > 0 && r.pacing < maxPaced {
		if len(r.todo) == 0 {
			r.todo, r.paced = []*Pending{r.paced[0]}, r.paced[1:]
		}
		todo := r.todo
		r.todo = nil
		for _, p := range todo {
			r.admit(p)
			if len(p.facts) > 0 { // reading takes time, and results that have come should not wait for it
				r.readMail()
			}
		}
	}
	switch {
	case r.err != nil:
		r.abandon()
	case r.dirty() || len(r.after) > 0:
		r.flush()
	case r.outstanding == 0:
	case r.underWay > 0 || len(r.queued) > 0 || r.waking() || r.expectsTurn():
		<-r.signal
	case !r.unblock() && !r.dirty() && !r.wakeChildrenBehind() && !r.tellUnlisted():
		r.flush() // a call that unblock tried in vain has yet to give its turn back
		r.stopped = true
	}
}

// flush commits the batch, and only then starts the attempts whose intents it
// holds and shows the flow the results whose receipts it holds.
func (r *Run) flush() {
	if r.commit() != nil {
		return
	}
	after := r.after
	r.after = nil
	for _, do := range after {
		do()
	}
	r.starting.Wait() // quick attempts finish now, and share the next commit
}

// abandon stops a run whose journal cannot be written. What was under way is
// left in doubt, exactly as by a crash.
func (r *Run) abandon() {
	r.cancel(r.err)
	for r.underWay > 0 {
		<-r.signal
		r.readMail()
	}
	r.stopped = true
}

// unblock tries once more the calls that lacked budget, as some may have come back.
func (r *Run) unblock() bool {
	if !r.someShort {
		return false
	}
	blocked := r.blocked
	r.blocked, r.someShort = nil, false
	for _, p := range blocked {
		if p.short == nil {
			r.blocked = append(r.blocked, p)
		} else {
			r.admit(p)
		}
	}
	return len(r.blocked) < len(blocked)
}

// wakeAll sends every waiting call down the path again, to learn that the run is ending.
func (r *Run) wakeAll() {
	for _, timer := range r.timers {
		timer.Stop()
	}
	r.todo = slices.Concat(r.todo, r.queued, r.paced, r.blocked, r.timed(), r.leaveLines())
	r.queued, r.paced, r.blocked = nil, nil, nil
	clear(r.timers)
}

// wakeAnswered sends on the calls that a person has answered for.
func (r *Run) wakeAnswered() {
	for p, timer := range r.timers {
		if p.entry.child != nil && r.isAnswered(p) {
			timer.Stop()
			delete(r.timers, p)
			r.todo = append(r.todo, p)
		}
	}
	r.blocked = slices.DeleteFunc(r.blocked, func(p *Pending) bool {
		heard := r.isAnswered(p)
		if heard {
			r.todo = append(r.todo, p)
		}
		return heard
	})
}

// launch does work on another goroutine once the batch is on disk, and what the
// work returns on this one.
func (r *Run) launch(work func() (then func())) {
	if r.replaying() {
		return
	}
	r.after = append(r.after, func() {
		r.underWay++
		r.starting.Add(1)
		go func() {
			r.starting.Done()
			then := work()
			r.post(func() {
				r.underWay--
				then()
			})
		}()
	})
}

// post has the run's own goroutine call f. It never blocks.
func (r *Run) post(f func()) {
	r.mu.Lock()
	r.mail = append(r.mail, f)
	r.mu.Unlock()
	select {
	case r.signal <- struct{}{}:
	default:
	}
}

func (r *Run) readMail() {
	r.mu.Lock()
	mail := r.mail
	r.mail = nil
	r.mu.Unlock()
	for _, f := range mail {
		f()
	}
}

// poll looks in the inbox, and marks the passing of time often enough that a
// crash gives back at most a hundredth of the time budget, or 15 seconds.
func (r *Run) poll() (stop func() bool) {
	tick := time.Duration(min(r.account.budget.Max(Time)/100, 15_000)) * time.Millisecond
	var timer *time.Timer
	look := func() {
		if r.readInbox() {
			r.cancel(errRequested)
		}
		r.wakeAnswered()
		if time.Since(r.written) >= tick {
			r.record(Record{Kind: KindTick})
		}
		timer.Reset(pollInterval)
	}
	timer = time.AfterFunc(pollInterval, func() { r.post(look) })
	return timer.Stop
}
