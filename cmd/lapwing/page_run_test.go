package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

const hostile = `<img src=x onerror=window.ran=1><script>window.ran=1</script>`

// hasOnlyText checks that no hostile text has become an element, or has reordered its neighbours.
func (b tab) hasOnlyText() {
	b.Helper()
	b.is(`[window.ran, document.querySelectorAll("main img, main script").length, /\u202e/.test(document.body.innerText)]`, ",0,false")
}

// texts is an expression for the text of each element that a selector matches.
func texts(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent).join("|")`, selector)
}

func TestThePageWatchesAndSteersTasks(t *testing.T) {
	t.Parallel()
	u := queueUser(t, 5, "", `echo '{"cost_usd": 0.25}' >$LAPWING_REPORT
case $n in
1|2) if [ $LAPWING_LAP = 1 ]; then echo 'I begin.'; echo "Reading f$n "'`+hostile+`'; `+waitFor("task$n")+`; exit; fi
     echo "$prompt" >$OUT/prompt$n;;
esac
touch f$n`)
	// Task 3 waits in the merge queue, whose worktree is the only one in which its file is committed.
	u.write("-- check.sh --\nif git cat-file -e HEAD:f3 2>/dev/null; then " + waitFor("merge") + "; fi\n")
	u.sh(`sed -i.old 's/id: t4,/id: t4, after: t1,/; s/id: t5,/id: t5, after: t2,/' task.md; rm task.md.old
sed -i.old "s|\$OUT|$OUT|g" check.sh; rm check.sh.old; git commit -qam wait`)
	p := u.start("run", "task.md", "--jobs", "3", "--id", "r", "--json")
	u.awaitFile("../out/merge")
	b := u.serve().browse()
	b.open("#/runs/r")
	b.sees("Task 3, being judged", "Reading f1 "+hostile, "Reading f2 "+hostile, "Lap 1: the agent is working", "Waits for task 2", "$0.25 of")
	b.is(texts(".task .state"), "Working|Working|Being judged|Not begun|Not begun")

	b.is(`new Set([...document.querySelectorAll(".task > strong > code")].map((e) => e.textContent.match(/^r\/[123]$/)[0])).size`, "3")

	b.click(".board li:nth-child(2) .task")
	b.sees("I begin.", "Steer task 2")
	b.do(chromedp.SendKeys(chromedp.CSS(".opened textarea"), "Use tabs. "+hostile))
	b.click(".opened form button")
	b.sees("to “Make f2.”", "no agent has received it")
	b.is(`document.querySelector(".opened textarea").value`, "")
	b.hasOnlyText()

	u.sh("cd $OUT; touch merge.go task1.go task2.go")
	if e := p.wait(); e.Cause != "verified" {
		t.Fatal(e.stderr)
	}
	contains(t, u.read("../out/prompt2"), "Use tabs. "+hostile)
	if other := u.read("../out/prompt1"); other == "" || strings.Contains(other, "Use tabs.") {
		t.Errorf("the prompt of the task that was not steered: %q", other)
	}
	b.sees("5 of 5 landed", "What proves it", "5 files", "$1.75 of")
	b.is(texts(".outcome h2, .file summary code"), "Verified|f1|f2|f3|f4|f5")
	b.is(`document.querySelectorAll(".proof li").length`, "5")
}

func TestThePageReviewsAFinishedRun(t *testing.T) {
	t.Parallel()
	const family = "👨\u200d👩\u200d👧 ❤\ufe0f"
	u := newUser(t)
	u.write(`-- lapwing.yaml --
review: {agent_cmd: sh review.sh}
-- review.sh --
if test -f tests/new.txt; then echo 'It holds. ` + hostile + `'; echo 'VERDICT: sound'; else echo 'It has no test.'; echo 'VERDICT: refuted'; fi
-- agent.sh --
printf 'a\r\nb = 2\r\n' >crlf.txt
printf 'a\r\nb\n' >mixed.txt
echo '` + family + " \u202e" + hostile + `' >'résumé 日本.txt'
seq 50000 >big.txt
test $LAPWING_LAP = 1 || { mkdir tests; echo new >tests/new.txt; }
`)
	u.sh(`printf 'a\r\nb = 1\r\n' >crlf.txt; printf 'a\nb\n' >mixed.txt`)
	u.expect("succeeded/verified", "run", "--id", "r", "--prompt", "Work.", "--until", "seq 30000; test -f big.txt", "--agent-cmd", "sh agent.sh")
	b := u.serve().browse()
	b.open("#/runs/r")
	b.sees("Verified", "test -f big.txt", "Found it sound", "It holds. "+hostile, family+" U+202E"+hostile)
	b.is(texts(".file summary code"), "tests/new.txt|big.txt|crlf.txt|mixed.txt|résumé 日本.txt")
	b.is(texts("main mark"), "U+202E")
	b.is(texts(".file:nth-child(3) :is(.tag, b)"), "CRLF|1|2")
	b.is(texts(".file:nth-child(4) .added"), "aCR")
	b.hasOnlyText()

	// A large file is fetched when it is opened, and drawn a part at a time.
	const lines = `document.querySelectorAll(".file:nth-child(2) .line").length`
	b.is(lines, "0")
	b.click(".file:nth-child(2) summary")
	b.sees("49,700 lines left")
	b.click(".file:nth-child(2) .more")
	b.sees("49,100 lines left")
	b.is(lines, "900")

	b.open("#/runs/r?tab=laps&lap=1")
	b.sees("It has no test.")
	b.is(texts(".laps nav .state"), "verified|reviewer sent it back|red")

	b.open("#/runs/r?tab=laps&lap=0")
	b.sees("lines left out]", "Show all of its output")
	b.click(`a[href$="output=0"]`)
	b.sees("Back to the summary")
	b.eval(`void Array.from({length: 9}, () => document.querySelector(".lap .more")?.click())`)
	b.is(`document.querySelector(".lap pre").textContent == Array.from({length: 30000}, (_, i) => i + 1).join("\n")`, "true")
}
