package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"regexp"
	"testing"
	"unicode/utf8"
)

var formula = regexp.MustCompile(`(^|[;\t\r\n])[\s"]*[=+\-@＝＋－＠]`)

// Whatever a service says, the table keeps its shape, no cell holds a formula, and arguments keep their value.
func FuzzEffectsCSV(f *testing.F) {
	f.Add("=1+1;@x\n\"-2\",\r＝3\u202e")
	f.Fuzz(func(t *testing.T, said string) {
		args, _ := json.Marshal(map[string]string{"to": said})
		var out bytes.Buffer
		if err := WriteEffectsCSV(&out, []Effect{{Status: Failed, Tool: said, Args: args, Detail: said}}); err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(&out).ReadAll()
		if err != nil || len(rows) != 2 {
			t.Fatalf("%q, %v", rows, err)
		}
		for _, cell := range rows[1] {
			if formula.MatchString(cell) {
				t.Errorf("%q holds a formula", cell)
			}
		}
		var read map[string]string
		if err := json.Unmarshal([]byte(rows[1][2]), &read); err != nil || utf8.ValidString(said) && read["to"] != said {
			t.Errorf("the arguments are %s: %v", rows[1][2], err)
		}
	})
}
