package compat

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/connect/model"
)

type object = map[string]any

// callFieldsKey holds, in a block of reasoning, the fields that go back on each of the calls
// after it. The block's other keys are fields of the message.
const callFieldsKey = "call_fields"

// signedFields are where Gemini and LiteLLM put a thought signature, on a call or on a message.
var signedFields = []string{"extra_content", "provider_specific_fields"}

// standInSignature is Google's documented value for a call that Gemini did not make.
var standInSignature = object{"extra_content": object{"google": object{"thought_signature": "skip_thought_signature_validator"}}}

// keepSigned copies the fields that hold a signature from a piece of a stream.
func keepSigned(into object, piece string) {
	for _, name := range signedFields {
		if field := gjson.Get(piece, name); field.IsObject() && strings.Contains(field.Raw, "thought_signature") {
			into[name] = json.RawMessage(field.Raw)
		}
	}
}

// A reasoning gathers what a server wants back with its reply.
type reasoning struct {
	text strings.Builder
	// textField is the server's name for the text, under which it goes back.
	textField string
	// details are OpenRouter's. Some models want an empty list back, so that differs from nil.
	details []object
	signed  object
}

func (r *reasoning) add(delta string) {
	for _, field := range []string{"reasoning_content", "reasoning"} {
		if thought := gjson.Get(delta, field).Str; thought != "" {
			r.textField = field
			r.text.WriteString(thought)
			break
		}
	}
	keepSigned(r.signed, delta)
	details := gjson.Get(delta, "reasoning_details")
	if !details.IsArray() {
		return
	}
	if r.details == nil {
		r.details = []object{}
	}
	for _, piece := range details.Array() {
		var detail object
		_ = json.Unmarshal([]byte(piece.Raw), &detail) // a number out of range, which could not be sent back, is left null
		if detail != nil {
			r.addDetail(detail)
		}
	}
}

// streamedField names, for each type of detail that comes in pieces, the field that is cut up.
var streamedField = map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}

// addDetail joins the pieces of a detail, since its signature is of the whole.
func (r *reasoning) addDetail(piece object) {
	field := streamedField[stringAt(piece, "type")]
	if field == "" || len(r.details) == 0 || !continues(r.details[len(r.details)-1], piece) {
		r.details = append(r.details, piece)
		return
	}
	last := r.details[len(r.details)-1]
	whole := stringAt(last, field) + stringAt(piece, field)
	for name, value := range piece {
		if value != nil && value != "" {
			last[name] = value
		}
	}
	last[field] = whole
}

// continues reports whether piece is more of the detail last. A signature ends a detail.
func continues(last, piece object) bool {
	index, numbered := piece["index"].(float64)
	return stringAt(last, "type") == stringAt(piece, "type") && stringAt(last, "signature") == "" && (!numbered || last["index"] == index)
}

func stringAt(o object, name string) string {
	s, _ := o[name].(string)
	return s
}

// The formats of detail whose text is refused without its signature.
const (
	claudeFormat = "anthropic-claude-v1"
	geminiFormat = "google-gemini-v1"
)

func lacksSignature(detail object) bool {
	signs := slices.Contains([]string{claudeFormat, geminiFormat}, stringAt(detail, "format"))
	return signs && stringAt(detail, "type") == "reasoning.text" && stringAt(detail, "signature") == ""
}

// block returns all that goes back, which may be nothing. The calls have their final ids.
func (r *reasoning) block(calls []*partialCall) object {
	block := r.signed
	switch {
	case r.details != nil: // the text only repeats them, and has no signature
		r.details = slices.DeleteFunc(r.details, lacksSignature)
		block["reasoning_details"] = r.details
	case r.textField != "":
		block[r.textField] = r.text.String()
	}
	var callFields []object
	for _, call := range calls {
		callFields = append(callFields, call.signed)
		for _, detail := range r.details {
			if call.serverID != "" && stringAt(detail, "id") == call.serverID { // Gemini's details name their call
				detail["id"] = call.ID
			}
		}
	}
	if slices.ContainsFunc(callFields, func(fields object) bool { return len(fields) > 0 }) {
		block[callFieldsKey] = callFields
	}
	return block
}

// isClaudes reports whether the reasoning is Claude's, which is bound to the conversation before it.
func (r *reasoning) isClaudes() bool {
	return slices.ContainsFunc(r.details, func(detail object) bool { return stringAt(detail, "format") == claudeFormat })
}

// splitBlock takes a block apart into the fields of its message, and those of each call.
func splitBlock(r *model.Reasoning) (message object, calls []object) {
	message, _ = gjson.ParseBytes(r.Block).Value().(object)
	listed, _ := message[callFieldsKey].([]any)
	delete(message, callFieldsKey)
	for _, item := range listed {
		fields, _ := item.(object)
		calls = append(calls, fields)
	}
	return message, calls
}
