package cli

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text"
)

func (a *app) logCommand() *cobra.Command {
	var follow, verbose bool
	command := a.onRun("log ID", "Tell what a run did, record by record", 1, 1, func(ctx context.Context, id string, _ []string) error {
		for seq := int64(0); ; {
			// Ask before reading, so that an owner's last records are not missed.
			more := follow && a.journal.Owned(id)
			for r, err := range a.engine.Records(id, seq) {
				if err == nil {
					err = a.logRecord(r, verbose)
				}
				if err != nil {
					return err
				}
				seq = r.Seq
			}
			if !more {
				return nil
			}
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(200 * time.Millisecond):
			}
		}
	})
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the run stops")
	command.Flags().BoolVarP(&verbose, "verbose", "v", false, "include prompts, the agent's words and the gate's output")
	return a.jsonFlag(command)
}

func (a *app) logRecord(r engine.Record, verbose bool) error {
	if a.json {
		return a.printJSON(struct {
			Seq  int64       `json:"seq"`
			Kind engine.Kind `json:"kind"`
			engine.Record
			Payload json.RawMessage `json:"payload,omitempty"`
		}{r.Seq, r.Kind, r, r.Payload})
	}
	for _, e := range narrate(r) {
		a.printf("%s  %s\n", clock(r.Time()), e.text)
		if more := strings.TrimSpace(e.more); verbose && more != "" {
			a.printf("%s\n", text.Quote(more))
		}
	}
	return nil
}
