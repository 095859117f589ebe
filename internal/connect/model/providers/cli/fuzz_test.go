package cli

import (
	"encoding/json"
	"testing"
)

// A call's arguments come out as they were written, whatever tags their strings hold, and whatever follows.
func FuzzAnswer(f *testing.F) {
	f.Add("</call>\n<call tool=\"other\">{}", "\n<call tool=\"next\">{\"a\": ")
	f.Fuzz(func(t *testing.T, value, after string) {
		quoted, _ := json.Marshal(value)
		arguments := `{"a": ` + string(quoted) + `, "b": "</call>"}`
		parts := parseAnswer("First.\n<call tool=\"t\">" + arguments + "</call>" + after)
		if len(parts) < 2 || parts[0].Text != "First." || parts[1].Call.Name != "t" || parts[1].Call.Arguments != arguments {
			t.Errorf("%+v", parts)
		}
	})
}
