package mockmodel

import (
	"cmp"
	"encoding/json"
	"net/http"
)

// chat is OpenAI's Chat Completions API, which local servers speak too.
type chat struct{}

func (chat) parse(_ *http.Request, body []byte) (Request, error) {
	var in struct {
		Model    string
		Stream   bool
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role    string
			Content content
		}
	}
	err := json.Unmarshal(body, &in)
	r := Request{Format: "chat", Model: in.Model, Stream: in.Stream}
	for _, tool := range in.Tools {
		r.Tools = append(r.Tools, tool.Function.Name)
	}
	for _, m := range in.Messages {
		switch m.Role {
		case "user":
			r.User = append(r.User, m.Content.texts()...)
		case "tool":
			r.Results = append(r.Results, m.Content.String())
		}
	}
	return r, err
}

func (f chat) whole(t turn) object {
	message, finish := f.message(t)
	return with(f.envelope(t, "chat.completion", object{"index": 0, "message": message, "finish_reason": finish}), f.usage(t.Usage))
}

func (f chat) stream(t turn) []event {
	const chunk = "chat.completion.chunk"
	message, finish := f.message(t)
	return []event{
		{data: f.envelope(t, chunk, object{"index": 0, "delta": message, "finish_reason": nil})},
		{data: f.envelope(t, chunk, object{"index": 0, "delta": object{}, "finish_reason": finish})},
		{data: with(f.envelope(t, chunk), f.usage(t.Usage))},
		{data: "[DONE]"},
	}
}

func (chat) envelope(t turn, kind string, choices ...object) object {
	return object{"id": t.id("chatcmpl", 0), "object": kind, "created": 1, "model": t.model, "choices": append([]object{}, choices...)}
}

func (chat) message(t turn) (message object, finish string) {
	message = object{"role": "assistant", "content": t.Text}
	if len(t.Calls) == 0 {
		return message, "stop"
	}
	var calls []object
	for i, c := range t.Calls {
		calls = append(calls, object{
			"index": i, "id": t.id("call", i), "type": "function",
			"function": object{"name": c.Name, "arguments": c.encodedArgs()},
		})
	}
	message["tool_calls"] = calls
	return message, "tool_calls"
}

func (chat) usage(u Usage) object {
	return object{"usage": object{
		"prompt_tokens": u.prompt(), "prompt_tokens_details": object{"cached_tokens": u.CacheRead},
		"completion_tokens": u.Output, "total_tokens": u.prompt() + u.Output,
	}}
}

func (chat) refusal(e Error) object {
	usual := map[int]string{400: "invalid_request_error", 401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
	kind := cmp.Or(e.Type, usual[e.Status], "server_error")
	return object{"error": with(object{"type": kind, "code": kind, "param": nil, "message": e.Message}, e.Fields)}
}
