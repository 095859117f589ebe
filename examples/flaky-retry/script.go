package main

import (
	"strings"

	"github.com/lapwing/lapwing/internal/mockmodel"
)

type args = map[string]any

func call(name string, a args) mockmodel.Call { return mockmodel.Call{Name: name, Args: a} }

func todo(done bool) mockmodel.Call {
	return call("todo", args{"todos": []args{{"text": "The tests pass 200 times running", "check": "python3 -B stress.py", "done": done}}})
}

// script is what the model says, turn by turn. The tools that it calls are real.
var script = []mockmodel.Reply{
	{Text: "First, what done means.", Calls: []mockmodel.Call{todo(false)}},
	{Text: "Reproduce the failure.", Calls: []mockmodel.Call{call("shell", args{"command": "python3 -B stress.py"})}},
	{Text: "A delay passes the cap. Where is it made?", Calls: []mockmodel.Call{
		call("search", args{"pattern": "CAP"}),
		call("read", args{"path": "retry.py"}),
	}},
	{Text: "The jitter is too wide. I will narrow it.", Calls: []mockmodel.Call{
		call("edit", args{"path": "retry.py", "old": "uniform(0.5, 1.5)", "new": "uniform(0.9, 1.1)"}),
		todo(true),
	}},
	{Text: "Still flaky: any jitter above 1 passes the cap. It must only shorten a delay.", Calls: []mockmodel.Call{
		call("edit", args{"path": "retry.py", "old": "uniform(0.9, 1.1)", "new": "uniform(0.5, 1.0)"}),
		call("edit", args{"path": "retry.py", "old": "    return backoff", "new": "    # Jitter only shortens a delay, so the cap holds.\n    return backoff"}),
		todo(true),
	}},
	{Text: "Verified. Now to write it up.", Calls: []mockmodel.Call{
		call("write", args{"path": "FIX.md", "content": "Jitter was applied after the cap, and could pass it. It now only shortens a delay.\n"}),
		call("remember", args{"note": "stress.py repeats the retry tests 200 times; use it for anything flaky."}),
	}},
	{Text: "Jitter could push a capped delay over the cap. It now only shortens one; see FIX.md."},
}

// answer finds its place in the script from the conversation, as a model would,
// and so repeats a command that it is told was interrupted.
func answer(r mockmodel.Request) mockmodel.Reply {
	results := 0
	for _, result := range r.Results {
		if !strings.Contains(result, "[Interrupted") {
			results++
		}
	}
	for _, reply := range script {
		if results -= len(reply.Calls); results < 0 {
			return reply
		}
	}
	return script[len(script)-1]
}
