package report

import (
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

func TestAChecksOutputStaysOffTheTerminal(t *testing.T) {
	var said []string
	p := NewProgress("r", func(_ tone.Tone, line string) { said = append(said, line) }, false)
	p.WatchStream("r", "lap/1/gate", text.JSON(transcript.Entry{Kind: loop.KindCheckOutput, Text: "hidden", Failed: true}))
	p.WatchStream("r", "lap/1/agent", text.JSON(transcript.Entry{Kind: transcript.Words, Text: "hello"}))
	if len(said) != 1 || !strings.Contains(said[0], "hello") {
		t.Errorf("it said %q", said)
	}
}
