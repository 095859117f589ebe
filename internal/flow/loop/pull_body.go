package loop

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/codehost"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/text"
)

// A Description is the text of a pull request.
type Description struct {
	Title string `json:"title"`
	Body  string `json:"body"`
}

// namesListed bounds each list of a pull request's body, so that a long one cannot push the rest past the host's limit.
const namesListed = 50

func (x *executor) describePull(context.Context, struct{}) (Description, error) {
	evidence, err := EvidenceOf(x.runs, x.Run)
	if err != nil {
		return Description{}, err
	}
	board, err := readBoard(x.runs, x.Run, x.spec)
	if err != nil {
		return Description{}, err
	}
	return Description{Title: x.spec.title(), Body: pullBody(x.Run, x.spec, *cmp.Or(evidence, &verdict.Evidence{}), board.tasks)}, nil
}

// pullBody puts what calls for a reviewer's judgement first, and what is proved after it. All that an
// agent or an issue's author could have worded is in a code block, where it mentions nobody and closes nothing.
func pullBody(run string, in Input, e verdict.Evidence, board []TaskLine) string {
	var landed, left []string
	for _, t := range board {
		line := fmt.Sprintf("%d. %s", t.Number, text.OneLine(t.Title, 120))
		if t.IsIn() {
			landed = append(landed, line)
		} else {
			left = append(left, line+": "+t.standing())
		}
	}
	var gates []string
	for _, check := range in.checks() {
		if !check.Hidden {
			gates = append(gates, text.OneLine(check.Run, 200))
		}
	}
	first := text.Sections(
		bodyList("Tasks that did not land", left), bodyList("Damage", e.Damage), bodyList("Tests removed", e.TestsRemoved),
		bodyList("Tests changed", e.TestsChanged), bodyList("Approved by a person", e.Approved), bodyList("Put back", e.PutBack),
		bodyList("Not checked", e.NotChecked),
	)
	return text.Sections(
		issueLink(in.Issue, len(left) == 0),
		"## Read first", cmp.Or(strings.TrimSpace(first), "No test was changed or removed, and nothing was put back."),
		"## Evidence", bodyList("The gate", gates), bodyList("Red to green", e.RedToGreen), bodyList("Tests added", e.TestsAdded),
		bodyList("Known failures", e.KnownFailures), bodyList("Skipped", e.Skipped), bodyList("Tasks that landed", landed),
		fmt.Sprintf("Lapwing run `%s`.", run),
	)
}

func issueLink(issue *codehost.Issue, whole bool) string {
	switch {
	case issue == nil:
		return ""
	case !issue.Local:
		return "For " + issue.URL
	case whole:
		return fmt.Sprintf("Closes #%d", issue.Number)
	}
	return fmt.Sprintf("Part of #%d", issue.Number)
}

func bodyList(heading string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	shown := strings.Join(names[:min(len(names), namesListed)], "\n")
	if more := len(names) - namesListed; more > 0 {
		shown += fmt.Sprintf("\nand %d more", more)
	}
	return "**" + heading + "**\n\n" + text.Fence(shown)
}
