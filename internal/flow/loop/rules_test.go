package loop

import (
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/policy/rules"
)

func TestARulesRequestShowsAllOfACommand(t *testing.T) {
	for _, command := range []string{"git push", "echo a\ngit push", strings.Repeat("true && ", 500) + "git push --force"} {
		request := ruleRequest(rules.Finding{Sentence: "Ask before pushing.", Detail: command, Ask: true})
		if strings.Count(request, command) != 1 {
			t.Errorf("the request is: %s", request)
		}
	}
}
