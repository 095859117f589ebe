package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/text"
)

// Markdown is the run's hand-off: for whoever takes it over, what changed, what still
// fails, what was tried and what it cost. All of it comes from the journal.
func (r Report) Markdown(host *flow.Host) (string, error) {
	summary, err := summarise(host, r.Status)
	if err != nil {
		return "", err
	}
	if r.State == engine.Succeeded {
		summary.Failing = nil
	}
	if r.State == engine.Failed && len(summary.Failing) == 0 {
		summary.Failing = []string{r.Detail}
	}
	about := strings.TrimSpace(r.Start.Title + "\n" + r.Start.Workspace + "\n" + r.Detail)
	page := fmt.Sprintf("# Run %s: %s\n\n%s\n", r.ID, r.Outcome, text.Fence(about))
	section := func(heading, body string) { page += "\n## " + heading + "\n\n" + body + "\n" }
	for _, q := range r.Requests[:min(len(r.Requests), requestsShown)] {
		section("Request "+q.ID, fenced([]string{r.requestHeading(q), r.requestText(q)}))
	}
	if lines := r.unseenSteerLines(); len(lines) > 0 {
		section("Steering that no agent has received", fenced(lines))
	}
	if len(summary.Tasks) > 0 {
		section("Tasks", fenced(summary.Tasks))
	}
	unchanged := "Nothing."
	if heading, lines := r.describeEffects(flow.HandoffLines); len(lines) > 0 {
		section("Effects", fenced(append([]string{heading}, lines...)))
		unchanged = "Nothing but those effects."
	}
	section("What changed", cmp.Or(fenced(summary.Changed), unchanged))
	section("What still fails", cmp.Or(fenced(summary.Failing), "Nothing that is known."))
	if address := r.Result.PullRequest; address != "" {
		section("Pull request", text.Fence(address))
	}
	if r.Result.Evidence != nil {
		section("Evidence", strings.TrimSpace(evidenceMarkdown(*r.Result.Evidence)))
	}
	section("What was tried", cmp.Or(fenced(summary.Tried), "Nothing."))
	section("What it cost", Spent(r.Status)+".")
	section("Next", fenced(r.Next))
	return page, nil
}

// summarise tells of the run that does the work of s.
func summarise(host *flow.Host, s engine.Status) (flow.Handoff, error) {
	if id, _ := WorkingRun(host, s); id != s.ID {
		work, err := host.Runs.Status(id)
		if err != nil {
			return flow.Handoff{}, err
		}
		s = work
	}
	return flows.Of(s.Start.Flow).Handoff(host, s)
}

// fenced keeps lines that come from agents, tests and files from being read as Markdown.
func fenced(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return text.Fence(text.Visible(strings.Join(lines, "\n")))
}

// evidenceMarkdown writes every list in full.
func evidenceMarkdown(e verdict.Evidence) string {
	page := "Judged: " + judgedTree(e) + ".\n"
	for _, row := range e.Rows() {
		if len(row.Names) == 0 {
			page += "\n" + row.Heading + ": none.\n"
		} else {
			page += "\n" + row.Heading + ":\n\n" + fenced(row.Names) + "\n"
		}
	}
	return page
}
