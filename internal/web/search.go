package web

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
)

// search returns a test of whether a top-level run has every word of a query:
// in its id, folder or tasks, or in the title of a run beneath it.
func (s *Server) search(all []engine.Summary, query string) func(engine.Summary) bool {
	words := strings.Fields(strings.ToLower(query))
	if len(words) == 0 {
		return func(engine.Summary) bool { return true }
	}
	titles := map[string][]string{}
	for _, run := range all {
		top := engine.TopID(run.ID)
		titles[top] = append(titles[top], run.Title)
	}
	return func(run engine.Summary) bool {
		listed := strings.ToLower(run.ID + "\n" + run.Workspace + "\n" + strings.Join(titles[run.ID], "\n"))
		return !slices.ContainsFunc(words, func(word string) bool {
			return !strings.Contains(listed, word) && !strings.Contains(s.tasksOf(run), word)
		})
	}
}

// tasksOf returns a loop's prompt and all of its tasks, begun or not, in lower case. A title has only the start of one.
func (s *Server) tasksOf(run engine.Summary) string {
	if run.Flow != loop.Name {
		return ""
	}
	type identity struct {
		id      string
		created int64
	}
	key := identity{run.ID, run.Created}
	if known, ok := s.tasks.Load(key); ok {
		return known.(string)
	}
	var in loop.Input
	start, err := s.runner.Engine.StartOf(run.ID)
	if err != nil || json.Unmarshal(start.Input, &in) != nil {
		return "" // it is still found by its title, and its own view says what is wrong
	}
	prompts := []string{in.Prompt}
	for _, task := range in.Tasks {
		prompts = append(prompts, task.Title(), task.Prompt)
	}
	words := strings.ToLower(strings.Join(prompts, "\n"))
	s.tasks.Store(key, words)
	return words
}
