package loop

import (
	"context"
	"encoding/json"

	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text"
)

// KindCheckOutput tells a check's output from the entries of transcripts, for whoever watches all streams.
const KindCheckOutput transcript.Kind = "check_output"

// A checkOutput is what a red check printed, where its digest leaves some out. It is for
// a person, and goes in the stream of the gate's attempt so that no replay has to read it.
type checkOutput struct {
	Kind   transcript.Kind `json:"kind"`
	Run    string          `json:"run"`
	Output string          `json:"output"`
}

func (x *executor) callGate(ctx context.Context, a engine.Attempt, args gateArgs) (engine.Reply, error) {
	stream := x.runs.NewStream(a)
	defer stream.Close()
	args.keepOutput = func(check, output string) {
		_ = stream.Append([]json.RawMessage{text.JSON(checkOutput{KindCheckOutput, check, output})}) // the verdict stands on the digest
	}
	v, err := x.runGate(ctx, args)
	return engine.Reply{Value: v}, final(ctx, a, err)
}

// KeptOutput returns what a check printed in the run of the gate that a loop's record
// number intent began. It is empty if the check was green, or its digest has all of it.
func KeptOutput(runs *engine.Engine, id string, intent int64, check string) (string, error) {
	for item, err := range runs.ReadStream(id, intent, 0) {
		if err != nil {
			return "", err
		}
		var kept checkOutput
		if err := json.Unmarshal(item.JSON, &kept); err != nil || kept.Run == check {
			return kept.Output, err
		}
	}
	return "", nil
}
