package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Steering takes two records. A steer is recorded in the run that it is addressed to, whenever it
// arrives, and no flow sees that record. A delivery is recorded in the run whose flow asks for its
// steering, and names the call that it is for. A replay reads only deliveries, so it gives each
// call the steering that it had the first time.

// SteersInForce is how many steers an agent is given: the latest.
const SteersInForce = 10

// A Steer is a person's signed guidance for the agents of a run, and of every run beneath it.
type Steer struct {
	Run       string `json:"run"` // that it is addressed to
	Text      string `json:"text"`
	Nonce     string `json:"nonce"`  // random, so that a copy can be told from the same words sent again
	Signer    string `json:"signer"` // the public key
	Signature []byte `json:"signature"`
}

// A Delivery is the steers that a run's flow first saw as it was about to make a call.
type Delivery struct {
	Call   string  `json:"call"`
	Steers []Steer `json:"steers"`
}

// A receivedSteer has the time of its record, to order it among those of other runs.
type receivedSteer struct {
	Steer
	at int64
}

// Steer signs text, and records it in the run id. It neither resumes the run nor settles a request.
// It returns how many steers the run has now had, with those of the runs above it.
func (e *Engine) Steer(ctx context.Context, id, text string, signer ssh.Signer) (count int, err error) {
	h, err := e.load(id)
	if err != nil {
		return 0, err
	}
	s := &Steer{Run: id, Text: asStored(text), Nonce: rand.Text()}
	if s.Signer, s.Signature, err = sign(signer, h.signedSteer(s)); err != nil {
		return 0, err
	}
	if err := h.checkSteer(s); err != nil {
		return 0, refusal{err}
	}
	if count, err = e.steersAbove(h); err != nil {
		return 0, err
	}
	if err := e.send(ctx, id, message{Steer: s}); err != nil {
		return 0, err
	}
	if err := e.catchUp(h, Unlimited); err != nil {
		return 0, err
	}
	if !h.hasSteer(s) {
		return 0, refusal{cmp.Or(h.checkSteer(s), fmt.Errorf("the process that owns run %s dropped the steer; it may be of an earlier release", id))}
	}
	return count + len(h.account.steersInReach()), nil
}

// steersAbove counts the steers of the runs above h, and refuses if one of those runs is over.
func (e *Engine) steersAbove(h *history) (count int, err error) {
	for h.start.Parent != "" {
		if h, err = e.load(h.start.Parent); err != nil {
			return 0, err
		}
		if err := h.checkMayGoOn(); err != nil {
			return 0, refusal{err}
		}
		count += len(h.account.steersInReach())
	}
	return count, nil
}

// Steering returns the steers in force, oldest first, for the call that the flow is about to make.
// A call that is over gets what it had then, whatever has arrived since.
func (r *Run) Steering(call string) []Steer {
	r.hear(r.deliveries[call])
	if c := r.find(call); !r.replaying() && !r.stopped && (c == nil || c.takesNewArgs()) {
		if unheard := r.unheard(inForce(r.account.steersInReach())); len(unheard) > 0 {
			r.record(Record{Kind: KindDelivery, Delivery: &Delivery{Call: call, Steers: unheard}})
			r.hear(unheard)
		}
	}
	return slices.Clone(inForce(r.heard))
}

// takesNewArgs reports whether the call will be attempted with the arguments that its flow now gives it.
// One that may have happened is recovered instead, and a person's approval covers the arguments shown.
func (c *entry) takesNewArgs() bool {
	return c.receipt == nil && c.request == nil && (c.unknown == 0 || c.class == Read)
}

func (r *Run) hear(steers []Steer) { r.heard = append(r.heard, r.unheard(steers)...) }

func (r *Run) unheard(steers []Steer) []Steer {
	return slices.DeleteFunc(slices.Clone(steers), func(s Steer) bool { return slices.ContainsFunc(r.heard, s.Is) })
}

func inForce(steers []Steer) []Steer { return steers[max(len(steers)-SteersInForce, 0):] }

// Is reports whether other is the same steer, and not only the same words.
func (s Steer) Is(other Steer) bool { return s.Run == other.Run && s.Nonce == other.Nonce }

// steersInReach returns the steers of the run and of the runs above it, oldest first. They are kept
// in accounts, since those are what the goroutines of one tree share.
func (a *account) steersInReach() []Steer {
	a.mu.Lock()
	defer a.mu.Unlock()
	var received []receivedSteer
	for at := a; at != nil; at = at.parent {
		received = slices.Concat(at.steers, received)
	}
	slices.SortStableFunc(received, func(a, b receivedSteer) int { return cmp.Compare(a.at, b.at) })
	steers := make([]Steer, len(received))
	for i, s := range received {
		steers[i] = s.Steer
	}
	return steers
}

func (h *history) hasSteer(s *Steer) bool {
	return slices.ContainsFunc(h.account.steersInReach(), s.Is)
}

// signedSteer returns the bytes that a steer's signature covers. They hold the seed of the top-level
// run, which every run beneath it knows too, so each can check what was delivered to it.
func (h *history) signedSteer(s *Steer) []byte {
	return ssh.Marshal(struct{ Purpose, Seed, Run, Nonce, Text string }{
		"lapwing steer 1", cmp.Or(h.start.Tree, h.start.Seed), s.Run, s.Nonce, s.Text,
	})
}

// checkSteer says why the run cannot take s, if it cannot.
func (h *history) checkSteer(s *Steer) error {
	if err := h.checkMayGoOn(); err != nil {
		return err
	}
	switch {
	case s.Run != h.id:
		return fmt.Errorf("the steer is for run %s", s.Run)
	case h.hasSteer(s):
		return errors.New("the steer is already recorded")
	}
	return h.verifySteer(s)
}

// checkMayGoOn refuses a run that is over for good. Only a top-level run or a deputy is ever repaired or given more budget.
func (h *history) checkMayGoOn() error {
	switch {
	case h.outcome.State == Succeeded:
		return fmt.Errorf("run %s has succeeded, so no agent is left to steer", h.id)
	case h.start.Parent != "" && h.outcome.final():
		return fmt.Errorf("run %s is %s, and never goes on; steer %s, which started it", h.id, h.outcome, h.start.Parent)
	}
	return nil
}

func (h *history) verifySteer(s *Steer) error {
	key, trusted := h.start.approver(s.Signer)
	if !trusted {
		return fmt.Errorf("the steer is not signed by an approver of run %s", h.id)
	}
	if !verify(key, h.signedSteer(s), s.Signature) {
		return fmt.Errorf("the signature is not for this steer of run %s", s.Run)
	}
	return nil
}

func (h *history) applySteer(r *Record) error {
	if err := h.checkSteer(r.Steer); err != nil {
		return err
	}
	a := h.account
	a.mu.Lock()
	defer a.mu.Unlock()
	at := r.At
	if len(a.steers) > 0 { // a clock that is set back must not reorder one run's steers
		at = max(at, a.steers[len(a.steers)-1].at)
	}
	a.steers = append(a.steers, receivedSteer{*r.Steer, at})
	return nil
}

func (h *history) applyDelivery(d *Delivery) error {
	for _, s := range d.Steers {
		if !strings.HasPrefix(h.id+"/", s.Run+"/") {
			return fmt.Errorf("a steer of run %s does not reach run %s", s.Run, h.id)
		}
		if err := h.verifySteer(&s); err != nil {
			return err
		}
	}
	if h.deliveries == nil {
		h.deliveries = map[string][]Steer{}
	}
	h.deliveries[d.Call] = append(h.deliveries[d.Call], d.Steers...)
	return nil
}
