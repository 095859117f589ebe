package report

import (
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/text"
)

func TestASteerIsSeenOnlyOnceAPromptIsSent(t *testing.T) {
	steers := []engine.Steer{{Run: "r/1", Text: "Be brief.", Nonce: "n"}}
	carrying := loop.Input{Assignment: &loop.Assignment{Carry: &loop.Carry{Told: loop.Told{Steers: steers}}}}
	for name, due := range map[string]engine.Record{
		"delivered":                      {Kind: engine.KindDelivery, Delivery: &engine.Delivery{Steers: steers}},
		"carried to a task's later loop": {Kind: engine.KindStart, Start: &engine.Start{Flow: loop.Name}, Payload: text.JSON(carrying)},
	} {
		var s Steering
		s.Add("r/1", engine.Record{Kind: engine.KindSteer, Steer: &steers[0]})
		s.Add("r/2", due)
		s.Add("r/2", engine.Record{Kind: engine.KindIntent, Call: "lap/0/gate"})
		s.Add("r/3", engine.Record{Kind: engine.KindIntent, Call: "lap/1/agent"})
		before := s.All()
		s.Add("r/2", engine.Record{Kind: engine.KindIntent, Call: "lap/1/agent"})
		if after := s.All(); len(after) != 1 || before[0].Seen || !after[0].Seen {
			t.Errorf("%s: %+v, and then %+v", name, before, after)
		}
	}
}
