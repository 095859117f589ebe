package agent

import (
	"encoding/json"
	"testing"

	"github.com/lapwing/lapwing/internal/connect/model"
)

// Each call of a reply either has an action and arguments that are an object, or tells the model what is wrong.
func FuzzReply(f *testing.F) {
	f.Add("<tool_call>", "edit", `{"path":"a","old":"b","new":null}`)
	f.Add("", "shell", `{"command":"ls"}`)
	f.Fuzz(func(t *testing.T, words, tool, arguments string) {
		parts := []model.Part{{Text: words}, {Call: &model.Call{ID: "1", Name: tool, Arguments: arguments}}}
		s := parse(model.Reply{Message: model.Message{Parts: parts}, Stop: model.Finished}, actions()).steps[0]
		var fields map[string]any
		sound := s.action != nil && json.Unmarshal([]byte(s.Arguments), &fields) == nil && fields != nil
		if sound == s.failed || s.failed && s.result.Text == "" {
			t.Errorf("got %+v", s)
		}
	})
}
