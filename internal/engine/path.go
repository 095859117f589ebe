package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"
)

// This file is the call path. Every call of every flow takes it:
//
//	grant -> rules -> approval -> reserve budget -> signed list -> journal intent
//	      -> execute -> journal receipt -> settle budget -> result to the flow
//
// A call may stop at any stage, and comes back to the top when what it waited
// for has happened: a decision, a timer, a settled reservation, a new process.
// The stages read only the history, so they cannot tell those apart.

const (
	// maxFaults is how many of a call's attempts may end without a result.
	maxFaults = 6
	// maxParks is how many more may end in a Retry that parks. A long call can
	// meet a usage limit again and again, and nothing is wrong with it.
	maxParks = 48
	// maxPaced is how many calls with Call.Paced a run has under way at once.
	maxPaced = 4
)

// effectGrace is how long an effect under way may take to finish after its run
// is told to stop. Cutting it off would only put it in doubt.
const effectGrace = 2 * time.Second

// admit takes a call as far down the path as it can go. A stage that returns
// false has put the call somewhere to wait, or has finished it.
func (r *Run) admit(p *Pending) {
	if r.err != nil { // nothing can be recorded, so no stage would see that the call had moved on
		return
	}
	p.permitted = p.permitted && !p.unlisted && len(p.facts) == 0 // it may have waited for hours
	p.short, p.childShort, p.paused, p.unlisted = nil, nil, false, false
	p.tool = r.tools[p.Tool]
	if p.body != nil {
		p.tool = *p.body
	}
	r.takeUpTurn(p)
	r.reopen(p)
	r.reuse(p)
	if r.decided(p) && !r.shareResult(p) && r.repeatable(p) && r.alive(p) && r.due(p) && r.stillToDo(p) && r.permit(p) && !r.lookUp(p) {
		r.begin(p)
	}
	r.reviewTurn(p)
}

// alive reports whether the run may still begin calls. If it is stopping, p is blocked or dropped.
func (r *Run) alive(p *Pending) bool {
	switch {
	case r.failing && p.EvenOnFailure && !r.replaying():
		p.Free = true // or a budget could turn the failure into a stop
		return true
	case r.failing && !p.entry.doubtful():
		r.withhold(p)
		r.take(p) // nobody wants its result, and nothing is lost without it
	case r.ctx.Err() != nil || r.draining() || r.interrupted != nil:
		r.withhold(p)
		r.blocked = append(r.blocked, p)
	default:
		return true
	}
	return false
}

// begin reserves the budget, journals the intent, and executes once that is on disk.
func (r *Run) begin(p *Pending) {
	if r.serveStandIn(p) || r.serveBuiltin(p) {
		return
	}
	intent := Record{Class: p.tool.Class, Key: r.keyFor(p), Reusable: r.start.Preview && p.isReusable()}
	if r.needsTurn(p) {
		intent.Facts = p.facts
	}
	if !r.reserve(p, &intent) {
		return
	}
	paced := 0
	if p.Paced {
		paced = 1
	}
	r.pacing += paced
	attempt := r.attempt(p)
	meter := &Meter{run: r, call: p.Name, initial: intent.Usage.metered()}
	attempt.Meter = meter
	attempt.Intent = r.seq
	effects := intent.Usage[Effects]
	r.launch(func() func() {
		reply, err := p.tool.Execute(r.contextFor(p.tool.Class), attempt)
		return func() {
			r.pacing -= paced
			reply.Usage = reply.Usage.AtLeast(meter.total)
			r.endAttempt(p, reply, err)
			r.account.release(meter.initial.Plus(Usage{Effects: effects}))
		}
	})
	if len(p.facts) > 0 { // they would grow old while the calls behind it are judged
		r.flush()
	}
}

// reserve journals the intent if the budget covers the call.
func (r *Run) reserve(p *Pending, intent *Record) bool {
	r.account.admission.Lock()
	defer r.account.admission.Unlock()
	if r.closing { // a run that has spent everything must still be able to say so
		return r.intend(p, intent, Usage{})
	}
	cost, need := r.price(p)
	short, wait := r.account.afford(need, r.wakeQueue)
	if left, run := r.timeLeft(p.Headroom[Time]); short == nil && left <= 0 {
		short = &shortage{dimension: Time, run: run}
	}
	switch {
	case short != nil:
		p.short, r.someShort = short, true
		r.withhold(p)
		r.blocked = append(r.blocked, p)
	case need[Laps] > 0 && r.account.lapsLeft <= 0 && p.entry.attempts == 0:
		p.paused = true
		r.blocked = append(r.blocked, p)
	case p.Paced && r.pacing >= maxPaced:
		r.paced = append(r.paced, p)
	case wait:
		r.queued = append(r.queued, p)
	case !r.replaying() && r.takeEntry(p, intent):
		return r.intend(p, intent, cost)
	}
	return false
}

// intend journals the intent, and sets its cost aside.
func (r *Run) intend(p *Pending, intent *Record, cost Usage) bool {
	intent.Kind, intent.Call, intent.Tool = KindIntent, p.Name, p.Tool
	intent.Usage, intent.Payload = cost, p.args
	intent.Item = r.itemOf(p)
	r.record(*intent)
	r.account.hold(cost.pooled())
	r.account.lapsLeft -= cost[Laps]
	return r.err == nil
}

// price returns what an attempt is charged before it begins, and what must be
// left of the budget for it to begin.
func (r *Run) price(p *Pending) (cost, need Usage) {
	if p.StandIn != nil {
		if !p.Free {
			cost[Steps] = 1
		}
		return cost, cost
	}
	if !p.isBuiltin() { // a timer uses nothing, and a child pays call by call
		cost = r.account.largestReservation(p.Reserve.metered(), p.UpTo.metered())
	}
	if p.entry.lost() == 0 {
		cost[Laps] = max(p.Reserve[Laps], 0)
		if !p.Free {
			cost[Steps] = 1
		}
		if !p.isBuiltin() && p.tool.Class.Irreversible() {
			cost[Effects] = 1
		}
	}
	need = cost.Plus(p.Headroom.positive())
	return cost, need.AtLeast(r.meters[p.Tool]).AtLeast(p.entry.need)
}

// wakeQueue admits waiting calls in their order, until one has to wait again.
func (r *Run) wakeQueue() {
	r.post(func() {
		r.admitRequests()
		queue := r.queued
		r.queued = nil
		for len(queue) > 0 && len(r.queued) == 0 {
			r.admit(queue[0])
			if len(r.queued) == 0 {
				queue = queue[1:]
			}
		}
		r.queued = queue
	})
}

// timeLeft returns the milliseconds that a call may take, and the run whose
// budget sets that limit.
func (r *Run) timeLeft(headroom int64) (left int64, run string) {
	left = Unlimited
	for at := r.account; at != nil; at = at.parent {
		limit := at.budget.Max(Time)
		if limit == Unlimited || at != r.account && r.replaying() {
			continue
		}
		elapsed := r.elapsed
		if !r.replaying() {
			elapsed = time.Since(at.clock).Milliseconds()
		}
		if own := limit - elapsed - min(max(headroom, 0), limit/3); own < left {
			left, run = own, at.run
		}
	}
	return left, run
}

func (r *Run) attempt(p *Pending) Attempt {
	a := Attempt{Run: r.id, Call: p.Name, Args: p.args, Attachment: p.Attachment, Key: r.key(p.Name), Number: p.entry.attempts, Reserved: p.entry.reserved}
	a.Remark = r.remark
	a.Left, a.Enforced = r.account.left()
	a.Left[Time], _ = r.timeLeft(p.Headroom[Time])
	return a
}

// key returns a call's idempotency key. It comes from the run's seed, not its
// id, so that a later run with the same id does not look like a duplicate.
func (h *history) key(call string) string {
	if c := h.callsLike(call)[call]; c != nil && c.key != "" {
		return c.key
	}
	return derive(h.start.Seed, call)
}

// keyFor returns the key of p's next attempt, if it is not the one that its name gives. A receiver
// may answer a key with the refusal that it gave before, so a repair of a refusal has a new one.
func (r *Run) keyFor(p *Pending) string {
	c := p.entry
	switch {
	case c.unknown > 0:
		return c.key
	case c.spentKeys > 0: // and a person has said that nothing happened
		return derive(r.start.Seed, fmt.Sprint(p.Name, "\x00", c.refusals, "\x00", c.spentKeys))
	case p.Key == "" && c.refusals > 0:
		return derive(r.start.Seed, fmt.Sprint(p.Name, "\x00", c.refusals))
	}
	return p.Key
}

func derive(seed, name string) string {
	sum := sha256.Sum256([]byte(seed + "\x00" + name))
	return hex.EncodeToString(sum[:16])
}

func (r *Run) contextFor(class Class) context.Context {
	if class.Irreversible() {
		return r.grace
	}
	return r.ctx
}

// endAttempt journals how an attempt ended.
func (r *Run) endAttempt(p *Pending, reply Reply, err error) {
	failure, _ := errors.AsType[*Failure](err)
	over, _ := errors.AsType[*OverBudget](err)
	switch {
	case err == nil:
		r.succeed(p, reply)
	case over != nil && !p.tool.Class.Irreversible():
		r.record(Record{Kind: KindFault, Call: p.Name, Error: over.Error(), Usage: reply.Usage.metered(), Need: over.Need, Stopped: true})
		r.todo = append(r.todo, p)
	case failure != nil && r.failsAgain(p, failure):
		r.askAboutRetry(p, failure, reply.Usage)
	case failure != nil && (p.entry.lost() == 1 || r.closing || !p.tool.Class.Irreversible()):
		// A refusal says nothing of an earlier attempt whose reply was lost. For a
		// closing call that is no matter: it is made again, with its key, at the next Close.
		receipt := failureReceipt(failure, reply.Usage)
		receipt.Refused = p.isEffect() && !failure.Unsure && failure.Code != CodeBadResult
		r.finish(p, receipt)
	default:
		r.fault(p, err, reply.Usage)
	}
}

// fault journals an attempt with no result, and sends the call round again.
func (r *Run) fault(p *Pending, err error, used Usage) {
	c := p.entry
	fault := Record{Kind: KindFault, Call: p.Name, Error: asStored(err.Error()), Usage: used.metered(), Doubt: true, Stopped: r.ctx.Err() != nil}
	pause := backoff(c.faults + c.parks)
	retry, _ := errors.AsType[*Retry](err)
	if retry != nil {
		fault.Doubt, fault.Park, fault.Code = false, retry.Park, asStored(retry.Code)
		if retry.After > 0 {
			pause = retry.After
		}
	} else if fault.Usage == (Usage{}) {
		fault.Usage = c.reserved // unmeasured, so all of it may be gone
	}
	if retry != nil && retry.Stop {
		fault.Stopped = true
		r.interrupted = retry
		r.wakeAll()
	} else if !fault.Stopped || retry != nil {
		fault.Wake = time.Now().Add(pause).UnixMilli()
	}
	r.record(fault)
	r.todo = append(r.todo, p)
}

func (r *Run) succeed(p *Pending, reply Reply) {
	value, err := payload(reply.Value)
	switch {
	case err == nil:
		r.finish(p, Record{Payload: value, Usage: reply.Usage.metered()})
	case p.entry.doubtful(): // as a failure, a repair would send it again
		r.fault(p, errors.New("bad result: "+err.Error()), reply.Usage)
	default:
		r.fail(p, &Failure{Message: "bad result: " + err.Error()}, reply.Usage)
	}
}

func (r *Run) fail(p *Pending, f *Failure, used Usage) {
	r.withhold(p)
	r.finish(p, failureReceipt(f, used))
}

func failureReceipt(f *Failure, used Usage) Record {
	return Record{Error: asStored(cmp.Or(f.Message, "failed")), Code: asStored(f.Code), Usage: used.metered()}
}

func (r *Run) deny(p *Pending, why string) {
	r.fail(p, &Failure{Code: CodeDenied, Message: why}, Usage{})
}

// finish journals a receipt, which settles the budget. The flow gets the result
// once that is on disk.
func (r *Run) finish(p *Pending, receipt Record) {
	if r.replaying() {
		return
	}
	receipt.Kind, receipt.Call, receipt.Tool = KindReceipt, p.Name, p.Tool
	receipt.Final = receipt.Error != "" && (p.Final || receipt.Code == CodeBadResult && p.tool.Class.Irreversible())
	receipt.Doubt = p.entry.mayHaveHappened(&receipt)
	r.returnEntry(p, &receipt)
	r.record(receipt)
	r.endTurn(p)
	if !p.isBuiltin() && (p.permitted || p.entry.attempts > 0) {
		r.observe(receipt.endEvent(r.id))
	}
	r.after = append(r.after, func() { r.deliver(p) })
	if p.builtin.ahead != nil || p.builtin.ask != "" && p.args != nil {
		r.after = append(r.after, r.listDecided)
	}
	if p.Tool == ToolChild {
		r.retryWatches(p)
	}
}
