package gate

import (
	"fmt"
	"strings"
	"testing"
)

func TestShortOutputIsKeptWhole(t *testing.T) {
	lines := []string{"a", "", "a", strings.Repeat("long ", 400), "b"}
	d := newDigest(DigestBytes)
	for _, line := range lines {
		d.Add(line)
	}
	if got := d.String(); got != strings.Join(lines, "\n") {
		t.Errorf("got %q", got)
	}
}

func TestFailuresSurviveAFloodOfNoise(t *testing.T) {
	for runner, lines := range map[string][]string{
		"go":      {"--- FAIL: TestSlug (0.00s)", `    slug_test.go:12: got "a--b"`},
		"go -v":   {`    slug_test.go:12: got "a--b"`, "--- FAIL: TestSlug (0.00s)"},
		"pytest":  {"______ test_slug ______", ">       slug('a b') == 'a-b'", "E       KeyError: 'b'"},
		"jest":    {"  ● slug › joins words", "    Received: 1"},
		"tap":     {"not ok 3 - joins words", "  actual: 1"},
		"cargo":   {"error[E0308]: mismatched types", " --> src/lib.rs:2:5"},
		"gcc":     {"slug.c:3:9: error: unknown type name", "    3 | foo bar;"},
		"console": {"FAIL: the sum is wrong"},
	} {
		for _, noise := range []string{"line %d", "test_error_%d PASSED", "WARN retrying after error %d"} {
			d := newDigest(DigestBytes)
			flood := func(from int) {
				for i := range 3000 {
					d.Add(fmt.Sprintf(noise, from+i))
				}
			}
			d.Add("the first line")
			flood(0)
			for _, line := range lines {
				d.Add(line)
			}
			flood(3000)
			d.Add("the last line")

			got := d.String()
			for _, want := range append(lines, "the first line", "the last line", "lines left out]") {
				if !strings.Contains(got, want) {
					t.Errorf("%s amid %q: lost %q", runner, noise, want)
				}
			}
			if len(got) > DigestBytes {
				t.Errorf("%s amid %q: %d bytes", runner, noise, len(got))
			}
		}
	}
}

func TestAFloodOfFailuresStaysBounded(t *testing.T) {
	d := newDigest(DigestBytes)
	for i := range 50_000 {
		d.Add(fmt.Sprintf("FAILED test_%d %s", i, strings.Repeat("x", i%2000)))
		d.Add(fmt.Sprintf("expected %d", i))
	}
	if got := d.String(); len(got) > DigestBytes+4*lineBytes || !strings.Contains(got, "FAILED test_0") || len(d.kept)+len(d.tail) > 1000 {
		t.Errorf("%d bytes from %d lines", len(got), len(d.kept)+len(d.tail))
	}
}

func TestAPersonGetsBothEndsOfLongOutputWithoutKeys(t *testing.T) {
	for _, count := range []int{500, 4000} {
		d := newDigest(DigestBytes)
		d.Add("first postgres://me:made-up@db.test")
		for range count {
			d.Add(strings.Repeat("-", 999))
		}
		d.Add("FAIL last sk-made-up-made-up-made-up")
		got := d.forPerson()
		isCut := strings.Contains(got, "left out]")
		if !strings.HasPrefix(got, "first") || !strings.HasSuffix(got, "FAIL last [secret]") || strings.Contains(got, "made-up") ||
			isCut != (count > 1000) || len(got) > 1<<20+100 {
			t.Errorf("of %d lines, %d bytes are kept: %.40q to %q", count, len(got), got, got[len(got)-40:])
		}
	}
}
