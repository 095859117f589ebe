package sim

import (
	"time"

	"github.com/lapwing/lapwing/internal/engine"
)

// A Fault is one way in which the world goes wrong.
type Fault string

const (
	crash       Fault = "crash"
	crashBefore Fault = "crash before a write lands"
	crashAfter  Fault = "crash after a write lands"
	failedWrite Fault = "failed write"
	fullDisk    Fault = "full disk"
	freeze      Fault = "frozen owner"
	twoOwners   Fault = "frozen owner wakes to a new one"

	busy        Fault = "receiver is busy"
	usageLimit  Fault = "usage limit"
	refusal     Fault = "receiver refuses"
	vagueError  Fault = "receiver reports an error, and did nothing"
	actsAndErrs Fault = "receiver acts, and reports an error"
	lostRequest Fault = "lost request"
	lateRequest Fault = "request arrives after its sender gave up"
	lostReply   Fault = "lost reply"
	lateReply   Fault = "late reply"
	unreadFact  Fault = "a rule cannot read its fact"
	backlog     Fault = "slow receiver under a wide fan-out"

	signal       Fault = "signal"
	cancellation Fault = "cancel from another process"
	drain        Fault = "worker drained"
	clockAhead   Fault = "clock jumps ahead"
	clockBack    Fault = "clock jumps back"
)

// Faults lists all that can strike.
var Faults = []Fault{
	crashBefore, crashAfter, failedWrite, fullDisk, freeze, twoOwners,
	busy, usageLimit, refusal, vagueError, actsAndErrs, lostRequest, lateRequest, lostReply, lateReply, unreadFact, backlog,
	signal, cancellation, drain, clockAhead, clockBack,
}

// weather is the faults of one history. Each has a few kinds only, which finds
// more than a little of everything does.
type weather struct {
	strikes  map[int]strike // by write, counted over the whole history
	troubles []Fault        // that an attempt may meet
	stops    []Fault        // that may cut one of the first visits short
	jumps    []Fault
	queued   bool // workers drive the run
}

// A strike is a fault at one write.
type strike struct {
	Fault
	landed bool // the write reached the disk all the same
}

const (
	longestFreeze   = 30 * time.Second
	longestJumpBack = 20 * time.Second
)

func (g generator) weather(j *job) weather {
	w := weather{
		strikes:  map[int]strike{},
		troubles: some(g, 3, busy, usageLimit, refusal, lostRequest, lateRequest, lostReply, lateReply),
		stops:    some(g, 5, signal, cancellation),
		jumps:    some(g, 5, clockAhead, clockBack),
		queued:   g.oneIn(5),
	}
	for range g.IntN(4) {
		w.strikes[1+g.IntN(j.writes())] = strike{pick(g, crash, crash, crash, failedWrite, fullDisk, freeze, freeze), g.oneIn(2)}
	}
	return w
}

// trouble is what an attempt meets on the network, if anything.
func (w *world) trouble(a engine.Attempt) Fault {
	if n := int64(len(w.troubles)); n > 0 && w.roll(5, "trouble", a.Run, a.Call, a.Number) < 2 {
		return w.troubles[w.roll(n, "which", a.Run, a.Call, a.Number)]
	}
	return ""
}

// tamper may set the clock, between one process and the next.
func (w *world) tamper() {
	if w.visits < 2 || len(w.jumps) == 0 || w.roll(2, "jump", w.visits) == 0 {
		return
	}
	jump := w.jumps[w.roll(int64(len(w.jumps)), "way", w.visits)]
	w.struck[jump] = true
	if jump == clockAhead {
		w.skew += w.jitter(w.jitter(48*time.Hour, "far", w.visits), "ahead", w.visits).Truncate(time.Millisecond)
		return
	}
	back := w.jitter(longestJumpBack, "back", w.visits).Truncate(time.Millisecond)
	w.skew, w.leeway = w.skew-back, w.leeway+back
}

func (w *world) strike(f Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.struck[f] = true
}
