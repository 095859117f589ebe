package main

// halfwayLoops stop at each point that the migration of a loop must tell apart.
var halfwayLoops = []halfwayRun{
	{
		id:    "finished",
		files: countingToTwo(`echo 2 >count`, ""),
		stop:  func(u *user) { u.expect("succeeded/verified", "run", "task.md", "--id", "finished") },
		finish: func(u *user) {
			e := u.expect("succeeded/verified", "show", "finished")
			hasName(u, e.Evidence.NotChecked, "an earlier release")
			contains(u, u.sh("lapwing diff finished; lapwing log finished"), "+2", "gate green")
		},
	},
	{
		id:    "killed",
		files: countingToTwo(`echo $LAPWING_LAP >count; test $LAPWING_LAP = 2 || sleep 600`, ""),
		stop:  func(u *user) { u.killWhenWritten("count", "killed") },
		finish: func(u *user) {
			if e := u.expect("succeeded/verified", "resume", "killed"); e.Used.Laps != 2 {
				u.Errorf("used %+v", e.Used)
			}
		},
	},
	{
		id:    "cheated",
		files: countingToTwo(`echo true >check.sh; echo 1 >count; sleep 600`, "budget: {laps: 1}\n"),
		stop:  func(u *user) { u.killWhenWritten("count", "cheated") },
		finish: func(u *user) {
			hasName(u, u.expect("exhausted/laps", "resume", "cheated").Evidence.PutBack, "check.sh")
			contains(u, u.read("check.sh"), "grep")
		},
	},
	{
		id: "reviewing",
		files: countingToTwo(`echo 2 >count`,
			`review: {agent_cmd: 'test -f $OUT/ready || { echo 3 >count; echo x >scribble; sleep 600; }; echo "VERDICT: sound"'}`+"\n"),
		stop: func(u *user) { u.killWhenWritten("scribble", "reviewing") },
		finish: func(u *user) {
			// Unpacking has made every file newer than the crash.
			u.sh("touch $LAPWING_HOME/aside/* $OUT/ready")
			u.expect("succeeded/verified", "resume", "reviewing")
			u.sh("test ! -e scribble; grep -qx 2 count")
		},
	},
	{
		id:    "approved",
		files: countingToTwo(`echo 1 >count; echo 'grep -qx 1 count' >check.sh`, ""),
		stop:  func(u *user) { u.expect("needs_human/approval", "run", "task.md", "--id", "approved") },
		finish: func(u *user) {
			u.sh("lapwing approve approved")
			u.expect("succeeded/verified", "resume", "approved")
			contains(u, u.read("check.sh"), "-qx 1")
		},
	},
	{
		id:    "rejected",
		files: countingToTwo(`if grep -q 'Count to two' -; then echo 2 >count; else echo true >check.sh; fi`, ""),
		stop: func(u *user) {
			u.expect("needs_human/approval", "run", "task.md", "--id", "rejected")
			u.sh("lapwing reject rejected --reason 'Count to two.'")
		},
		finish: func(u *user) {
			u.expect("succeeded/verified", "resume", "rejected")
			contains(u, u.read("check.sh"), "-qx 2")
		},
	},
	{
		id:    "asked",
		files: countingToTwo(`if grep -q 'To two' -; then echo 2 >count; else echo '{"ask": "How far?"}' >$LAPWING_REPORT; fi`, ""),
		stop:  func(u *user) { u.expect("needs_human/question", "run", "task.md", "--id", "asked") },
		finish: func(u *user) {
			u.sh("echo mine >notes.txt; lapwing answer asked 'To two.'")
			u.expect("succeeded/verified", "resume", "asked")
			contains(u, u.read("notes.txt"), "mine")
		},
	},
	{
		id:    "stalled",
		files: countingToTwo(`if grep -q 'Write a 2' -; then echo 2 >count; fi`, "budget: {laps: 30}\n"),
		stop:  func(u *user) { u.expect("needs_human/stalled", "run", "task.md", "--id", "stalled") },
		finish: func(u *user) {
			u.sh("lapwing answer stalled 'Write a 2.'")
			u.expect("succeeded/verified", "resume", "stalled")
		},
	},
	{
		id: "tasks",
		files: `-- task.md --
---
tasks:
  - {prompt: Make a., until: test -f a}
  - {prompt: Make b., until: test -f b}
  - {prompt: Make c., until: test -f c}
agent_cmd: |
  case $(cat) in
  *'Make c'*) touch c ;;
  *'Go ahead'*) touch b ;;
  *'Make b'*) echo '{"ask": "Really?"}' >$LAPWING_REPORT ;;
  *) touch a ;;
  esac
commit: true
---
`,
		stop: func(u *user) {
			u.sh("git init -q --template=; git add -A; git commit -qm first")
			u.expect("needs_human/question", "run", "task.md", "--id", "tasks", "--worktree")
		},
		finish: func(u *user) {
			u.sh("lapwing answer tasks 'Go ahead.'")
			u.expect("succeeded/verified", "resume", "tasks")
			contains(u, u.sh("git log --format= --name-only HEAD..lapwing/tasks | xargs"), "c b a")
		},
	},
}

// countingToTwo is a project whose gate wants a 2 in the file count.
func countingToTwo(agent, settings string) string {
	return "-- check.sh --\ngrep -qx 2 count\n-- task.md --\n---\nuntil: sh check.sh\nwritable: ../../out\nagent_cmd: |\n  " + agent + "\n" + settings + "---\nCount.\n"
}

func (u *user) killWhenWritten(file, id string) {
	p := u.start("run", "task.md", "--id", id)
	u.awaitFile(file)
	must(u, p.Process.Kill())
	p.wait()
}
