package workspace

// Damage says what was destroyed between two snapshots.
func (w *Workspace) Damage(from, to string) ([]string, error) { return nil, nil }
