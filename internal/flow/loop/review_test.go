package loop

import "testing"

func TestAReviewerThatWentRoundTheRulesGivesNoVerdict(t *testing.T) {
	for _, unhooked := range []bool{false, true} {
		work := Work{Ending: Exited, Words: "VERDICT: sound", Unhooked: unhooked}
		if sound, given := work.Verdict(); sound == unhooked || given == unhooked {
			t.Errorf("with Unhooked %t: sound is %t, and given %t", unhooked, sound, given)
		}
	}
}
