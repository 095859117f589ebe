package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A benchmark is one run of a Benchmark function, which several rows may share.
type benchmark struct{ folder, function, benchtime string }

// A row is one line of a table:
//
//	| what | figure | aim | `FOLDER FUNCTION[/SUB] BENCHTIME METRIC` |
type row struct {
	benchmark
	what, aim, source string
	name, metric      string
}

var rowPattern = regexp.MustCompile("^\\| (.+?) \\|.*?\\| ?(.*?) ?\\| `((\\S+) ((\\w+)\\S*) (\\S+) (\\S+))` \\|$")

func parseRow(line string) (row, bool) {
	m := rowPattern.FindStringSubmatch(line)
	if m == nil {
		return row{}, false
	}
	return row{benchmark: benchmark{folder: m[4], function: m[6], benchtime: m[7]}, what: m[1], aim: m[2], source: m[3], name: m[5], metric: m[8]}, true
}

// figureIn finds the row's metric in the output of go test, where each number comes before its unit.
func (r row) figureIn(output string) (float64, bool) {
	named := regexp.MustCompile(`^Benchmark` + regexp.QuoteMeta(r.name) + `(-\d+)?\s`)
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if i := slices.Index(fields, r.metric); i > 0 && named.MatchString(line) {
			figure, err := strconv.ParseFloat(fields[i-1], 64)
			return figure, err == nil
		}
	}
	return 0, false
}

// with returns the row's line. A figure that misses its aim is in bold.
func (r row) with(figure float64) string {
	shown := r.format(figure)
	if r.misses(figure) {
		shown = "**" + shown + "**"
	}
	return strings.ReplaceAll(fmt.Sprintf("| %s | %s | %s | `%s` |", r.what, shown, r.aim, r.source), "|  |", "| |")
}

// format keeps three digits, which is more than a second run would agree on.
func (r row) format(figure float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(figure, 'g', 3, 64), 64) // it has just been a number
	if r.metric == "ns/op" {
		return time.Duration(math.Round(rounded)).String()
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func (r row) misses(figure float64) bool {
	bound, number, _ := strings.Cut(r.aim, " ")
	aim, err := strconv.ParseFloat(number, 64)
	return err == nil && (bound == "≥" && figure < aim || bound == "≤" && figure > aim)
}
