package sim

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
)

// In some histories each effect uses up one or two of a few coupons, and the rule of the
// top-level run reads them to see that they are unused. The shop does not check.

// couponShare is how many seeds there are for each one that has coupons.
const couponShare = 7

// coupons returns those that the effect of a step uses up.
func (s Scenario) coupons(step string) []string {
	if s.seed%couponShare != 1 {
		return nil
	}
	choices := [][]string{{"a"}, {"a"}, {"b"}, {"c"}, {"a", "b"}}
	return choices[s.roll(int64(len(choices)), "coupons", step)]
}

// rule takes no time, since the engine holds a mutex meanwhile, and the test's clock stands still for that.
func (w *world) rule(_ context.Context, call engine.CallEvent) (engine.Ruling, error) {
	if !slices.Contains(effects, call.Tool) {
		return engine.Ruling{Deny: call.Tool == forbidden}, nil
	}
	var o order
	if err := json.Unmarshal(call.Args, &o); err != nil {
		return engine.Ruling{}, err
	}
	coupons := w.coupons(o.Step)
	if len(coupons) > 0 && w.roll(8, "outage", call.Run, call.Call, time.Now().UnixNano()) == 0 {
		w.strike(unreadFact)
		return engine.Ruling{}, &engine.Retry{Message: "busy"}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	var ruling engine.Ruling
	for _, coupon := range coupons {
		user := w.couponUsers[coupon]
		ruling.Deny = ruling.Deny || user != ""
		ruling.Facts = append(ruling.Facts, engine.Fact{Tool: read, Args: encode(coupon), Result: encode(user)})
	}
	return ruling, nil
}

// useCoupons complains of an effect that should have waited for another, and then been denied.
func (w *world) useCoupons(step string) {
	for _, coupon := range w.coupons(step) {
		if user := w.couponUsers[coupon]; user != "" && user != step {
			w.complain("the effects %s and %s both passed on one fact", user, step)
		}
		w.couponUsers[coupon] = step
	}
}
