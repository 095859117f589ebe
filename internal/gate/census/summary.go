package census

import "regexp"

// A summary follows the output of cargo test and unittest. They have no probe, but
// each says when it reaches its end, which a process that exits early never does.
type summary struct {
	begun, ended int // cargo's test binaries
	ran          bool
}

var (
	cargoBegins  = regexp.MustCompile(`^running \d+ tests?$`)
	cargoEnds    = regexp.MustCompile(`test result: `)
	unittestEnds = regexp.MustCompile(`Ran \d+ tests? in `)
)

func (s *summary) watch(line string) {
	switch {
	case cargoBegins.MatchString(line):
		s.begun++
	case cargoEnds.MatchString(line):
		s.ended++
	case unittestEnds.MatchString(line):
		s.ran = true
	}
}

// faultEarlyExit judges a command that exited 0.
func (t *Taker) faultEarlyExit() {
	if t.command.cargo && t.summary.begun > t.summary.ended {
		t.fault("cargo test stopped early")
	}
	if t.command.unittest && !t.summary.ran {
		t.fault("unittest stopped early")
	}
}
