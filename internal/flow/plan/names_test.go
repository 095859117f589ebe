package plan

import "testing"

func TestANameIsNeverGivenTwiceThoughItsCountIsForgotten(t *testing.T) {
	started := map[string]bool{}
	n := names{count: map[string]int{}, failed: map[string]bool{"a/2": true}, started: func(call string) bool { return started[call] }}
	next := func(want string) {
		t.Helper()
		if got := n.number("a"); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	end := func(call string, wantCounts int) {
		t.Helper()
		started[call] = true
		n.forget(call)
		if len(n.count) != wantCounts {
			t.Fatalf("after %s, the counts are %v", call, n.count)
		}
	}

	next("a/1")
	end("a/1", 0)
	next("a/3")
	next("a/4")
	end("a/4", 1) // a/3 has yet to start
	next("a/5")
	end("a/3", 1)
	end("a/5", 0)
	next("a/6")
}
