package engine

import (
	"encoding/json"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Kind says what a record is of. docs/internals/journal.md lists each one's fields.
type Kind string

// The kinds of record.
const (
	KindStart      Kind = "start"      // the run exists; payload: the flow's input
	KindState      Kind = "state"      // a transition; payload: the run's output
	KindIntent     Kind = "intent"     // an attempt is about to begin; payload: its arguments
	KindCharge     Kind = "charge"     // an attempt under way has reserved or settled a request
	KindFault      Kind = "fault"      // an attempt ended with no result
	KindAbsent     Kind = "absent"     // a lookup showed that no earlier attempt happened
	KindReceipt    Kind = "receipt"    // a call is over; payload: its result
	KindReopen     Kind = "reopen"     // a retry is in doubt about an attempt that ended in an error; payload: its arguments
	KindWithheld   Kind = "withheld"   // an effect was asked for, and has had no attempt; payload: its arguments
	KindPostponed  Kind = "postponed"  // a call's rules could not read a fact, and it waits to be judged again
	KindBinding    Kind = "binding"    // the run is bound to the values of some variables
	KindRequest    Kind = "request"    // a person is needed; payload: the call's arguments
	KindDecision   Kind = "decision"   // a person has signed an answer
	KindSteer      Kind = "steer"      // a person has signed guidance for the agents of this run and those beneath it
	KindDelivery   Kind = "delivery"   // the flow has been given steers, for a call that it is about to make
	KindBudget     Kind = "budget"     // the user changed the budget, or a parent's retry renewed it
	KindRepair     Kind = "repair"     // the user repaired a failed run; payload: the new input
	KindMigration  Kind = "migration"  // the run goes on under a later version of its flow; payload: the new input
	KindRemark     Kind = "remark"     // something done beside the flow, such as a rewind
	KindCheckpoint Kind = "checkpoint" // payload: which earlier records tell where the run stands, and a tally of the rest
	KindTick       Kind = "tick"       // time has passed, and a crash must not give it back
)

// A Record is one entry of a run's journal. A new field needs a line in bodyWriter.record too.
type Record struct {
	Seq     int64           `json:"-"`
	Kind    Kind            `json:"-"`
	Payload json.RawMessage `json:"-"`
	Omitted []Tally         `json:"-"` // checkpoint: the calls that a skim has left out before it

	At      int64 `json:"at"`      // Unix milliseconds
	Elapsed int64 `json:"elapsed"` // of the time budget, in milliseconds

	Call    string `json:"call,omitempty"`
	Tool    string `json:"tool,omitempty"`
	Class   Class  `json:"class,omitempty"`
	Key     string `json:"key,omitempty"` // intent: if it is not the one that its name gives
	Child   string `json:"child,omitempty"`
	Usage   Usage  `json:"usage,omitzero"` // intent, charge: reserved; fault, receipt: used
	Need    Usage  `json:"need,omitzero"`  // fault: what must be left for the next attempt
	Error   string `json:"error,omitempty"`
	Code    string `json:"code,omitempty"`
	Final   bool   `json:"final,omitempty"`   // receipt: a failure that no repair forgets
	Doubt   bool   `json:"doubt,omitempty"`   // fault, receipt: the attempt may have happened all the same
	Stopped bool   `json:"stopped,omitempty"` // fault: the run cut it short, so it is not held against the call
	Wake    int64  `json:"wake,omitempty"`    // not before this time, in Unix milliseconds
	Park    bool   `json:"park,omitempty"`    // the run may sleep until Wake, with its clock stopped

	Retries string `json:"retries,omitempty"` // reopen, a child's intent: the call that this one follows
	Refused bool   `json:"refused,omitempty"` // receipt: the last attempt of an effect surely did nothing
	Spent   bool   `json:"spent,omitempty"`   // fault: the receiver may answer this key with an error for ever
	Entry   string `json:"entry,omitempty"`   // intent: the entry of a signed list that it takes; receipt: gives back
	Group   string `json:"group,omitempty"`   // intent, receipt: the identical entries that it is matched to in order. See strikeOrder.
	Item    string `json:"item,omitempty"`    // intent, reopen, withheld: see Call.Item

	Facts []string `json:"facts,omitempty"` // intent: the keys of the facts whose turn the effect has

	StandIn  StandInSource `json:"stand_in,omitempty"` // intent, withheld: the call is not to be made; receipt: another run has made it
	Held     bool          `json:"held,omitempty"`     // intent: and is an effect in a preview
	Guessed  bool          `json:"guessed,omitempty"`  // intent: see Call.Guessed
	Reason   string        `json:"reason,omitempty"`   // intent: why such a call would need approval
	MadeBy   string        `json:"made_by,omitempty"`  // receipt: that other run and its call, with a space between
	Reusable bool          `json:"reusable,omitempty"` // intent: see Tool.Reusable
	Caveat   string        `json:"caveat,omitempty"`   // intent: see Effect.Caveat
	Further  bool          `json:"further,omitempty"`  // request: for a list that follows the first

	Variables map[string]string `json:"variables,omitempty"` // start, binding: a hash of each, or nothing to bind it anew

	Version int `json:"version,omitempty"` // migration: of the flow, from here on

	Start    *Start    `json:"start,omitempty"`
	Outcome  *Outcome  `json:"outcome,omitempty"`
	Request  *Request  `json:"request,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
	Steer    *Steer    `json:"steer,omitempty"`
	Delivery *Delivery `json:"delivery,omitempty"`
	Budget   Budget    `json:"budget,omitempty"`
}

// Time is when the record was made.
func (r Record) Time() time.Time { return time.UnixMilli(r.At) }

// asStored returns text as it reads back from the journal, whose JSON holds only UTF-8.
func asStored(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// asMarshalWrites gives JSON the very bytes that json.Marshal would, in half the time. An approval is of those bytes.
var asMarshalWrites = jsonv2.JoinOptions(
	jsontext.PreserveRawStrings(true), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true),
	jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
)

// payload encodes arguments or a result. Nil is no payload at all.
func payload(value any) (json.RawMessage, error) {
	if value == nil {
		return nil, nil
	}
	if raw, isJSON := value.(json.RawMessage); isJSON && raw != nil {
		return jsontext.AppendFormat(make([]byte, 0, len(raw)), raw, asMarshalWrites)
	}
	return json.Marshal(value)
}
