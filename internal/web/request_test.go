package web

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

func detailsPath(q request) string { return "/api/runs/" + q.Run + "/requests/" + q.Shown }

// together returns a flow's body that begins all of these calls, and then waits for them.
func together(calls ...engine.Call) func(*engine.Run) {
	return func(run *engine.Run) {
		var all []*engine.Pending
		for _, call := range calls {
			all = append(all, run.Start(call))
		}
		for _, p := range all {
			_ = run.Await(p)
		}
	}
}

func TestEveryRequestCanBeReached(t *testing.T) {
	r := newRig(t)
	var many []engine.Call
	for i := range 60 {
		many = append(many, use("refund", fmt.Sprint(i)))
	}
	r.start("many", r.flow("many", together(many...)))
	short := r.flow("short", together(use("refund", `1`), use("pay", `1`), use("pay", `2`)))
	short.Budget = engine.Budget{engine.Effects: {Max: 1}}
	is(t, r.start("short", short).Outcome, "exhausted/effects")

	in := get[inbox](r, "/api/inbox?per_run=2")
	var names []string
	for _, q := range in.Requests {
		names = append(names, q.Run+" "+q.ID)
	}
	is(t, []any{names, in.More}, "[[many q1 many q2 short q1] true]")
	waiting := get[inbox](r, "/api/inbox?limit=0").Waiting
	is(t, []any{waiting[0].ID, waiting[0].Requests, waiting[1].ID, waiting[1].Requests}, "[many 60 short 1]")
	is(t, get[page[listed]](r, "/api/runs/many/requests?id=q7"), "{1 0 [{q7}]}")
	is(t, strings.Contains(r.expect(200, "POST", "/api/runs/short/decisions", decision(in.Requests[2], "approve", "")), "larger limit on effects"), "true")
}

func TestAListIsSentOnceAndExactly(t *testing.T) {
	r := newRig(t)
	list := engine.List{Effects: []engine.Effect{
		{Tool: "pay", Args: json.RawMessage(`{"id":9007199254740993,"amount":"0.10","currency":"eur","to":"a","to":" b","cc":["x"]}`)},
		{Tool: "pay", Args: json.RawMessage(`[1e2]`)},
	}}
	r.start("r", r.flow("list", calling(engine.Sign("sign", "May it?", list))))
	q := get[inbox](r, "/api/inbox").Requests[0]
	is(t, []any{len(q.Effects), strings.HasPrefix(q.ListText, "2 effects")}, "[2 true]")

	poll := r.request("GET", "/api/inbox", "")
	poll.Header.Set("Prefer", "return=minimal")
	if brief := r.send(poll).Body.String(); strings.Contains(brief, "eur") || !strings.Contains(brief, q.Shown) {
		t.Errorf("a poll gets %s", brief)
	}
	rows := get[requestDetails](r, detailsPath(q)).List.Effects
	is(t, rows[0], "{pay [[id 9007199254740993] [amount \"0.10\"] [currency eur] [to a] [to \" b\"] [cc [\n  \"x\"\n]]]  map[amount in eur:0.1]}")
	is(t, rows[1].Args, "[[ [\n  1e2\n]]]")

	r.expect(400, "POST", "/api/runs/r/decisions", decision(q, "approve", `, "strike": "3"`))
	r.expect(200, "POST", "/api/runs/r/decisions", decision(q, "approve", `, "strike": "2,1-2,1"`))
	r.expect(409, "GET", detailsPath(q), "")
	is(t, strings.Contains(r.expect(200, "GET", "/api/runs/r/history", ""), "with 2 effects struck out"), "true")
}

func TestARequestShowsTheChangeThatItIsAbout(t *testing.T) {
	r := newRig(t)
	dir := files.Real(t.TempDir())
	ws, err := workspace.Open(r.runner.Host.Home, dir)
	must(t, err)
	snapshot := func(content string) string {
		for name, content := range map[string]string{".gitignore": "local.cfg\n", "local.cfg": content, "check.sh": content, "a.c": content} {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		}
		s, err := ws.Snapshot(t.Context())
		must(t, err)
		return s.ID
	}
	subject := engine.Subject{From: snapshot("old\n"), To: snapshot("newer\n"), Paths: []string{"check.sh", "local.cfg", "caf\xe9"}}
	snapshot("changed since\n")
	ask := func(id string, subject engine.Subject) request {
		asker := r.flow("asks", calling(engine.AskAbout("ask", engine.Approval, "May it?", subject)))
		asker.Workspace = dir
		r.start(id, r.flow("parent", calling(engine.Child("child", asker))))
		return get[page[request]](r, "/api/runs/"+id+"/requests").Items[0]
	}
	lines := func(diffs []fileDiff) (all []string) {
		for _, f := range diffs {
			all = append(all, fmt.Sprint(f.Path, f.Hunks, f.Note))
		}
		return all
	}

	q := ask("r", subject)
	change := get[requestDetails](r, detailsPath(q)).Change
	is(t, lines(change.InQuestion), "[check.sh[{1 1 [-old +newer]}] local.cfg[{1 1 [-old +newer]}] caf\uFFFD[]the snapshots hold no change to show]")
	is(t, lines(change.Rest), "[a.c[{1 1 [-old +newer]}]]")
	is(t, lines(get[requestDetails](r, detailsPath(q)+"?path=a.c").Change.InQuestion), "[a.c[{1 1 [-old +newer]}]]")

	status, err := r.status("r")
	must(t, err)
	other := status.Requests[0]
	other.Subject = &engine.Subject{From: subject.From, To: subject.From}
	is(t, r.shown(status, other) == q.Shown, "false")
	r.expect(200, "POST", "/api/runs/r/decisions", decision(q, "approve", ""))
	is(t, r.drive("r").Outcome, "succeeded/completed")

	subject.To = strings.Repeat("0", len(subject.To))
	is(t, get[requestDetails](r, detailsPath(ask("elsewhere", subject))).NoChange != "", "true")
}

func TestASearchFindsOneTaskOfSeveral(t *testing.T) {
	r := newRig(t)
	child := r.flow("invoices", calling())
	r.start("parent", r.flow("parent", calling(engine.Child("child", child))))
	tasks := r.flow(loop.Name, calling())
	tasks.Input = text.JSON(loop.Input{Spec: spec.Spec{Tasks: []spec.Task{{Prompt: "Add dates."}, {Prompt: "Tidy up.\nThen mend the Exporter."}}}})
	r.start("tasks", tasks)
	for query, want := range map[string]string{"invoices": "[{parent}]", "exporter+mend": "[{tasks}]", "exporter+invoices": "[]"} {
		is(t, get[page[listed]](r, "/api/runs?q="+query).Items, want)
	}
}

func TestACodeIsGoodOnceAndNotForLong(t *testing.T) {
	r := newRig(t)
	newCode := func() string {
		link, err := newLink(r.runner.Folder, "", "")
		must(t, err)
		_, code, _ := strings.Cut(link, "code=")
		return code
	}
	signsIn := func(code string) bool {
		q := r.request("POST", "/api/sign-in", fmt.Sprintf(`{"code": %q}`, code))
		q.Header.Del("Authorization")
		return strings.Contains(r.send(q).Body.String(), r.Token)
	}

	code := newCode()
	for _, wrong := range []string{"", "..", code[1:], hashOf(code)} {
		is(t, signsIn(wrong), "false")
	}
	var wins atomic.Int32
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			if signsIn(code) {
				wins.Add(1)
			}
		})
	}
	racers.Wait()
	is(t, wins.Load(), "1")

	code = newCode()
	then := time.Now().Add(-linkLife)
	must(t, os.Chtimes(filepath.Join(codesIn(r.runner.Folder), hashOf(code)), then, then))
	is(t, signsIn(code), "false")
}

func TestOnlyThePublicNameIsAdded(t *testing.T) {
	r := newRig(t)
	public, err := parsePublicURL("https://Box.example")
	must(t, err)
	r.Server = New(r.runner, "", public)
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{"box.example", "https://box.example", 404},
		{"127.0.0.1:8420", "https://box.example", 404}, // from a proxy that sets its own Host
		{"box.example", "https://other.example", 403},
		{"a.box.example", "https://a.box.example", 403},
	} {
		q := r.request("POST", "/api/runs/none/resume", "")
		q.Host = c.host
		q.Header.Set("Origin", c.origin)
		is(t, r.send(q).Code, fmt.Sprint(c.want))
	}
	for _, bad := range []string{"box.example", "ftp://box.example", "https://me:pw@box.example", "https://box.example/#/", "https://box.example/lapwing", "https://"} {
		if _, err := parsePublicURL(bad); err == nil {
			t.Errorf("%s was taken", bad)
		}
	}
}
