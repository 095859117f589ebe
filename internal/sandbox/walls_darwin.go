package sandbox

func mechanisms() []mechanism { return []mechanism{seatbelt{}} }

// walls is empty on macOS, where sandbox-exec does all the confining. gob needs
// a struct to have a field.
type walls struct{ None bool }

func (walls) around(spawn func() (int, error)) (int, error) { return spawn() }
