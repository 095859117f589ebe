package main

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/tools/txtar"

	"github.com/lapwing/lapwing/internal/testkit/clitest"
	"github.com/lapwing/lapwing/internal/testkit/mockgithub"
	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// These tests follow docs/guides as a reader would. With -v, they print all that the reader would see.
//
//   - In a console block, a line that starts with "$ " is a command. It must exit 0, unless it ends in "# exits N" or "# until Ctrl-C".
//   - The lines under it must be printed, in that order, among others. "..." stands for any text, such as an id or a time.
//   - Any other block is a file, named by the "`NAME`:" that comes before it.
//   - A `lapwing` command in a sentence is one that the reader may need. Its verb and flags must exist.

// standIns take the place of the only commands that are not run as they are written.
var standIns = map[string]string{
	// The tests have no network.
	"git clone --depth 1 https://github.com/lapwing/lapwing": `ln -s "$CHECKOUT" lapwing`,
	// gh needs an account. The mock has its repository and its token already, and no route for merging.
	"gh repo create cart --private --source . --push": `git remote add origin "$REMOTE" && git push -u origin main`,
	"export GH_TOKEN=$(gh auth token)":                `test -n "$GH_ENTERPRISE_TOKEN"`,
	"gh pr merge lapwing/todo --merge":                `git -C "$GIT_DIR_ON_HOST" update-ref refs/heads/main lapwing/todo`,
}

func TestGuides(t *testing.T) {
	t.Parallel()
	t.Run("loops", followLoopGuides)
	t.Run("bulk-job", followBulkGuide)
	if all, _ := filepath.Glob("../../docs/guides/*.md"); len(all) != 5 {
		t.Errorf("five guides are followed, of %v", all)
	}
}

// followLoopGuides takes one project through four guides, with the real Codex and a scripted model.
func followLoopGuides(t *testing.T) {
	t.Parallel()
	testenv.Programs(t, "git", "python3")
	u := newUser(t)
	host := mockgithub.Start(t)
	u.env = slices.Concat(clitest.Env(t, "codex", guideModel(t)), []string{"LAPWING_HOME=" + u.root + "/state", "BROWSER=true"})
	program, err := exec.LookPath("lapwing")
	must(t, err)
	u.prependPath(filepath.Dir(program))
	u.withChecker()
	u.sh("git config --global user.name test; git config --global user.email test@example.com")

	u.follow("first-run")
	u.follow("feature")

	u.env = slices.Concat(u.env, host.Env(mockgithub.Token), []string{"REMOTE=" + host.Remote, "GIT_DIR_ON_HOST=" + host.GitDir})
	u.sh(`git config --global credential.helper '!echo username=test; echo password=$GH_ENTERPRISE_TOKEN #'`)
	u.follow("backlog")
	host.With(func(s *mockgithub.State) {
		if len(s.Pulls) != 1 {
			t.Fatalf("pull requests: %+v", s.Pulls)
		}
		contains(t, s.Pulls[0].Body, "No test was changed or removed", "test_count.py")
	})

	u.follow("rules")
}

func followBulkGuide(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.withChecker()
	checkout, err := filepath.Abs("../..")
	must(t, err)
	modules, err := exec.Command("go", "env", "GOMODCACHE").Output()
	must(t, err)
	u.env = append(u.env, "CHECKOUT="+checkout, "GOMODCACHE="+strings.TrimSpace(string(modules)))
	u.follow("bulk-job")
}

// guideModel does each task by one shell script, and as a reviewer finds all work sound.
func guideModel(t *testing.T) *mockmodel.Server {
	scripts, err := txtar.ParseFile("testdata/guides/model.txtar")
	must(t, err)
	return mockmodel.StartFunc(t, func(r mockmodel.Request) mockmodel.Reply {
		prompt := strings.Join(r.User, "\n")
		if strings.Contains(prompt, "# Review") {
			return mockmodel.Reply{Text: "VERDICT: sound"}
		}
		for _, script := range slices.Backward(scripts.Files) {
			if len(r.Results) == 0 && strings.Contains(prompt, script.Name) {
				return clitest.Shell("codex", string(script.Data))
			}
		}
		return mockmodel.Reply{Text: "Done."}
	})
}

var (
	guideBlock   = regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\w*)\n(.*?)```")
	guideMention = regexp.MustCompile("`(lapwing [^`]+)`")
	guideCommand = regexp.MustCompile(`^(.*?)(?: +# (?:exits (\d+)|(until Ctrl-C)))?$`)
	escapeCode   = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
)

// follow does all that a guide says, from the folder in which the last one ended.
func (u *user) follow(guide string) {
	page, err := os.ReadFile("../../docs/guides/" + guide + ".md")
	must(u, err)
	if strings.Contains(guideBlock.ReplaceAllString(string(page), ""), "\n    ") {
		u.Fatalf("%s has an indented block, which would not be run", guide)
	}
	for _, block := range guideBlock.FindAllStringSubmatch(string(page), -1) {
		file, language, body := block[1], block[2], block[3]
		switch {
		case language == "console" && strings.HasPrefix(body, "$ "):
			for _, step := range strings.Split("\n"+strings.TrimSpace(body), "\n$ ")[1:] {
				lines := strings.Split(step, "\n")
				u.enter(guide, lines[0], lines[1:])
			}
		case language != "console" && file != "":
			must(u, os.WriteFile(filepath.Join(u.dir, file), []byte(body), 0o644))
		default:
			u.Fatalf("%s has a block that is neither commands nor a named file:\n%s", guide, body)
		}
	}
	for _, mention := range guideMention.FindAllStringSubmatch(string(page), -1) {
		verb := strings.Fields(mention[1])[1]
		contains(u, u.sh(mention[1]+" --help"), "lapwing "+verb)
	}
}

// enter runs one command of a guide, and checks how it ends and what it prints.
func (u *user) enter(guide, line string, shown []string) {
	parts := guideCommand.FindStringSubmatch(line)
	command, wantExit, interrupted := parts[1], cmp.Or(parts[2], "0"), parts[3] != ""
	if folder, ok := strings.CutPrefix(command, "cd "); ok {
		u.dir = filepath.Join(u.dir, folder)
		return
	}
	c := u.command("sh", "-c", cmp.Or(standIns[command], command))
	var printed string
	switch {
	case interrupted:
		printed = u.interruptAfter(c, shown)
	case slices.ContainsFunc(shown, func(line string) bool { return strings.HasSuffix(line, "[Y/n] y") }):
		printed = u.answerYes(c)
	default:
		out, _ := c.CombinedOutput() // the exit code says how it went
		printed = string(out)
	}
	u.Logf("$ %s\n%s", command, printed)
	if exit := strconv.Itoa(c.ProcessState.ExitCode()); exit != wantExit && !interrupted {
		u.Fatalf("%s: `%s` exits %s, not %s", guide, command, exit, wantExit)
	}
	if missing := unprinted(shown, printed); len(missing) > 0 {
		u.Errorf("%s: `%s` does not print %q", guide, command, missing[0])
	}
}

// answerYes runs a command at a terminal, and types y at its question.
func (u *user) answerYes(c *exec.Cmd) string {
	screen, err := pty.StartWithSize(c, &pty.Winsize{Rows: 24, Cols: 160})
	must(u, err)
	var printed strings.Builder
	for err == nil { // a terminal ends with an error
		_, err = io.CopyN(&printed, screen, 1)
		if err == nil && strings.HasSuffix(printed.String(), "[Y/n] ") {
			_, err = screen.WriteString("y\n")
		}
	}
	_ = c.Wait() // the exit code says how it went
	must(u, screen.Close())
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(escapeCode.ReplaceAllString(printed.String(), ""))
}

// interruptAfter runs a command until it has printed some lines, and then does as Ctrl-C would.
func (u *user) interruptAfter(c *exec.Cmd, shown []string) string {
	out, err := os.CreateTemp(u.out, "printed")
	must(u, err)
	c.Stdout, c.Stderr = out, out
	c.SysProcAttr.Setpgid = true
	must(u, c.Start())
	defer func() {
		must(u, syscall.Kill(-c.Process.Pid, syscall.SIGINT))
		_ = c.Wait() // it ends as asked
		must(u, out.Close())
	}()
	var printed []byte
	u.await(strings.Join(shown, "\n"), func() bool {
		printed, err = os.ReadFile(out.Name())
		must(u, err)
		return len(unprinted(shown, string(printed))) == 0
	})
	return string(printed)
}

// unprinted returns the lines of shown, from the first that printed lacks.
func unprinted(shown []string, printed string) []string {
	lines := strings.Split(printed, "\n")
	for i, line := range shown {
		if strings.TrimSpace(line) == "..." {
			continue
		}
		pattern := strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*")
		at := slices.IndexFunc(lines, regexp.MustCompile("^"+pattern+" *$").MatchString)
		if at < 0 {
			return shown[i:]
		}
		lines = lines[at+1:]
	}
	return nil
}
