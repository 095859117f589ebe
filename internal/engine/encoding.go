package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lapwing/lapwing/internal/journal"
)

// Decode reads a record as it was stored.
func Decode(stored journal.Record) (Record, error) {
	r := Record{Seq: stored.Seq, Kind: Kind(stored.Kind), Payload: stored.Payload}
	if err := jsonv2.Unmarshal(stored.Body, &r); err != nil {
		return r, fmt.Errorf("%w: record %d: %w", journal.ErrDamaged, stored.Seq, err)
	}
	return r, nil
}

// usualBody is the room that is made for each record's body. Nearly all fit.
const usualBody = 192

// encode returns records as they are to be stored.
func encode(records []Record) ([]journal.Record, error) {
	stored := make([]journal.Record, len(records))
	w := bodyWriter{json: make([]byte, 0, usualBody*len(records))}
	for i := range records {
		r := &records[i]
		start := len(w.json)
		w.record(r)
		stored[i] = journal.Record{Kind: string(r.Kind), Body: w.json[start:len(w.json):len(w.json)], Payload: r.Payload}
	}
	return stored, w.err
}

// A bodyWriter writes the JSON that Record's tags describe. To go through so many fields
// by reflection, when few are set, would take a fifth of the engine's time for a call.
type bodyWriter struct {
	json []byte
	err  error
}

func (w *bodyWriter) record(r *Record) {
	w.json = strconv.AppendInt(append(w.json, `{"at":`...), r.At, 10)
	w.json = strconv.AppendInt(append(w.json, `,"elapsed":`...), r.Elapsed, 10)
	w.text("call", r.Call)
	w.text("tool", r.Tool)
	w.text("class", string(r.Class))
	w.text("key", r.Key)
	w.text("child", r.Child)
	w.usage("usage", r.Usage)
	w.usage("need", r.Need)
	w.text("error", r.Error)
	w.text("code", r.Code)
	w.flag("final", r.Final)
	w.flag("doubt", r.Doubt)
	w.flag("stopped", r.Stopped)
	w.number("wake", r.Wake)
	w.flag("park", r.Park)
	w.text("retries", r.Retries)
	w.flag("refused", r.Refused)
	w.flag("spent", r.Spent)
	w.text("entry", r.Entry)
	w.text("group", r.Group)
	w.text("item", r.Item)
	w.value("facts", r.Facts, len(r.Facts) > 0)
	w.text("stand_in", string(r.StandIn))
	w.flag("held", r.Held)
	w.flag("guessed", r.Guessed)
	w.text("reason", r.Reason)
	w.text("made_by", r.MadeBy)
	w.flag("reusable", r.Reusable)
	w.text("caveat", r.Caveat)
	w.flag("further", r.Further)
	w.value("variables", r.Variables, len(r.Variables) > 0)
	w.number("version", int64(r.Version))
	w.value("start", r.Start, r.Start != nil)
	w.value("outcome", r.Outcome, r.Outcome != nil)
	w.value("request", r.Request, r.Request != nil)
	w.value("decision", r.Decision, r.Decision != nil)
	w.value("steer", r.Steer, r.Steer != nil)
	w.value("delivery", r.Delivery, r.Delivery != nil)
	w.value("budget", r.Budget, len(r.Budget) > 0)
	w.json = append(w.json, '}')
}

func (w *bodyWriter) name(name string) {
	w.json = append(append(append(w.json, `,"`...), name...), `":`...)
}

func (w *bodyWriter) text(name, text string) {
	if text != "" {
		w.name(name)
		w.json, _ = jsontext.AppendQuote(w.json, text) // it has replaced the bytes that are not UTF-8
	}
}

func (w *bodyWriter) flag(name string, set bool) {
	if set {
		w.name(name)
		w.json = append(w.json, "true"...)
	}
}

func (w *bodyWriter) number(name string, n int64) {
	if n != 0 {
		w.name(name)
		w.json = strconv.AppendInt(w.json, n, 10)
	}
}

func (w *bodyWriter) usage(name string, u Usage) {
	if u != (Usage{}) {
		w.name(name)
		w.json = u.appendJSON(w.json)
	}
}

func (w *bodyWriter) value(name string, value any, set bool) {
	if set {
		encoded, err := json.Marshal(value)
		w.name(name)
		w.json, w.err = append(w.json, encoded...), errors.Join(w.err, err)
	}
}
