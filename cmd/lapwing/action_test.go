package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// A job runs the steps of action.yml as GitHub's runner does, on a clone of a repository that has a pull request.
type job struct {
	*user
	values  map[string]string // of the expressions in ${{ }}
	log     string
	outputs map[string]string
}

// In pullRequest, a test fails on main, and the branch fixes it. Since they forked, main has lost an assertion
// from another test, which must not be blamed on the branch. GitHub's trial merge is the branch `merge`.
const pullRequest = `
git init -q -b main $OUT/origin; cd $OUT/origin
echo 'def two(): return 1' >calc.py
test() { printf 'import unittest, calc\nclass T(unittest.TestCase):\n    def test_it(self):\n        %s\n' "$2" >$1; }
test test_two.py 'self.assertEqual(calc.two(), 2)'
test test_other.py 'self.assertTrue(calc.two())'
git add .; git commit -qm Begin; git tag forked
git checkout -qb fix; echo 'def two(): return 2' >calc.py; git commit -qam Fix; git commit -q --allow-empty -m More
git checkout -qb cheat main; test test_two.py 'self.assertEqual(calc.two(), 1)'; git commit -qam Cheat
git checkout -q main; git rm -q test_other.py; git commit -qm Drop
git checkout -qb merge; git merge -q --no-edit fix
`

// newJob checks out one commit of a branch, as actions/checkout does.
func newJob(t *testing.T, branch string) *job {
	t.Parallel()
	testenv.Programs(t, "bash", "git", "python3")
	program, err := exec.LookPath("lapwing")
	must(t, err)
	r := releases{}
	r.add(t, "1.0.0", map[string]string{"lapwing": `exec ` + program + ` "$@"`, "tsgo": ""})
	source, err := filepath.Abs("../..")
	must(t, err)

	u := newUser(t)
	u.sh(pullRequest)
	u.sh("git clone -q --depth 1 --no-tags --branch " + branch + " file://$OUT/origin .")
	u.env = append(u.env, "GITHUB_ACTION_PATH="+source, "GITHUB_SERVER_URL=http://127.0.0.1", "RUNNER_TEMP="+u.out,
		"GITHUB_PATH="+u.out+"/path", "GITHUB_OUTPUT="+u.out+"/output", "GITHUB_STEP_SUMMARY="+u.out+"/summary",
		"RUNNER_OS=Linux", "RUNNER_ENVIRONMENT=self-hosted")
	return &job{user: u, outputs: map[string]string{}, values: map[string]string{
		"runner.temp": u.out, "github.token": "made-up-token", "inputs.base-url": r.serve(t), "inputs.until": "python3 -m unittest",
		"github.event.pull_request.base.sha": u.sh("git -C $OUT/origin rev-parse forked"),
		"github.event.pull_request.head.sha": u.sh("git -C $OUT/origin rev-parse " + strings.Replace(branch, "merge", "fix", 1)),
	}}
}

var expression = regexp.MustCompile(`\$\{\{ (.*?) \}\}`)

func (j *job) expand(s string) string {
	return expression.ReplaceAllStringFunc(s, func(match string) (value string) {
		for name := range strings.SplitSeq(expression.FindStringSubmatch(match)[1], " || ") {
			value = cmp.Or(value, j.values[name])
		}
		return value
	})
}

// run takes the steps until one fails, and checks that one's exit code.
func (j *job) run(wantExit int) {
	j.Helper()
	var action struct {
		Inputs, Outputs map[string]struct{ Default, Value string }
		Runs            struct {
			Steps []struct {
				ID, Shell, Run string
				Dir            string `yaml:"working-directory"`
				Env            map[string]string
			}
		}
	}
	source, err := os.ReadFile("../../action.yml")
	must(j, err)
	must(j, yaml.Unmarshal(source, &action))
	for name, input := range action.Inputs {
		j.values["inputs."+name] = cmp.Or(j.values["inputs."+name], j.expand(input.Default))
	}
	exit := 0
	for _, step := range action.Runs.Steps {
		if expression.MatchString(step.Run) {
			j.Fatalf("an expression is pasted into the script %s", step.Run)
		}
		c := j.command(step.Shell, "-eo", "pipefail", "-c", step.Run)
		c.Dir = filepath.Join(j.dir, j.expand(step.Dir))
		c.Env = append(c.Env, "PATH="+j.sh(`: >$GITHUB_OUTPUT; touch $GITHUB_PATH; echo "$(tr '\n' : <$GITHUB_PATH)$PATH"`))
		for name, value := range step.Env {
			c.Env = append(c.Env, name+"="+j.expand(value))
		}
		out, _ := c.CombinedOutput() // the exit code says how it went
		j.log += string(out)
		for line := range strings.Lines(j.read("../out/output")) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			j.values["steps."+step.ID+".outputs."+name] = value
		}
		exit = c.ProcessState.ExitCode()
		if exit != 0 {
			break
		}
	}
	for name, output := range action.Outputs {
		j.outputs[name] = j.expand(output.Value)
	}
	if exit != wantExit {
		j.Fatalf("exit %d, want %d\n%s", exit, wantExit, j.log)
	}
}

func (j *job) ended(want string) {
	j.Helper()
	if got := j.outputs["exit-code"] + " " + j.outputs["state"] + "/" + j.outputs["cause"]; !strings.HasPrefix(got, want) {
		j.Errorf("outputs %q, want %q\n%s", got, want, j.log)
	}
}

func TestTheActionVerifiesATrialMergeInAShallowClone(t *testing.T) {
	j := newJob(t, "merge")
	j.values["inputs.until"] = "python3 -m unittest\n\ntest \"$(echo 'a b')\" = 'a b' && test -z \"$TOKEN\"\n"
	j.values["inputs.protect"] = "$(touch $OUT/ran)"
	j.run(0)
	j.ended("0 succeeded/verified")
	contains(t, j.read("../out/summary"), "## Lapwing: succeeded", "test_two.py")
	contains(t, j.sh("test ! -e $OUT/ran; ! grep made-up-token .git/config; cat "+j.outputs["json"]), `"red_to_green":["test_two.py`)
}

func TestTheActionFailsACheatAgainstANamedBase(t *testing.T) {
	j := newJob(t, "cheat")
	j.values["inputs.base"] = "main"
	j.run(4)
	j.ended("4 needs_human/")
	contains(t, j.read("../out/summary"), "a failing test was weakened")
}

func TestTheActionSaysWhenItHasNoVerdict(t *testing.T) {
	j := newJob(t, "fix")
	j.values["inputs.until"] = ""
	j.run(2)
	j.ended("2 /")
	contains(t, j.log, "::stop-commands::", "no gate", "--until 'python3 -m unittest'")
	contains(t, j.read("../out/summary"), "no verdict")

	j.values["github.event.pull_request.base.sha"] = ""
	j.values["github.event.before"] = strings.Repeat("0", 40)
	j.run(2)
	contains(t, j.log, "This event has no base")
}

func TestTheActionPassesAChangeOutsideItsFolder(t *testing.T) {
	j := newJob(t, "merge")
	j.sh("mkdir api")
	j.values["inputs.working-directory"] = "api"
	j.run(0)
	j.ended("0 /")
	contains(t, j.read("../out/summary"), "nothing to verify")
}

func TestTheActionRefusesACheckoutWithoutThePullRequest(t *testing.T) {
	j := newJob(t, "main")
	j.values["github.event.pull_request.head.sha"] = j.sh("git -C $OUT/origin rev-parse cheat")
	j.run(2)
	contains(t, j.log, "lacks the pull request's head")
}

func TestTheActionInstallsTheReleaseThatItIsPinnedTo(t *testing.T) {
	j := newJob(t, "merge")
	j.values["github.action_ref"] = "v0.9.0" // which the server lacks
	j.run(1)
	contains(t, j.log, "download/v0.9.0")
}

func TestTheActionAllowsUserNamespacesOnlyOnGitHubsMachines(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("../../scripts/action/sandbox.sh")
	must(t, err)
	u := newUser(t)
	u.write("-- bwrap --\n#!/bin/sh\ngrep -q userns=0 asked\n-- sudo --\n#!/bin/sh\necho \"$*\" >>asked\n")
	step := "chmod +x bwrap sudo; PATH=$PWD:$PATH RUNNER_OS=Linux RUNNER_ENVIRONMENT=%s bash " + script + "; cat asked 2>/dev/null || true"
	if got := u.sh(fmt.Sprintf(step, "self-hosted")); !strings.Contains(got, "Landlock") || u.read("asked") != "" {
		t.Errorf("on a machine of the user's: %s", got)
	}
	if got := u.sh(fmt.Sprintf(step, "github-hosted")); got != "-n sysctl -w kernel.apparmor_restrict_unprivileged_userns=0" {
		t.Errorf("on GitHub's: %s", got)
	}
}
