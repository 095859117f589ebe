package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/text"
)

// Limits on text that is only looked at. A request is never cut.
const (
	maxText    = 256 << 10
	maxPreview = 200
)

func (s *Server) read(id string, seq int64) (engine.Record, error) {
	record, _, err := s.readShown(id, seq)
	return record, err
}

// readShown returns a record as report.WithoutKeys leaves it, if it is the built-in agent's. Its other fields may then hold keys too.
func (s *Server) readShown(id string, seq int64) (record engine.Record, hidesKeys bool, err error) {
	stored, err := s.runner.Journal.Record(id, seq)
	if err != nil {
		return engine.Record{}, false, err
	}
	record, err = engine.Decode(stored)
	if err != nil || !holdsKey(record.Payload) && !holdsKey(text.JSON(record)) { // most are spared a read of their run's start
		return record, false, err
	}
	start, err := s.runner.Engine.StartOf(id)
	if err != nil {
		return engine.Record{}, false, err
	}
	if !report.IsAgents(s.runner.Engine, start.Flow, record) {
		return record, false, nil
	}
	return report.WithoutKeys(record), true, nil
}

func holdsKey(raw []byte) bool { return !bytes.Equal(text.StrikeKeysInJSON(raw), raw) }

// pretty indents JSON and drops its needless escapes. Numbers, order and repeated names stay as they are.
func pretty(raw json.RawMessage) string {
	value := jsontext.Value(raw).Clone()
	if value.Format(jsontext.AllowDuplicateNames(true), jsontext.WithIndent("  ")) != nil {
		return string(raw)
	}
	return string(value)
}

// readable is pretty within a limit, with a lone string as its text.
func readable(raw json.RawMessage) string {
	var lone string
	if json.Unmarshal(raw, &lone) != nil {
		lone = pretty(raw)
	}
	return text.Head(lone, maxText)
}

func preview(raw json.RawMessage) string {
	return text.Head(string(raw[:min(len(raw), maxPreview+1)]), maxPreview)
}

func (s *Server) record(r *http.Request) (any, error) {
	seq, err := number("seq", r.PathValue("seq"), 0, 1<<31-1)
	if err != nil {
		return nil, err
	}
	record, hidesKeys, err := s.readShown(r.PathValue("id"), int64(seq))
	shown := struct {
		Kind engine.Kind `json:"kind"`
		engine.Record
		Text string `json:"payload_text"`
	}{record.Kind, record, readable(record.Payload)}
	if !hidesKeys {
		return shown, err
	}
	return json.RawMessage(text.StrikeKeysInJSON(text.JSON(shown))), err
}

// A row is a call in a list. First and Last number the records that have the whole of it.
type row struct {
	Run     string    `json:"run"`
	Call    string    `json:"call"`
	Tool    string    `json:"tool"`
	Class   string    `json:"class,omitempty"`
	State   string    `json:"state"`
	At      time.Time `json:"at"`
	Seconds float64   `json:"seconds"`
	Child   string    `json:"child,omitempty"`
	Args    string    `json:"args"`
	Result  string    `json:"result"`
	Error   string    `json:"error,omitempty"`
	First   int64     `json:"first"`
	Last    int64     `json:"last"`
}

func (s *Server) calls(r *http.Request, run *run) (any, error)   { return paged(r, run.calls, s.row) }
func (s *Server) effects(r *http.Request, run *run) (any, error) { return paged(r, run.effects, s.row) }

func (s *Server) row(c *call) (row, error) {
	first, err := s.read(c.run, c.first)
	if err != nil {
		return row{}, err
	}
	if outside := rules.OutsideCallsIn(first); c.nth < len(outside) {
		return outsideRow(c, first.Time(), outside[c.nth]), nil
	}
	last, err := s.read(c.run, c.last)
	out := row{
		Run: c.run, Call: first.Call, Tool: first.Tool, Class: string(first.Class), State: stateOf(last), Child: first.Child,
		At: first.Time().UTC(), Seconds: float64(last.At-first.At) / 1000, Error: text.Head(last.Error, maxPreview), First: c.first, Last: c.last,
	}
	if first.Kind != engine.KindReceipt {
		out.Args = preview(first.Payload)
	}
	if last.Kind == engine.KindReceipt {
		out.Result = preview(last.Payload)
	}
	return out, err
}

// outsideRow shows a call that an agent CLI made by itself. Its hook allowed it, and never heard how it ended.
func outsideRow(c *call, at time.Time, made rules.OutsideCall) row {
	return row{
		Run: c.run, Call: made.Tool, Tool: made.Tool, State: "allowed", At: at.UTC(),
		Args: preview(json.RawMessage(made.Args)), First: c.first, Last: c.last,
	}
}

// stateOf says how a call stands, by its latest record.
func stateOf(r engine.Record) string {
	switch {
	case r.Kind == engine.KindIntent:
		return "begun"
	case r.Kind == engine.KindRequest && r.Request.Kind == engine.InDoubt, r.Doubt && r.Kind != engine.KindReceipt:
		return "in_doubt"
	case r.Kind != engine.KindReceipt:
		return "waiting"
	case r.Code == engine.CodeDenied:
		return "denied"
	case r.Error != "":
		return "failed"
	}
	return "done"
}

// An event is a record that is not part of a call's work.
type event struct {
	Seq    int64       `json:"seq"`
	At     time.Time   `json:"at"`
	Kind   engine.Kind `json:"kind"`
	What   string      `json:"what"`
	Detail string      `json:"detail,omitempty"`
}

func (s *Server) history(r *http.Request, run *run) (any, error) {
	return paged(r, run.history, func(seq int64) (event, error) {
		record, hidesKeys, err := s.readShown(run.ID, seq)
		what, detail := describe(record)
		if hidesKeys {
			detail = text.StrikeKeys(detail)
		}
		return event{seq, record.Time().UTC(), record.Kind, what, text.Head(detail, 10*maxPreview)}, err
	})
}

func describe(r engine.Record) (what, detail string) {
	switch r.Kind {
	case engine.KindStart:
		return "created", r.Start.Workspace
	case engine.KindState:
		return r.Outcome.String(), r.Outcome.Detail
	case engine.KindRequest:
		return fmt.Sprintf("request %s: %s", r.Request.ID, r.Request.Kind), r.Request.Text
	case engine.KindDecision:
		d := r.Decision
		what = fmt.Sprintf("request %s: %s", d.Request, d.Kind)
		if len(d.Struck) > 0 {
			what += ", with " + text.Count(len(d.Struck), "effect") + " struck out"
		}
		return what, strings.TrimSpace("Signed by " + report.Fingerprint(d.Signer) + "\n" + d.Text + d.Result)
	case engine.KindSteer:
		return "steered", "Signed by " + report.Fingerprint(r.Steer.Signer) + "\n" + r.Steer.Text
	case engine.KindDelivery:
		return "steering delivered", r.Delivery.Call
	case engine.KindBudget:
		var limits []string
		for _, d := range engine.Dimensions {
			if limit, ok := r.Budget[d]; ok {
				limits = append(limits, d.String()+" "+d.Format(limit.Max))
			}
		}
		return "new budget", strings.Join(limits, ", ")
	}
	return cmp.Or(r.Call, string(r.Kind)), ""
}
