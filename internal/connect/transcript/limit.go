package transcript

import (
	"encoding/json"
	"fmt"

	"github.com/lapwing/lapwing/internal/text"
)

const (
	// MaxBytes is how much of one attempt's transcript is kept whole.
	MaxBytes = 4 << 20
	// rowBytes is about what the store adds to each entry.
	rowBytes = 64

	// Past MaxBytes, the newest entry is kept now and then, cut to sampleText. The pause is minPause
	// milliseconds, or the attempt's age over pausesPerAge: a day then adds about 3,000 samples.
	sampleText   = 500
	minPause     = 1000
	pausesPerAge = 500

	// endEntries is how many of the last entries are kept whole, since they say how the attempt ended.
	endEntries = 20
)

// A limiter chooses the entries that are stored. The store only appends, so room cannot be made by dropping old ones.
type limiter struct {
	began, sampled int64 // Unix milliseconds
	bytes          int
	chosen         []json.RawMessage

	// Once MaxBytes is reached: the newest entries since the last sample, and how many came before those.
	recent  []Entry
	omitted int
}

func (l *limiter) add(e Entry) {
	if l.bytes <= MaxBytes {
		encoded := text.JSON(e)
		l.bytes += len(encoded) + rowBytes
		if l.bytes <= MaxBytes {
			l.chosen = append(l.chosen, encoded)
			return
		}
	}
	l.recent = append(l.recent, e)
	if len(l.recent) > endEntries {
		l.recent = l.recent[1:]
		l.omitted++
	}
}

// take returns what is to be stored by the time now.
func (l *limiter) take(now int64) []json.RawMessage {
	pause := max(minPause, (now-l.began)/pausesPerAge)
	if last := len(l.recent) - 1; last >= 0 && now-l.sampled >= pause {
		l.sampled = now
		l.omitted += last
		l.recent = []Entry{l.recent[last].cut(sampleText)}
		return l.takeRest()
	}
	chosen := l.chosen
	l.chosen = nil
	return chosen
}

// takeRest returns all that is still held, after a gap for what is not.
func (l *limiter) takeRest() []json.RawMessage {
	chosen := l.chosen
	if l.omitted > 0 {
		words := fmt.Sprintf("%s left out: the transcript is past its limit of %d MiB", text.Count(l.omitted, "item"), MaxBytes>>20)
		chosen = append(chosen, text.JSON(Entry{At: l.recent[0].At, Kind: Gap, Text: words}))
	}
	for _, e := range l.recent {
		chosen = append(chosen, text.JSON(e))
	}
	l.chosen, l.recent, l.omitted = nil, nil, 0
	return chosen
}
