package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/lapwing/lapwing/internal/connect/codehost"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

func (s EffectStatus) words() string { return strings.ReplaceAll(string(s), "_", " ") }

// Explanation is the effect's Detail, with any doubt about it.
func (e Effect) Explanation() string {
	if e.MayHaveHappened {
		return e.Detail + " (it may have happened all the same)"
	}
	return e.Detail
}

// Words says what one of Lapwing's own effects does. It is empty for any other, which has only its arguments and its result.
func (e Effect) Words() string {
	switch e.Tool {
	case codehost.ToolPush:
		var push codehost.PushArgs
		_ = json.Unmarshal(e.Args, &push) // as in flow.Payload
		return fmt.Sprintf("push %.12s to %s", push.Commit, push.Branch)
	case codehost.ToolOpen:
		var open codehost.OpenArgs
		var pull codehost.PullRequest
		_ = json.Unmarshal(e.Args, &open)
		_ = json.Unmarshal(e.Result, &pull) // one that failed has none
		return strings.TrimSpace(fmt.Sprintf(`open or update the pull request "%s" %s`, text.OneLine(open.Title, 80), text.OneLine(pull.URL, 200)))
	}
	return ""
}

// summary is the effect on one line, without its status.
func (e Effect) summary() string {
	const valueBytes = 200
	line := e.Words()
	if line == "" {
		line = e.Tool + " " + text.OneLine(string(e.Args), valueBytes)
		if len(e.Result) > 0 {
			line += " -> " + text.OneLine(string(e.Result), valueBytes)
		}
	}
	if e.Detail != "" {
		e.Detail = text.OneLine(e.Detail, valueBytes)
		line += ": " + e.Explanation()
	}
	return line
}

// An EffectGroup is a run's effects of one status. Count takes in those that a skim has left out.
type EffectGroup struct {
	Status  EffectStatus
	Count   int
	Effects []Effect
}

// EffectGroups sorts the account by status, the most pressing first. No group is empty.
func (r Report) EffectGroups() (groups []EffectGroup) {
	for _, status := range effectStatuses {
		some := slices.DeleteFunc(slices.Clone(r.Effects), func(e Effect) bool { return e.Status != status || r.awaitsSignature(e) })
		count := len(some)
		if status == Done {
			count += r.EffectsOmitted
		}
		if count > 0 {
			groups = append(groups, EffectGroup{status, count, some})
		}
	}
	return groups
}

// DescribeDryRun says what a dry run would have done, as a terminal does. It is empty for any other run.
func (r Report) DescribeDryRun() string {
	var lines []string
	printDryRun(r.Result.DryRun, func(_ tone.Tone, line string) { lines = append(lines, line) })
	return strings.Join(lines, "\n")
}

// describeEffects counts the effects by status, and gives up to most of each. It is empty if there are none.
func (r Report) describeEffects(most int) (heading string, lines []string) {
	var counts []string
	for _, group := range r.EffectGroups() {
		status, count, some := group.Status, group.Count, group.Effects
		counts = append(counts, fmt.Sprint(count, " ", status.words()))
		for _, e := range some[:min(len(some), most)] {
			lines = append(lines, fmt.Sprintf("%-14s%s", status.words(), e.summary()))
		}
		if more := count - most; more > 0 {
			lines = append(lines, fmt.Sprintf("%-14sand %d more, which `lapwing effects %s` lists", "", more, r.ID))
		}
	}
	if len(lines) > 0 && len(r.uncalled) > 0 {
		lines = append(lines, fmt.Sprintf("%-14sany call of %s", NotAttempted.words(), text.Some(r.uncalled, len(r.uncalled), callsShown)))
	}
	return "Effects: " + strings.Join(counts, ", ") + ".", lines
}

// DescribeEffects is the account in brief, with any list that waits to be signed.
func (r Report) DescribeEffects() string {
	var parts []string
	if heading, lines := r.describeEffects(callsShown); len(lines) > 0 {
		parts = append(parts, heading+"\n"+strings.Join(lines, "\n"))
	}
	for _, q := range r.Requests {
		if q.List != nil {
			parts = append(parts, flow.DescribeList(*q.List, callsShown))
		}
	}
	return text.Sections(parts...)
}

// awaitsSignature reports whether e is in a list that an open request shows.
func (r Report) awaitsSignature(e Effect) bool { return e.Detail == notSigned && len(r.Requests) > 0 }

// EffectRows is a table of effects, with a heading.
func EffectRows(effects []Effect) [][]string {
	rows := [][]string{{"status", "tool", "args", "result", "detail", "run", "request", "entry"}}
	for _, e := range effects {
		entry := ""
		if e.Entry > 0 {
			entry = fmt.Sprint(e.Entry)
		}
		rows = append(rows, []string{string(e.Status), e.Tool, string(e.Args), string(e.Result), e.Explanation(), e.Run, e.Request, entry})
	}
	return rows
}

// WriteEffectsCSV writes the table for a spreadsheet.
func WriteEffectsCSV(out io.Writer, effects []Effect) error {
	rows := EffectRows(effects)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = asText(cell)
		}
	}
	return csv.NewWriter(out).WriteAll(rows)
}

// formulaStarts begin a formula, in their full-width forms too.
const formulaStarts = "=+-@＝＋－＠"

// asText puts an apostrophe wherever a spreadsheet could take a formula to begin: at the start of the
// cell, and after a character at which some spreadsheets split one. In JSON, an escape keeps the value as it is.
func asText(cell string) string {
	var out strings.Builder
	isJSON := json.Valid([]byte(cell))
	first, atStart := true, true
	for _, c := range text.Visible(cell) {
		switch {
		case !atStart || !strings.ContainsRune(formulaStarts, c):
			out.WriteRune(c)
		case isJSON && !first:
			fmt.Fprintf(&out, `\u%04x`, c)
		default:
			out.WriteString("'" + string(c))
		}
		blank := unicode.IsSpace(c) || c == '"'
		first = first && unicode.IsSpace(c)
		atStart = atStart && blank || strings.ContainsRune(";\t\r\n", c)
	}
	return out.String()
}
