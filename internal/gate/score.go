package gate

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

// A Score makes a check's goal a number: the last one that its command prints.
type Score struct {
	Min *float64 `json:"min,omitempty"` // both bounds are inclusive
	Max *float64 `json:"max,omitempty"`
	// Pattern, if set, finds the number: it is the first group of the last match.
	Pattern string `json:"pattern,omitempty"`
}

// A Reading is the number that a check printed.
type Reading struct {
	Value float64 `json:"value"`
	Short float64 `json:"short,omitempty"` // how far it lies outside the bounds
}

var (
	// numeral matches more than parseScore accepts, so that "1,5" is refused and not read as 5.
	numeral = regexp.MustCompile(`(?i)(?:^|[^\w.])([-+−]?(?:\.?\d(?:[.,_]?\d)*(?:e[-+]?\d+)?|(?:nan|inf|infinity)\b))`)
	grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
)

// Validate says why no run could be judged by s, if none could.
func (s Score) Validate() error {
	switch {
	case s.Min == nil && s.Max == nil:
		return errors.New("the score has no goal; add `min: NUMBER` or `max: NUMBER`")
	case s.Min != nil && !finite(*s.Min), s.Max != nil && !finite(*s.Max):
		return errors.New("the score's min and max must be finite")
	case s.Min != nil && s.Max != nil && *s.Min > *s.Max:
		return errors.New("no score can pass, since min is above max")
	case s.Pattern == "":
		return nil
	}
	pattern, err := regexp.Compile(s.Pattern)
	if err != nil {
		return fmt.Errorf("the score's pattern: %w", err)
	}
	if pattern.NumSubexp() == 0 {
		return errors.New("the score's pattern needs a group around the number, as in 'coverage: ([0-9.]+)'")
	}
	return nil
}

// A scorer watches a command's output for its score.
type scorer struct {
	Score
	pattern *regexp.Regexp
	last    string
}

// newScorer takes a valid Score.
func newScorer(s Score) *scorer {
	if s.Pattern == "" {
		return &scorer{Score: s, pattern: numeral}
	}
	return &scorer{Score: s, pattern: regexp.MustCompile(s.Pattern)}
}

func (s *scorer) watch(line string) {
	if matches := s.pattern.FindAllStringSubmatch(line, -1); matches != nil {
		s.last = matches[len(matches)-1][1]
	}
}

// read returns the score if there is one, and what is wrong if anything is.
func (s *scorer) read() (*Reading, []string) {
	value, ok := parseScore(s.last)
	switch {
	case s.last == "" && s.Pattern != "":
		return nil, []string{"no line matches the score's pattern"}
	case s.last == "":
		return nil, []string{"printed no number to score"}
	case !ok:
		return nil, []string{fmt.Sprintf("score %q is not a finite number like 1234.5", text.OneLine(s.last, 40))}
	case s.Min != nil && value < *s.Min:
		return &Reading{value, min(*s.Min-value, math.MaxFloat64)}, []string{fmt.Sprintf("score %.15g is below %.15g", value, *s.Min)}
	case s.Max != nil && value > *s.Max:
		return &Reading{value, min(value-*s.Max, math.MaxFloat64)}, []string{fmt.Sprintf("score %.15g is above %.15g", value, *s.Max)}
	}
	return &Reading{Value: value}, nil
}

func parseScore(s string) (float64, bool) {
	s = strings.Replace(strings.Trim(s, " \t%"), "−", "-", 1)
	if grouped.MatchString(s) {
		s = strings.ReplaceAll(s, ",", "")
	}
	value, err := strconv.ParseFloat(s, 64)
	return value, err == nil && finite(value)
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
