package plan

import (
	"bytes"
	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lapwing/lapwing/internal/machine/script"
)

// A request is something that the program asks for. It is read warily: the
// program can forge any request, so none may do more than its grant allows.
type request struct {
	ID   int             `json:"-"`
	Op   string          `json:"op"`
	Args json.RawMessage `json:"args"`
	Tool string          `json:"tool"`
	Once string          `json:"once"`
	Mock json.RawMessage `json:"mock"` // in a dry run, the user's stand-in for the result
	Item string          `json:"item"` // of a map, in a preview and under a list

	guessed bool // see engine.Call.Guessed
}

// anyString lets JSON hold what a JavaScript string can: half of a surrogate pair.
var anyString = jsontext.AllowInvalidUTF8(true)

// A requestReader keeps the last text that it parsed, since a plan's calls mostly differ only in their arguments.
type requestReader struct {
	text   []byte
	parsed request
}

func (r *requestReader) read(m script.Message) (request, error) {
	if r.text == nil || !bytes.Equal(r.text, m.Text) {
		var parsed request
		if err := jsonv2.Unmarshal(m.Text, &parsed, anyString); err != nil {
			return request{}, err
		}
		r.text = m.Text
		r.parsed = parsed
	}
	q := r.parsed
	if m.ID != 0 {
		q.ID = m.ID
		q.Args = m.Args
	}
	return q, nil
}
