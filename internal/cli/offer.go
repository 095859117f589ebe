package cli

import (
	"bufio"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/gate/detect"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// Lapwing never picks a gate by itself. It offers the project's own test command to a person, and names it to a script.

func suitesHere() ([]detect.Suite, error) {
	dir, err := runner.Workspace("")
	if err != nil {
		return nil, err
	}
	return detect.Suites(dir, os.Environ())
}

// offerGate asks whether the project's tests are to be the gate, if err is the lack of one and a person is there.
// --json is for a program, even in a terminal.
func (a *app) offerGate(ctx context.Context, err error) (gate spec.Flag, accepted bool) {
	if !errors.Is(err, spec.ErrNoGate) || a.json || !personIsThere() {
		return gate, false
	}
	suites, _ := suitesHere() // gateAdvice tells of an error
	if len(suites) == 0 || installAdvice(suites) != "" {
		return gate, false
	}
	gate.Name = "until"
	a.say(tone.Plain, "No gate was given. This project's tests seem to be:")
	for _, suite := range suites {
		a.say(tone.Strong, "  "+suite.Run)
		gate.Values = append(gate.Values, suite.Run)
	}
	if advice := reportAdvice(suites); advice != "" {
		a.say(tone.Warning, advice)
	}
	return gate, a.askYes(ctx, "Use that as the gate?")
}

// personIsThere is false in a pipeline, a background job, and CI, where some services give a job a terminal.
func personIsThere() bool {
	return isTerminal(os.Stdin) && isTerminal(os.Stdout) && isTerminal(os.Stderr) && !inBackground(os.Stdin) && os.Getenv("CI") == ""
}

// askYes takes an empty line for yes, and Ctrl-C or Ctrl-D for no.
func (a *app) askYes(ctx context.Context, question string) bool {
	a.console.write(question + " [Y/n] ")
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // a line that was not ended is no answer
		typed <- line
	}()
	var line string
	select {
	case line = <-typed:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(line, "\n") {
		a.console.write("\n")
		return false
	}
	return slices.Contains([]string{"", "y", "yes"}, strings.ToLower(strings.TrimSpace(line)))
}

// gateAdvice names the flags that would make the project's tests the gate.
func gateAdvice() string {
	suites, err := suitesHere()
	if err != nil {
		return "The project's own test command could not be found: " + err.Error()
	}
	if len(suites) == 0 {
		return ""
	}
	advice := "For this project's own tests, pass"
	for _, suite := range suites {
		advice += " --until " + text.ShellWord(suite.Run)
	}
	for _, more := range []string{installAdvice(suites), reportAdvice(suites)} {
		if more != "" {
			advice += "\n" + more
		}
	}
	return advice
}

func installAdvice(suites []detect.Suite) string {
	var commands []string
	for _, suite := range suites {
		if suite.Install != "" && !slices.Contains(commands, suite.Install) {
			commands = append(commands, suite.Install)
		}
	}
	if len(commands) == 0 {
		return ""
	}
	return "The tests' dependencies seem to be missing. First run: " + strings.Join(commands, " && ")
}

func reportAdvice(suites []detect.Suite) string {
	if !slices.ContainsFunc(suites, func(s detect.Suite) bool { return s.Report != "" }) {
		return ""
	}
	return "To have its tests counted one by one, use the `until` that `lapwing init` writes."
}
