package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/agent"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/journal"
)

// A TranscriptEntry is one thing that an agent said or did in a lap. Its text is
// printable, bounded and without secrets, but is the agent's own and proves nothing.
type TranscriptEntry struct {
	// Seq counts a lap's entries from 1.
	Seq int `json:"seq"`
	Lap int `json:"lap"`
	// Attempt counts from 1 each time that an agent or a reviewer was started in the lap.
	Attempt int `json:"attempt"`
	// Role is "agent" or "reviewer".
	Role string `json:"role"`
	transcript.Entry
}

// A TranscriptPage is a stretch of a lap's transcript.
type TranscriptPage struct {
	Entries []TranscriptEntry `json:"entries"`
	// Next is the position from which to read on, at once or when the agent has done more.
	Next string `json:"next"`
	// More says that the page is full, so that there may be more to read at once.
	More bool `json:"more"`
}

// transcriptPageSize is the number of entries after which a page ends.
const transcriptPageSize = 500

// A transcriptPosition is how far a lap's transcript has been read.
type transcriptPosition struct {
	intent  int64 // the run's record that began the attempt
	after   int64 // the last record that was read of the attempt's stream or child run
	attempt int
	seq     int
}

const positionFormat = "%d.%d.%d.%d"

func (p transcriptPosition) String() string {
	return fmt.Sprintf(positionFormat, p.intent, p.after, p.attempt, p.seq)
}

func parsePosition(s string) (p transcriptPosition, err error) {
	if s == "" {
		return p, nil
	}
	_, err = fmt.Sscanf(s, positionFormat, &p.intent, &p.after, &p.attempt, &p.seq)
	if err != nil || p.String() != s || min(p.intent, p.after, int64(p.attempt), int64(p.seq)) < 0 {
		return p, engine.Refuse("%.40q is no position in a transcript", s)
	}
	return p, nil
}

// ReadTranscript returns a lap's entries from a position on: "" for the first, or an earlier page's Next.
// id is a loop, such as a task's run, or a run of the built-in agent, whose one lap is 0.
// It does not read again the entries before the position, or the laps before this one.
func ReadTranscript(runs *engine.Engine, id string, lap int, from string) (TranscriptPage, error) {
	at, err := parsePosition(from)
	if err != nil {
		return TranscriptPage{}, err
	}
	// The attempts are found first. Each but the last is over by then, so none can gain an entry once it is passed.
	attempts, err := attemptsIn(runs, id, lap, at.intent)
	if err != nil {
		return TranscriptPage{}, err
	}
	page := TranscriptPage{Entries: []TranscriptEntry{}, Next: from}
	for _, attempt := range attempts {
		if attempt.intent != at.intent {
			at = transcriptPosition{intent: attempt.intent, attempt: at.attempt + 1, seq: at.seq}
		}
		for part, err := range attempt.read(runs, at.after) {
			if err != nil {
				return TranscriptPage{}, err
			}
			at.after = part.seq
			for _, e := range part.entries {
				at.seq++
				page.Entries = append(page.Entries, TranscriptEntry{Seq: at.seq, Lap: lap, Attempt: at.attempt, Role: attempt.role, Entry: e})
			}
			page.More = len(page.Entries) >= transcriptPageSize
			if page.More {
				break
			}
		}
		page.Next = at.String()
		if page.More {
			break
		}
	}
	return page, nil
}

// LatestEntry returns the last entry of the attempt that a run's record number intent began, with no Seq or Attempt.
// found is false if that started no agent or reviewer, or it has done nothing yet. It reads that record and the transcript's end.
func LatestEntry(runs *engine.Engine, id string, intent int64) (latest TranscriptEntry, found bool, err error) {
	var attempt agentAttempt
	var begins bool
	for r, err := range runs.Records(id, intent-1) {
		if err != nil {
			return TranscriptEntry{}, false, err
		}
		attempt, begins = attemptBegunBy(id, r)
		break
	}
	if !begins {
		return TranscriptEntry{}, false, nil
	}
	e, found, err := attempt.last(runs)
	return TranscriptEntry{Lap: attempt.lap, Role: attempt.role, Entry: e}, found, err
}

// An agentAttempt is one start of an agent or a reviewer.
type agentAttempt struct {
	run    string
	intent int64 // the number of the record that began it
	lap    int
	role   string
	// builtin, if set, is the built-in agent's run, from whose records the entries are derived.
	// Any other agent's are in the attempt's stream.
	builtin string
}

var roleOfStep = map[string]string{loop.StepAgent: "agent", loop.StepReview: "reviewer"}

// attemptBegunBy reports whether a record of a run begins an attempt.
func attemptBegunBy(run string, r engine.Record) (agentAttempt, bool) {
	if r.Kind == engine.KindStart && r.Start.Flow == agent.Name {
		return agentAttempt{run: run, intent: r.Seq, role: "agent", builtin: run}, true
	}
	lap, step, _ := loop.Step(r.Call)
	role := roleOfStep[step]
	begins := r.Kind == engine.KindIntent && role != "" && r.Retries == ""
	return agentAttempt{run: run, intent: r.Seq, lap: lap, role: role, builtin: r.Child}, begins
}

// attemptsIn returns those of a lap that began with the run's record number from, or later.
func attemptsIn(runs *engine.Engine, id string, lap int, from int64) (attempts []agentAttempt, err error) {
	for r, err := range runs.Records(id, max(from-1, 0)) {
		if err != nil {
			return nil, err
		}
		attempt, begins := attemptBegunBy(id, r)
		if begins && attempt.lap == lap {
			attempts = append(attempts, attempt)
		}
		if begins && (attempt.lap > lap || attempt.builtin == id) {
			break
		}
	}
	return attempts, nil
}

// A transcriptPart is the entries that one stored record holds.
type transcriptPart struct {
	seq     int64
	entries []transcript.Entry
}

// read yields the attempt's parts after number after.
func (a agentAttempt) read(runs *engine.Engine, after int64) iter.Seq2[transcriptPart, error] {
	if a.builtin != "" {
		return func(yield func(transcriptPart, error) bool) {
			for r, err := range runs.Records(a.builtin, after) {
				// A child's first record comes a moment after its parent's intent.
				if errors.Is(err, journal.ErrNotFound) || !yield(transcriptPart{r.Seq, agent.Transcribe(r)}, err) {
					return
				}
			}
		}
	}
	return func(yield func(transcriptPart, error) bool) {
		for item, err := range runs.ReadStream(a.run, a.intent, after) {
			var e transcript.Entry
			if err == nil {
				err = json.Unmarshal(item.JSON, &e)
			}
			if !yield(transcriptPart{item.Seq, []transcript.Entry{e}}, err) {
				return
			}
		}
	}
}

func (a agentAttempt) last(runs *engine.Engine) (_ transcript.Entry, found bool, err error) {
	if a.builtin != "" {
		return lastOfBuiltin(runs, a.builtin)
	}
	length, err := runs.StreamLength(a.run, a.intent)
	if err != nil || length == 0 {
		return transcript.Entry{}, false, err
	}
	for part, err := range a.read(runs, length-1) {
		return part.entries[0], err == nil, err
	}
	return transcript.Entry{}, false, nil
}

func lastOfBuiltin(runs *engine.Engine, id string) (_ transcript.Entry, found bool, err error) {
	for r, err := range runs.RecordsBackward(id) {
		if errors.Is(err, journal.ErrNotFound) {
			break
		}
		if err != nil {
			return transcript.Entry{}, false, err
		}
		if entries := agent.Transcribe(r); len(entries) > 0 {
			return entries[len(entries)-1], true, nil
		}
	}
	return transcript.Entry{}, false, nil
}
