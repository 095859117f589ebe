package text

import (
	"bytes"
	"encoding/json"
)

// JSON encodes plain data, which cannot fail, as a person would write it: <, > and & stay as they are.
func JSON(v any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return bytes.TrimSpace(out.Bytes())
}
