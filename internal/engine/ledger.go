package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// A ledger guards the accounts of one tree of runs.
type ledger struct {
	mu      sync.Mutex
	waiters []waiter // to wake when a reservation is next settled, oldest first

	// admission makes checking a reservation and recording it one step, so
	// that two runs cannot both take the last of a budget.
	admission sync.Mutex
	lapsLeft  int64 // laps that may yet begin in this drive; admission guards it

	// judging does the same for ruling on a call and counting it, so that two
	// calls cannot both pass as the last that a rule allows.
	judging sync.Mutex
	turns   turnTable

	drain context.Context // once it ends, no call begins. See Engine.Work.
}

type waiter struct {
	account *account
	wake    func()
}

// An account is one run's budget and what it has used. A child's allowance is
// a ceiling, not money set aside: each of its calls draws on every account
// above it, so what it does not use was its siblings' to use all along.
type account struct {
	*ledger
	run    string
	parent *account
	budget Budget
	clock  time.Time // when the time budget read zero; unset while it is stopped

	// spent counts a reservation from the moment of its intent, so an attempt
	// lost in a crash stays paid for. held is the part of spent that belongs to
	// attempts now under way, and may yet come back.
	spent, held Usage

	// What has come back cannot be spent again until the record of it is on disk,
	// or a crash would leave it spent twice. unconfirmed is that amount for this run
	// and the runs beneath it, and refunded for this run alone.
	unconfirmed, refunded Usage

	steers []receivedSteer // addressed to this run, and read by those beneath it

	// These are set before the run moves, and read by those beneath it.
	list *signedList // if it keeps one
	past *resultPool // if it is a preview that looks ahead

	identities *identityTable
}

func newAccount(run string, parent *account) *account {
	if parent == nil {
		return &account{ledger: &ledger{lapsLeft: Unlimited, drain: context.Background()}, run: run}
	}
	return &account{ledger: parent.ledger, run: run, parent: parent}
}

func (a *account) used() Usage {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.spent
}

func (a *account) charge(u Usage) {
	if u == (Usage{}) {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	back := Usage{}.minus(u.pooled()).positive()
	a.refunded = a.refunded.Plus(back)
	for at := a; at != nil; at, u = at.parent, u.pooled() {
		at.spent, at.unconfirmed = at.spent.Plus(u), at.unconfirmed.Plus(back)
	}
}

// confirm says that every record of the run so far is on disk.
func (a *account) confirm() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.refunded == (Usage{}) {
		return
	}
	for at := a; at != nil; at = at.parent {
		at.unconfirmed = at.unconfirmed.minus(a.refunded)
	}
	a.refunded = Usage{}
	a.wakeWaiters()
}

func (a *account) refund(u Usage) { a.charge(Usage{}.minus(u)) }

func (a *account) hold(u Usage) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for at := a; at != nil; at = at.parent {
		at.held = at.held.Plus(u)
	}
}

// release ends a hold, and wakes whoever was waiting behind one.
func (a *account) release(u Usage) {
	if u == (Usage{}) {
		return
	}
	a.hold(Usage{}.minus(u))
	a.mu.Lock()
	defer a.mu.Unlock()
	a.wakeWaiters()
}

func (l *ledger) wakeWaiters() {
	for _, w := range l.waiters {
		w.wake()
	}
	l.waiters = nil
}

// A shortage says why a reservation cannot be made.
type shortage struct {
	dimension Dimension
	run       string // whose limit it is
	needs     int64  // the least limit that would do, if that is known
}

// before orders shortages, so that a run with several always names the same one:
// by dimension, and then the nearest run first, which has the longest id.
func (s shortage) before(other shortage) bool {
	return cmp.Or(cmp.Compare(s.dimension, other.dimension), cmp.Compare(len(other.run), len(s.run)), cmp.Compare(s.needs, other.needs)) < 0
}

// afford reports whether need fits every budget that applies. If it does not
// fit but may once other reservations are settled, wait is true and wake will
// be called when one is. If it never will, short says what ran out.
func (a *account) afford(need Usage, wake func()) (short *shortage, wait bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, d := range Dimensions {
		if need[d] == 0 || d == Time {
			continue
		}
		for at := a; at != nil && (at == a || d.pooled()); at = at.parent {
			limit := at.budget.Max(d)
			switch left := limit - at.spent[d]; {
			case limit == Unlimited, need[d] <= left && at.unconfirmed[d] <= left-need[d]:
			case need[d]-at.held[d] <= left:
				wait = true
			default:
				return &shortage{d, at.run, at.spent[d] - at.held[d] + need[d]}, false
			}
		}
	}
	if wait && !slices.ContainsFunc(a.waiters, func(w waiter) bool { return w.account == a }) {
		a.waiters = append(a.waiters, waiter{a, wake})
	}
	return nil, wait
}

// largestReservation raises least towards most, as far as every budget that applies would
// allow once the reservations under way have come back.
func (a *account) largestReservation(least, most Usage) Usage {
	if most == (Usage{}) {
		return least
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, d := range []Dimension{Tokens, Cost} {
		for at := a; at != nil; at = at.parent {
			most[d] = min(most[d], at.budget.Max(d)-(at.spent[d]-at.held[d]))
		}
		least[d] = max(least[d], most[d])
	}
	return least
}

// left returns the most that one more call could use, and which limits on
// tokens and cost a user set.
func (a *account) left() (left Usage, enforced []Dimension) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, d := range Dimensions {
		left[d] = Unlimited
		set := false
		for at := a; at != nil && (at == a || d.pooled()); at = at.parent {
			if limit := at.budget.Max(d); limit != Unlimited {
				left[d] = min(left[d], max(limit-at.spent[d], 0))
				set = set || !at.budget[d].Default
			}
		}
		if set && (d == Tokens || d == Cost) {
			enforced = append(enforced, d)
		}
	}
	return left, enforced
}
