package service

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Difference is a place where a result is not what its declared type promises. Services
// drift from their schemas, and a call that has happened must not fail for a field that
// nobody reads. So results are kept as they came, and it is reading such a place that fails.
type Difference struct {
	Path []string `json:"path"`
	// Problem is empty for a null in a field that may be left out, which is taken as left out.
	Problem string `json:"problem,omitempty"`
}

// A ResultType is the declared type of a tool's results.
type ResultType struct{ shape *shape }

// ResultType reads the tool's output schema. Keep it for all of the tool's results.
func (t Tool) ResultType() ResultType { return ResultType{shapeOf(t.Output)} }

// IsStructured reports whether a result is declared as an object or an array, and so is used by reading its parts.
func (r ResultType) IsStructured() bool {
	return !slices.ContainsFunc(r.shape.kinds(), func(kind string) bool { return kind != "object" && kind != "array" && kind != "null" })
}

// Differences compares a result with the type, and always in the same order. Further fields,
// new values of an enum, and bounds such as maxLength are no differences.
func (r ResultType) Differences(result json.RawMessage) []Difference {
	if r.shape.plainlyFits(result) {
		return nil
	}
	if slices.Equal(r.shape.kinds(), []string{"null"}) { // it promises nothing to read
		return nil
	}
	value, _ := decode(result) // it comes from the journal, which holds only JSON
	return new(comparison).differences(r.shape, value)
}

// A comparison is one walk through a result.
type comparison struct {
	path  []string
	steps int
}

// maxSteps bounds the search for the nearest branch, which nested unions could make endless.
const maxSteps = 5_000_000

func (c *comparison) differences(s *shape, value any) []Difference {
	if s == nil {
		return nil
	}
	c.steps++
	candidates := s.candidates(value)
	if len(candidates) == 0 {
		return []Difference{c.here(fmt.Sprintf("got %s, want %s", kindOf(value), strings.Join(s.kinds(), " or ")))}
	}
	nearest := c.within(candidates[0], value)
	for _, v := range candidates[1:] {
		if len(nearest) == 0 || c.steps > maxSteps {
			break
		}
		if found := c.within(v, value); weigh(found) < weigh(nearest) {
			nearest = found
		}
	}
	return nearest
}

// weigh makes a branch with nulls to drop nearer than one with any problem.
func weigh(differences []Difference) (weight int) {
	const problem = 1000
	for _, d := range differences {
		weight++
		if d.Problem != "" {
			weight += problem
		}
	}
	return weight
}

// within compares the fields or items of a value.
func (c *comparison) within(v variant, value any) (found []Difference) {
	for i, item := range as[[]any](value) {
		c.enter(strconv.Itoa(i))
		found = append(found, c.differences(v.item(i), item)...)
		c.leave()
	}
	fields, ok := value.(object)
	if !ok {
		return found
	}
	for _, name := range names(fields) {
		c.enter(name)
		differences := c.differences(v.field(name), fields[name])
		if len(differences) > 0 && fields[name] == nil && !slices.Contains(v.required, name) {
			differences[0].Problem = ""
		}
		found = append(found, differences...)
		c.leave()
	}
	for _, name := range v.required {
		if _, ok := fields[name]; !ok {
			c.enter(name)
			found = append(found, c.here("it is missing"))
			c.leave()
		}
	}
	return found
}

func (c *comparison) enter(step string) { c.path = append(c.path, step) }

func (c *comparison) leave() { c.path = c.path[:len(c.path)-1] }

func (c *comparison) here(problem string) Difference {
	return Difference{Path: append([]string{}, c.path...), Problem: located(c.path, problem)}
}
