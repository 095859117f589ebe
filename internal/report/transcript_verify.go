package report

import (
	"fmt"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
)

// VerifyTranscripts reads each transcript that is kept beside a run's records, and reports the first damage.
func VerifyTranscripts(runs *engine.Engine, id string) error {
	for r, err := range runs.Records(id, 0) {
		if err != nil || r.Kind == engine.KindStart && r.Start.Flow != loop.Name {
			return err
		}
		attempt, begins := attemptBegunBy(id, r)
		if !begins {
			continue
		}
		for _, err := range runs.ReadStream(id, attempt.intent, 0) {
			if err != nil {
				return fmt.Errorf("the transcript of run %s, lap %d: %w", id, attempt.lap, err)
			}
		}
	}
	return nil
}
