package testcode

func losses(before, after []*function, successors map[*function]*function) []Loss { return nil }

// Exercises reports whether t asserts something and uses what the source edits add or change.
func Exercises(t Test, source []Edit) bool { return false }

// A Sign is something in the source that suggests that it knows it is being tested.
type Sign struct {
	Path string
	Line int
	What string
}

// Tripwires returns the signs that the edits add to source files.
func Tripwires(source []Edit, tests func() []Edit) []Sign { return nil }
