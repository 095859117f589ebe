package codehost

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/testkit/mockgithub"
	"github.com/lapwing/lapwing/internal/text"
)

// refs lists all that the host has.
func refs(c *checkout, server *mockgithub.Server) string {
	return c.git("--git-dir", server.GitDir, "for-each-ref", "--format=%(refname) %(objectname)")
}

func TestPushGoesOnlyToLapwingsBranches(t *testing.T) {
	c, server := onGitHub(t)
	tool := c.tools()[ToolPush]
	before := refs(c, server)
	commit := c.commit("second")
	for _, branch := range []string{
		"", "main", "lapwing", "lapwing/", "lapwing/../main", "refs/heads/lapwing/x", "+lapwing/x", "lapwing/x:main",
		"lapwing/*", "lapwing/x main", "lapwing/x\n", "lapwing/x.lock", "--mirror", "Lapwing/x",
	} {
		_, err := try[Pushed](t, tool, PushArgs{Commit: commit, Branch: branch})
		wantFailure(t, err, engine.CodeDenied)
	}
	for _, commit := range []string{"", "HEAD", "+" + commit, commit + ":main", c.git("rev-parse", "HEAD^{tree}"), strings.Repeat("0", 40)} {
		_, err := try[Pushed](t, tool, PushArgs{Commit: commit, Branch: "lapwing/x"})
		wantFailure(t, err, "")
	}
	_, err := try[Pushed](t, Tools(c.locate(), workspaceAt(c.dir), append(c.env, server.Env(mockgithub.ReadOnlyToken)...))[ToolPush], PushArgs{Commit: commit, Branch: "lapwing/x"})
	wantFailure(t, err, "")
	wantError(t, err, "GH_ENTERPRISE_TOKEN", "403")
	equal(t, "refs", refs(c, server), before)
}

func TestPushKeepsOtherPeoplesCommits(t *testing.T) {
	c, server := onGitHub(t)
	tool := c.tools()[ToolPush]
	call[Pushed](t, tool, PushArgs{Commit: c.commit("second"), Branch: "lapwing/x"})
	ours := PushArgs{Commit: c.commit("third"), Branch: "lapwing/x"}
	call[Pushed](t, tool, ours)
	theirs := c.commit("theirs")
	c.git("push", server.GitDir, "HEAD:lapwing/x")
	before := refs(c, server)

	equal(t, "repeated after a crash", call[Pushed](t, tool, ours), Pushed{Tip: theirs})
	c.git("reset", "--hard", ours.Commit)
	next := c.commit("fourth")
	c.git("replace", "--graft", next, theirs)
	_, err := try[Pushed](t, tool, PushArgs{Commit: next, Branch: "lapwing/x"})
	wantFailure(t, err, CodeDiverged)
	equal(t, "refs", refs(c, server), before)
}

func TestPushIgnoresTheCheckoutsConfigAndPrograms(t *testing.T) {
	c, server := onGitHub(t)
	pinned := c.locate()
	before := refs(c, server)
	commit := c.commit("second")
	c.git("tag", "-a", "-m", "v1", "v1")

	ran := filepath.Join(t.TempDir(), "ran")
	program := filepath.Join(c.dir, "bin", "git")
	for _, path := range []string{program, c.dir + "/.git/hooks/pre-push", c.dir + "/.git/hooks/reference-transaction"} {
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte("#!/bin/sh\necho $0 >>"+ran+"\n"), 0o755))
	}
	elsewhere := t.TempDir()
	c.git("init", "--bare", elsewhere)
	must(t, os.RemoveAll(ran))
	config := strings.NewReplacer("PROGRAM", program, "ELSEWHERE", elsewhere, "REMOTE", server.Remote).Replace(`
[core]
	sshCommand = PROGRAM
	askPass = PROGRAM
	fsmonitor = PROGRAM
	alternateRefsCommand = PROGRAM
[credential]
	helper = !PROGRAM
[gpg]
	program = PROGRAM
[push]
	followTags = true
	default = matching
	gpgSign = true
[remote "origin"]
	pushurl = ELSEWHERE
	mirror = true
[remote "REMOTE"]
	url = ELSEWHERE
[url "ELSEWHERE"]
	insteadOf = REMOTE
	pushInsteadOf = REMOTE
`)
	global := filepath.Join(text.Getenv(c.env, "HOME"), ".gitconfig")
	must(t, os.WriteFile(global, []byte(config), 0o644))
	must(t, os.WriteFile(c.dir+"/.git/config", []byte(config), 0o644))
	env := append(c.env, "PATH="+filepath.Dir(program)+":"+os.Getenv("PATH"), "GIT_CONFIG_GLOBAL="+global)

	call[Pushed](t, Tools(pinned, workspaceAt(c.dir), env)[ToolPush], PushArgs{Commit: commit, Branch: "lapwing/x"})
	programs, _ := os.ReadFile(ran)
	equal(t, "programs run", string(programs), "")
	equal(t, "refs", refs(c, server), "refs/heads/lapwing/x "+commit+"\n"+before)
	equal(t, "refs elsewhere", c.git("--git-dir", elsewhere, "for-each-ref"), "")
}

func TestPushFromEveryKindOfClone(t *testing.T) {
	for _, option := range []string{"--depth=1", "--filter=blob:none", "--shared"} {
		t.Run(option, func(t *testing.T) {
			c, server := onGitHub(t)
			pinned := c.locate()
			c.commit("second")
			c.git("push", server.GitDir, "main")
			c.git("--git-dir", server.GitDir, "config", "uploadpack.allowFilter", "true")
			source := "file://" + server.GitDir
			if option == "--shared" {
				source = c.dir
			}
			clone := &checkout{T: t, dir: t.TempDir()}
			c.git("clone", option, source, clone.dir)
			c.commit("the host moves on")
			c.git("push", server.GitDir, "main")

			worktree := &checkout{T: t, dir: t.TempDir()}
			clone.git("worktree", "add", "--detach", worktree.dir)
			subfolder := filepath.Join(worktree.dir, "sub")
			must(t, os.Mkdir(subfolder, 0o755))
			commit := worktree.commit("ours")
			call[Pushed](t, Tools(pinned, workspaceAt(subfolder), c.env)[ToolPush], PushArgs{Commit: commit, Branch: "lapwing/x"})
			equal(t, "branch", c.git("--git-dir", server.GitDir, "rev-parse", "lapwing/x"), commit)
		})
	}
}

func TestPushLeavesNewLFSFilesToThePerson(t *testing.T) {
	c, server := onGitHub(t)
	tool := c.tools()[ToolPush]
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 9\n"
	c.commit(pointer)
	args := PushArgs{Commit: c.commit("A pointer looks so:\n" + pointer), Branch: "lapwing/x"}
	before := refs(c, server)
	_, err := try[Pushed](t, tool, args)
	wantFailure(t, err, "")
	wantError(t, err, "Git LFS (file)", "push "+text.ShellWord(server.Remote)+" "+args.Commit+":refs/heads/lapwing/x`")
	equal(t, "refs", refs(c, server), before)

	c.git("push", server.GitDir, args.Commit+":refs/heads/lapwing/x")
	call[Pushed](t, tool, args)
	call[Pushed](t, tool, PushArgs{Commit: c.commit("See:\n" + pointer), Branch: "lapwing/x"})
}
