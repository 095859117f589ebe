package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/machine/script"
)

// A twin tells which effects of a preview have arguments that come from a made-up result. It is a second
// copy of the program, which makes no calls and gets the same replies, but with other made-up values.
// Where it asks for the same thing with other arguments, those values are the cause.
//
// It is only a forecast: once it fails or takes another path, effects are listed as they are.
// Every method may be called on nil.
type twin struct {
	code    script.Program
	vm      *script.VM // started when first needed
	backlog [][]byte   // the messages that it has yet to be sent
	varied  bool       // one of its messages has differed from the program's
	lost    bool
	size    int             // of the backlog, in bytes
	served  int             // the id of the program's latest call of a tool or plan
	seen    map[string]bool // digests of the arguments of the program's effects

	requests requestReader
	asked    map[int]request            // its calls of tools and plans that the program has yet to make, by id
	made     map[string]json.RawMessage // the made-up result of each effect's tool
}

// openTwin gives a preview that may have effects its twin.
func (p *plan) openTwin() {
	if !p.run.Previewing() || len(p.Catalog.Irreversible()) == 0 {
		return
	}
	p.twin = &twin{code: p.code, asked: map[int]request{}, made: map[string]json.RawMessage{}, seen: map[string]bool{}}
	opening := p.opening()
	if p.TwinInput != nil {
		opening.Value = service.QuoteLongIntegers(p.TwinInput)
		p.twin.varied = true
	}
	encoded, _ := json.Marshal(opening) // each part has been JSON before
	p.twin.tell(encoded)
}

func (t *twin) close() {
	if t == nil {
		return
	}
	if t.vm != nil {
		t.vm.Release()
	}
	*t = twin{lost: true}
}

// maxBacklog is how many bytes of messages wait for the twin. Most short previews never need it started.
const maxBacklog = 1 << 20

// tell passes on a message that the program has been sent.
func (t *twin) tell(message []byte) {
	if t == nil || t.lost {
		return
	}
	t.backlog = append(t.backlog, message)
	t.size += len(message)
	if t.size > maxBacklog && t.catchUp() != nil {
		t.close()
	}
}

// resolve passes on the result of a request, varied if it was made up.
func (t *twin) resolve(q request, value json.RawMessage) {
	if t == nil {
		return
	}
	if made := t.made[q.Tool]; made != nil && bytes.Equal(made, value) {
		value = vary(value)
		t.varied = true
	}
	t.tell(fmt.Appendf(nil, `{"id":%d,"value":%s}`, q.ID, value))
}

// isGuessed reports whether the arguments of a call to a tool come from a made-up result.
func (t *twin) isGuessed(q request, tool service.Tool) bool {
	if t == nil || t.lost {
		return false
	}
	if tool.Class.Irreversible() && len(q.Mock) == 0 && t.made[q.Tool] == nil {
		sample, _ := json.Marshal(service.Sample(tool.Output)) // as a receipt has it
		t.made[q.Tool] = service.QuoteLongIntegers(sample)
	}
	other := t.otherArgs(q)
	if t.lost || !tool.Class.Irreversible() {
		return other != nil
	}
	if other != nil && t.seen[digest(other)] { // it is out of step, having taken a branch that repeats a call
		t.close()
		return false
	}
	t.seen[digest(q.Args)] = true
	return other != nil
}

// otherArgs returns the twin's arguments for a request, if they are not the program's.
func (t *twin) otherArgs(q request) json.RawMessage {
	if t == nil {
		return nil
	}
	if !t.varied {
		t.served = q.ID
		delete(t.asked, q.ID)
		return nil
	}
	err := t.catchUp()
	other, ok := t.asked[q.ID]
	delete(t.asked, q.ID)
	if err != nil || !ok || other.Op != q.Op || other.Tool != q.Tool {
		t.close()
		return nil
	}
	if bytes.Equal(other.Args, q.Args) {
		return nil
	}
	return other.Args
}

func (t *twin) catchUp() (err error) {
	if len(t.backlog) == 0 {
		return nil
	}
	if t.vm == nil {
		if t.vm, err = script.Acquire(t.code, script.Limits{}); err != nil {
			return err
		}
	}
	for _, message := range t.backlog {
		t.vm.Post(message)
	}
	t.backlog, t.size = nil, 0
	return t.vm.Receive(func(m script.Message) {
		q, err := t.requests.read(m)
		if err == nil && q.ID > t.served && (q.Op == "tool" || q.Op == "plan") {
			t.asked[q.ID] = q
		}
	})
}

// numberShift is added to a made-up number. It is large enough to outlast rounding and a small percentage.
const numberShift = 1009

// vary changes the numbers in a value, and the strings that have a digit, as made-up ids and dates do.
// Booleans and the words of an enum stay, so that the twin takes the same branches.
func vary(value json.RawMessage) json.RawMessage {
	var out bytes.Buffer
	decoder, encoder := jsontext.NewDecoder(bytes.NewReader(value)), jsontext.NewEncoder(&out)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return out.Bytes()
		}
		within, count := decoder.StackIndex(decoder.StackDepth())
		isName := within == '{' && count%2 == 1
		switch {
		case token.Kind() == '0':
			number, _ := json.Number(token.String()).Float64() // the decoder has vouched for it
			token = jsontext.Float(number + numberShift)
		case token.Kind() == '"' && !isName:
			token = jsontext.String(varyLastDigit(token.String()))
		}
		if encoder.WriteToken(token) != nil {
			return value
		}
	}
}

func varyLastDigit(s string) string {
	i := strings.LastIndexAny(s, "0123456789")
	switch {
	case i < 0:
		return s
	case s[i] == '1':
		return s[:i] + "2" + s[i+1:]
	}
	return s[:i] + "1" + s[i+1:]
}
