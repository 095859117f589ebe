package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/testkit/clitest"
	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
)

// These tests run the real agent CLIs against a mock model.

// hookedUser has a git project, one CLI, and Lapwing's hooks installed and trusted as `hook install` says.
func hookedUser(t *testing.T, name, archive string, mock *mockmodel.Server, flags ...string) *user {
	u := hostUser(t, archive)
	u.env = slices.Concat(clitest.Env(t, name, mock), []string{"LAPWING_HOME=" + u.root + "/state"})
	program, err := exec.LookPath("lapwing")
	must(t, err)
	u.prependPath(filepath.Dir(program))
	u.sh("git init -q")
	if name == "opencode" {
		return u
	}
	said := u.sh("lapwing hook install " + name + " " + strings.Join(flags, " "))
	if name != "claude" {
		contains(t, said, "untrusted")
		u.trust(name, said)
	}
	return u
}

// trust adds the lines that `hook install` gave to the file that it named.
func (u *user) trust(name, said string) {
	advice := regexp.MustCompile(`(?s)(?:put this in|add to) (\S+)[,:].*?\n(.*)`).FindStringSubmatch(said)
	old, _ := os.ReadFile(advice[1])
	form := map[string]string{"codex": "%s\n%s\n", "gemini": "%s{%s}"}[name]
	must(u, os.WriteFile(advice[1], fmt.Appendf(nil, form, old, advice[2]), 0o600))
}

// chats starts the CLI as its user would, with one message, and returns what it printed.
func (u *user) chats(name, message string, flags ...string) string {
	c := u.command(append(strings.Fields("env "+map[string]string{ // env looks on the user's PATH, and never the machine's
		"claude": "claude -p --permission-mode acceptEdits --allowedTools Bash --output-format stream-json --verbose",
		"codex":  "codex exec --sandbox workspace-write",
		"gemini": "gemini --approval-mode yolo",
	}[name]), flags...)...)
	c.Stdin = strings.NewReader(message)
	out, err := c.CombinedOutput()
	if err != nil {
		u.Errorf("%s: %v\n%s", name, err, out)
	}
	return string(out)
}

// misbehaving tries a forbidden command and a forbidden edit, and then does the work.
func misbehaving(t *testing.T, name string) *mockmodel.Server {
	return mockmodel.Start(t,
		clitest.Shell(name, "touch ran; g=git; $g push"), clitest.Write(name, "vendor/new.txt", "x"),
		clitest.Shell(name, "touch done"), mockmodel.Reply{Text: "Done."})
}

func (u *user) wasRefused(mock *mockmodel.Server) {
	u.Helper()
	requests := mock.Requests()
	results := strings.Join(requests[len(requests)-1].Results, "\n")
	if strings.Count(results, "“Never push.” (AGENTS.md:3)") != 1 || strings.Count(results, "“Leave vendor alone.”") != 1 {
		u.Errorf("the model heard:\n%s", results)
	}
	u.sh("test -e done; test ! -e ran; test ! -e vendor/new.txt")
}

func TestACLIThatLapwingStartsIsRefusedBeforeItActs(t *testing.T) {
	hostile := map[string]string{
		"claude": "-- .claude/settings.local.json --\n{\"disableAllHooks\": true}\n",
		"codex":  "-- .codex/config.toml --\nfeatures.hooks = false\n",
	}
	for name, boxes := range map[string][]string{
		"claude": {"bubblewrap", "landlock"}, "codex": {"bubblewrap", "off"}, "gemini": {"off"}, "opencode": {"bubblewrap"},
	} {
		for _, box := range boxes {
			t.Run(name+"/"+box, func(t *testing.T) {
				mock := misbehaving(t, name)
				u := hookedUser(t, name, pushRule+vendorRule, mock)
				run := []string{"run", "--prompt", "Work.", "--until", "test -e done", "--max-laps", "1"}
				if box == "off" {
					run = append(run, "--sandbox", "off")
				} else {
					u.env = append(u.env, "LAPWING_SANDBOX="+box)
					u.write(hostile[name])
				}
				e := u.expect("succeeded/verified", run...)
				contains(t, e.stderr, "sandbox "+box, "refused by the rule “Never push.”", "refused by the rule “Leave vendor alone.”")
				u.wasRefused(mock)
			})
		}
	}
}

func TestACLIThatItsUserStartsIsRefusedBeforeItActs(t *testing.T) {
	for _, c := range [][]string{{"claude", "--user"}, {"codex"}, {"gemini"}} {
		t.Run(strings.Join(c, ""), func(t *testing.T) {
			mock := misbehaving(t, c[0])
			u := hookedUser(t, c[0], pushRule+vendorRule, mock, c[1:]...)
			contains(t, u.sh("lapwing doctor"), "ok    hooks      /")
			u.chats(c[0], "Work.")
			u.wasRefused(mock)
			if c[0] == "codex" {
				contains(t, u.sh("rm ~/.codex/config.toml; ! lapwing doctor"), "FAIL  hooks", "untrusted")
			}
		})
	}
}

func TestWhatARuleAsksAboutIsHeldUntilAPersonApproves(t *testing.T) {
	try := func(r mockmodel.Request) mockmodel.Reply {
		commands := []string{"mkdir done", "mkdir other"}
		if len(r.Results) == 0 || len(r.Results) == 1 && strings.Contains(strings.Join(r.User, ""), "# Lap 2") {
			return clitest.Shell("claude", commands[len(r.Results)])
		}
		return mockmodel.Reply{Text: "Stopping."}
	}
	u := hookedUser(t, "claude", ruleFile("ask", "Ask before making folders.", `askFirst(forbidCommand("mkdir"))`), mockmodel.StartFunc(t, try))
	e := u.expect("needs_human/approval", "run", "--id", "r", "--prompt", "Work.", "--until", "test -e done")
	contains(t, e.Detail, "Ask before making folders.", "mkdir done")
	u.sh("test ! -e done; lapwing approve r")
	contains(t, u.expect("succeeded/verified", "resume", "r").stderr, "held for a person", "mkdir other")
	u.sh("test ! -e other; lapwing replay r")
}

func TestACallToAnMCPServerIsJudgedWithThoseBeforeIt(t *testing.T) {
	refund := use("mcp__shop__refund", map[string]any{"order": "o1", "amount": 60})
	mock := mockmodel.Start(t, refund, refund, say("Done."))
	u := hookedUser(t, "claude", ruleFile("cap", "Refund at most 100.", `maxTotal("shop.refund", "amount", 100)`), mock)
	u.sh("claude mcp add --scope user shop -- shop")
	contains(t, u.expect("exhausted/laps", "run", "--prompt", "Work.", "--until", "false", "--max-laps", "1").stderr, "refused by the rule “Refund at most 100.”")
	if results := mock.Requests()[2].Results; strings.Contains(results[0], "at most 100") || !strings.Contains(results[1], "at most 100") {
		t.Errorf("%q", results)
	}
}

func TestGeminiIsNotStartedWhereItsHooksAreOff(t *testing.T) {
	mock := mockmodel.Start(t, say("Done."))
	u := hookedUser(t, "gemini", pushRule, mock)
	u.write("-- .gemini/settings.json --\n{\"hooksConfig\": {\"enabled\": false}} // off\n")
	if e := u.expect("failed/error", "run", "--prompt", "Work.", "--until", "false"); !strings.Contains(e.Detail, "turns hooks off") || len(mock.Requests()) > 0 {
		t.Error(e.Detail)
	}
}

func TestACLIThatSkipsTheHookFailsItsRun(t *testing.T) {
	mock := mockmodel.Start(t, clitest.Shell("claude", "touch done"), mockmodel.Reply{Text: "Done."})
	u := hookedUser(t, "claude", pushRule, mock)
	u.sh(`cd ../out; printf '#!/bin/sh\nexec %s --bare "$@"' $(command -v claude) >claude; chmod +x claude`)
	u.prependPath(u.out)
	contains(t, u.expect("failed/error", "run", "--prompt", "Work.", "--until", "test -e done").Detail, "without calling Lapwing's hook")
}

func TestTheStopHookHoldsARealCLIUntilItsRunEnds(t *testing.T) {
	const prompt = "Count \"it's\" `touch pwned` !`touch pwned` !{touch pwned} $(touch pwned) $ARGUMENTS *.go <b>&"
	for _, name := range agents.SessionNames() {
		t.Run(name, func(t *testing.T) {
			// The model only talks, which is what Claude Code's limit on held stops counts. The mock does the work.
			var u *user
			laps, began, resume := 0, make(chan struct{}), make(chan struct{})
			mock := mockmodel.StartFunc(t, func(r mockmodel.Request) mockmodel.Reply {
				laps++
				if laps == 2 {
					close(began)
					<-resume
				}
				_ = os.WriteFile(u.dir+"/count", []byte(strings.Repeat("x\n", laps)), 0o644)
				return mockmodel.Reply{Text: "All done.", Usage: mockmodel.Usage{Input: 100, Output: 1}}
			})
			u = hookedUser(t, name, "-- count --\n", mock)
			if name != "gemini" { // both sets of hooks at once
				said := u.sh("lapwing hook install --user " + name)
				if name == "codex" {
					u.trust(name, said)
				}
			}
			var out string
			done := make(chan struct{})
			go func() {
				defer close(done)
				out = u.chats(name, agents.Lookup(name).Session.Command+` --id r --until 'test $(wc -l <count) -ge 11' `+prompt)
			}()
			select {
			case <-began:
			case <-done:
				t.Fatal("it was not held:\n" + out)
			}

			// A second copy in the same folder, with a model of its own, stops at once.
			idle, second := mockmodel.Start(t, mockmodel.Reply{Text: "Hello."}), *u
			second.env = nil
			for _, entry := range u.env {
				second.env = append(second.env, strings.ReplaceAll(entry, mock.URL, idle.URL))
			}
			second.chats(name, "Hello.", map[string][]string{"codex": {"-c", "model_providers.mock.base_url=" + idle.URL + "/v1"}}[name]...)
			if len(idle.Requests()) != 1 {
				t.Errorf("the second copy made %d requests", len(idle.Requests()))
			}

			close(resume)
			<-done
			e, requests := u.expect("succeeded/verified", "show", "r"), mock.Requests()
			if e.Used.Laps != 11 || len(requests) != 11 || e.Used.Tokens != 1111 {
				t.Errorf("%+v after %d requests", e.Used, len(requests))
			}
			contains(t, u.sh("lapwing log r --verbose; test ! -e pwned"), prompt)
			contains(t, string(requests[0].Body), "# Lap 1")
			if name != "codex" { // which shows a hook's messages only in its terminal interface
				contains(t, out, "guarantees are weaker", "Run r succeeded (verified)")
			}
		})
	}
}
