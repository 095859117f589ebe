package plan

import (
	"encoding/json"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
)

func TestARepairsApprovalShowsEveryHeldCall(t *testing.T) {
	s := newShop(t, "", "")
	s.create(`await mail({ to: "a" }); throw new Error("a fault");`, false)
	s.Drive(s.id, "failed/error")
	edited := shopPlan(`await Promise.all(Array.from({ length: 45 }, (_, to) => mail({ to })));`)
	status, err := s.Host.Runs.Drive(t.Context(), s.id, engine.Options{Repair: func(start engine.Start) (json.RawMessage, error) {
		p, err := InputOf(start)
		p.Source.Files[p.Source.Entry] = edited
		s.Must(err)
		return json.Marshal(p)
	}})
	s.Must(err)
	if len(status.Requests) != 1 || len(status.Requests[0].Subject.Calls) != 45 {
		t.Errorf("the requests are %+v", status.Requests)
	}
}
