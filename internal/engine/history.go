package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/journal"
)

// A history is all that a run's records add up to. Only apply changes it, both
// as records are written and as they are read back, so a resumed run knows
// exactly what the run before it knew.
type history struct {
	id       string
	seq      int64
	start    Start
	created  time.Time
	outcome  Outcome
	changed  int64 // the record that set it
	migrated int64 // the record that last changed its flow's version
	latest   int64 // when the last record was made, in Unix milliseconds
	elapsed  int64
	account  *account

	// playable says that a flow can play on it: it has been through every record, and can find every call.
	// Any other history only tells where the run stands. It may skim, and forgets each call that succeeds.
	playable   bool
	checkpoint int64 // the latest

	// A playable history has these if its flow has BulkAfter.
	outline   *outline
	archive   *archive
	toArchive []*entry // oldest first

	calls    map[string]*entry
	closings map[string]*entry // kept apart, since no flow knows of them
	receipts int
	repair   Repair // the latest
	repaired int64  // its record, while it lacks the calls that were archived by then
	requests []*request
	children []*entry         // the calls that started child runs, in order
	places   map[string]int   // of those calls, by the child's id
	passed   map[string]bool  // places that failed the run, and were repaired
	meters   map[string]Usage // by tool: 1 for tokens and for cost, once it has reported any

	deliveries map[string][]Steer // by the call that they were for
	variables  map[string]string  // hashes of the values that it is bound to

	repairedFor string // of a child: the call of its parent's that last repaired it

	unattended bool // its latest drive was to take it to its end

	// since is what people have done since the state last changed.
	since struct{ raised, repaired, decided bool }
}

// An entry is what the journal knows of one call.
type entry struct {
	name                string
	tool                string
	class               Class
	key                 string          // if it is not its name's
	args                json.RawMessage // of an attempt that has no receipt yet
	attempts            int
	faults, parks       int   // attempts held against it, and those that it slept after
	unknown             int   // attempts that may have happened
	stray               bool  // and one of them may yet. See Outcome.Stray.
	sent                int64 // when the first of those began
	wake                int64
	park                bool
	lastFault, lastCode string
	counted             Usage // charged once, and returned if nothing happened
	reserved            Usage // charged for the latest attempt, until that is settled
	need                Usage // of a request that the budget refused its latest attempt
	request             *request
	approved            string   // the hash of the arguments that a person approved
	approvedFor         string   // and what they were told
	facts               []string // the keys of those on which its attempts in doubt were permitted
	receipt             *Record
	place               int  // of its receipt, among the run's
	forgotten           bool // it failed, and a repair has dropped that receipt

	stoodIn bool  // it is a call to a tool that was not made. See StandIn.
	started bool  // by the flow, in this play
	notable bool  // a skim must show it, however many like it the run has
	charged Usage // since its last receipt

	errored   bool   // it failed, and may have happened all the same
	retried   bool   // another call has taken up that doubt, or its child run
	inherited int    // of its attempts in doubt, those that it took up so
	repairs   int    // how many the run had had at its latest attempt
	byRepair  bool   // a repair lies between it and the attempt that it took up
	refusals  int    // how often it was refused, and then repaired
	spentKeys int    // how many of its keys were answered with an error again. See askAboutRetry.
	item      string // see Call.Item
	listed    string // the entry that it has taken from a signed list

	childID   string
	child     *history // attached from when it is loaded until its receipt
	failedRun *history // a Follower keeps it after that if it may go on, so as to read no record twice
	adopted   bool     // its child began under an earlier call
}

func newHistory(id string, parent *account) *history {
	return &history{
		id: id, account: newAccount(id, parent),
		calls: map[string]*entry{}, closings: map[string]*entry{}, passed: map[string]bool{}, meters: map[string]Usage{},
		variables: map[string]string{}, places: map[string]int{},
	}
}

// newPlayableHistory is newHistory for a top-level run whose flow is to play.
func newPlayableHistory(id string) *history {
	h := newHistory(id, nil)
	h.playable = true
	return h
}

func (h *history) newChild(id string) *history {
	child := newHistory(id, h.account)
	child.playable = h.playable
	return child
}

func (h *history) entry(name string) *entry {
	calls := h.callsLike(name)
	c := calls[name]
	if c == nil {
		c = &entry{name: name}
		calls[name] = c
	}
	return c
}

// callsLike returns the calls among which the one of that name is kept.
func (h *history) callsLike(name string) map[string]*entry {
	if IsClosing(name) {
		return h.closings
	}
	return h.calls
}

func (h *history) apply(r *Record) error {
	if (r.Kind == KindStart) != (h.seq == 0) {
		return errors.New("a run has one start, its first record")
	}
	h.seq++
	r.Seq, h.latest, h.elapsed = h.seq, r.At, r.Elapsed
	if err := h.applyByKind(r); err != nil {
		return err
	}
	if h.outline != nil {
		h.outlineRecord(r)
	}
	return nil
}

func (h *history) applyByKind(r *Record) error {
	switch {
	case r.Kind == KindStart && r.Start != nil:
		h.start, h.created = *r.Start, r.Time()
		h.start.Input = r.Payload
		h.account.budget = r.Start.Budget
		maps.Copy(h.variables, r.Variables)
		h.outcome = Outcome{State: Interrupted}
	case r.Kind == KindState && r.Outcome != nil:
		return h.applyState(r)
	case r.Kind == KindIntent:
		h.applyIntent(r)
	case r.Kind == KindCharge:
		h.applyCharge(r)
	case r.Kind == KindFault:
		h.applyFault(r)
	case r.Kind == KindPostponed:
		h.entry(r.Call).putOff(r)
	case r.Kind == KindAbsent:
		h.neverHappened(h.entry(r.Call))
	case r.Kind == KindReceipt:
		h.applyReceipt(r)
	case r.Kind == KindRequest && r.Request != nil:
		return h.applyRequest(r)
	case r.Kind == KindReopen:
		h.applyReopen(r)
	case r.Kind == KindBinding:
		maps.Copy(h.variables, r.Variables)
	case r.Kind == KindDecision && r.Decision != nil:
		return h.applyDecision(r.Decision)
	case r.Kind == KindSteer && r.Steer != nil:
		return h.applySteer(r)
	case r.Kind == KindDelivery && r.Delivery != nil:
		return h.applyDelivery(r.Delivery)
	case r.Kind == KindBudget:
		h.applyBudget(r.Budget)
		h.repairedFor = cmp.Or(r.Call, h.repairedFor)
	case r.Kind == KindRepair:
		h.applyRepair(r)
	case r.Kind == KindMigration:
		h.applyMigration(r)
	case r.Kind == KindCheckpoint:
		h.applyCheckpoint(r)
	case r.Kind == KindRemark, r.Kind == KindTick, r.Kind == KindWithheld:
	default:
		return fmt.Errorf("unknown record %q", r.Kind)
	}
	return nil
}

func (h *history) applyCheckpoint(r *Record) {
	h.checkpoint = r.Seq
	for _, tally := range r.Omitted {
		h.account.charge(tally.Charged)
	}
}

// applyStored is apply for a record that was read back, and so should fit.
func (h *history) applyStored(r *Record) error {
	h.seq = r.Seq - 1 // a skim has gaps
	if err := h.apply(r); err != nil {
		return fmt.Errorf("%w: run %s, record %d: %w", journal.ErrDamaged, h.id, r.Seq, err)
	}
	h.archiveSettled()
	return nil
}

func (h *history) applyState(r *Record) error {
	if err := checkTransition(h.outcome.State, *r.Outcome); err != nil {
		return err
	}
	h.outcome, h.changed = *r.Outcome, r.Seq
	h.outcome.Output = r.Payload
	if r.Outcome.Stray {
		for _, c := range h.calls {
			c.stray = c.unknown > 0
		}
	}
	if h.outcome.State == Running {
		h.unattended = !h.outcome.SomeLaps
	}
	h.since.raised, h.since.repaired, h.since.decided = false, false, false
	return nil
}

func (h *history) applyIntent(r *Record) {
	c := h.entry(r.Call)
	if c.unknown == 0 {
		c.sent, c.class, c.key = r.At, r.Class, r.Key
	}
	if c.lost() == 0 {
		c.facts = r.Facts
	}
	c.attempts++
	c.errored = false
	c.stoodIn = r.StandIn != "" && r.Tool != ToolNote && r.Tool != ToolPerson
	c.item = r.Item
	c.repairs = h.repair.Number
	c.listed = cmp.Or(r.Entry, c.listed)
	c.unknown++
	c.tool, c.args, c.wake, c.park, c.request = r.Tool, r.Payload, r.Wake, r.Park, nil
	c.counted, c.reserved = c.counted.Plus(r.Usage.counted()), r.Usage.metered()
	h.charge(c, r.Usage)
	if r.Child != "" && c.childID == "" {
		c.childID = r.Child
		h.adoptChild(c)
	}
}

// applyCharge replaces an attempt's reservation with the total of its requests so far.
func (h *history) applyCharge(r *Record) {
	c := h.entry(r.Call)
	h.settleBudget(c, r.Usage)
	c.reserved = r.Usage.metered()
}

func (h *history) applyFault(r *Record) {
	c := h.entry(r.Call)
	c.need = r.Need
	if r.Spent {
		c.spentKeys++
	}
	h.meter(c.tool, r.Usage)
	h.settleBudget(c, r.Usage)
	c.putOff(r)
	if !r.Doubt {
		c.unknown--
		if c.unknown == 0 {
			h.neverHappened(c)
		} else if c.lost() == 0 {
			h.refundCounted(c)
		}
	}
}

// putOff sets when the call is next tried, and counts a try against it.
func (c *entry) putOff(r *Record) {
	c.wake, c.park, c.lastFault, c.lastCode = r.Wake, r.Park, r.Error, r.Code
	switch {
	case r.Stopped:
	case r.Park:
		c.parks++
	default:
		c.faults++
	}
}

func (h *history) neverHappened(c *entry) {
	h.refundCounted(c)
	c.unknown, c.inherited, c.stray, c.reserved = 0, 0, false, Usage{}
}

func (h *history) applyReceipt(r *Record) {
	c := h.entry(r.Call)
	c.receipt = new(*r) // r is only lent
	h.meter(r.Tool, r.Usage)
	switch {
	case c.child != nil: // it has charged this account call by call
		c.child = nil
	case c.childID != "":
		h.account.charge(r.Usage.pooled())
	default:
		h.settleBudget(c, r.Usage)
	}
	if !IsClosing(r.Call) {
		h.receipts++
	}
	c.errored = c.mayHaveHappened(r)
	if c.errored {
		c.lastFault = r.Error
	} else {
		c.args, c.listed = nil, ""
	}
	c.place, c.unknown, c.inherited, c.request = h.receipts, 0, 0, nil
	if !h.playable && r.Error == "" {
		delete(h.calls, r.Call)
	}
}

// settleBudget replaces a reservation with what was used, which may be more.
func (h *history) settleBudget(c *entry, used Usage) {
	h.charge(c, used.metered().minus(c.reserved))
	c.reserved = Usage{}
}

func (h *history) refundCounted(c *entry) {
	h.charge(c, Usage{}.minus(c.counted))
	c.counted = Usage{}
}

func (h *history) charge(c *entry, u Usage) {
	c.charged = c.charged.Plus(u)
	h.account.charge(u)
}

// meter notes that a tool uses tokens or money. From then on it starts only
// while some are left, even for a flow that reserves none.
func (h *history) meter(tool string, used Usage) {
	if used = used.metered(); used != (Usage{}) {
		known := h.meters[tool]
		h.meters[tool] = Usage{Tokens: max(known[Tokens], min(used[Tokens], 1)), Cost: max(known[Cost], min(used[Cost], 1))}
	}
}

func (h *history) applyBudget(budget Budget) {
	for _, d := range Dimensions {
		if Cause(d.String()) == h.outcome.Cause && budget.Max(d) > h.account.budget.Max(d) {
			h.since.raised = true
		}
	}
	h.account.budget = budget
}

func (h *history) used() Usage {
	used := h.account.used()
	used[Time] = h.elapsed
	return used
}

// ready reports whether driving the run could get it any further.
func (h *history) ready() bool {
	return h.outcome.State == Running || transitions[h.outcome.State].ready(h)
}

func (h *history) overdue() bool {
	return !h.outcome.Wake.IsZero() && !time.Now().Before(h.outcome.Wake)
}

// childBehind reports whether the run is a child that stopped behind a turn. Its own journal cannot tell when that ends.
func (h *history) childBehind() bool { return h.outcome.Behind && h.start.Parent != "" }

func (h *history) hasDecision() bool {
	return h.since.decided || slices.ContainsFunc(h.openChildren(), (*history).hasDecision)
}

func (h *history) inDoubt() bool {
	return slices.ContainsFunc(h.pending(), func(q Request) bool { return q.Kind == InDoubt })
}

func (h *history) openChildren() []*history {
	var open []*history
	for _, c := range h.children {
		if c.child != nil {
			open = append(open, c.child)
		}
	}
	return open
}

// sortedCalls returns the chosen calls by name, for work that must not vary from run to run.
func (h *history) sortedCalls(chosen func(*entry) bool) []*entry {
	var calls []*entry
	for _, c := range h.calls {
		if chosen(c) {
			calls = append(calls, c)
		}
	}
	slices.SortFunc(calls, func(a, b *entry) int { return cmp.Compare(a.name, b.name) })
	return calls
}

// outOfAttempts reports whether the call has been tried as often as it may be.
func (c *entry) outOfAttempts() bool { return c.faults >= maxFaults || c.parks >= maxParks }

// resetAttempts gives the call all its attempts back, the first of them at once.
func (c *entry) resetAttempts() { c.faults, c.parks, c.wake = 0, 0, 0 }

// doubtful reports whether the call is an effect that may or may not have happened.
func (c *entry) doubtful() bool { return c.unknown > 0 && c.class.Irreversible() }

// result returns what the flow is told of a call that has its receipt.
func (c *entry) result() (json.RawMessage, error) {
	if c.receipt.Error != "" {
		return nil, &Failure{Code: c.receipt.Code, Message: c.receipt.Error}
	}
	return c.receipt.Payload, nil
}
