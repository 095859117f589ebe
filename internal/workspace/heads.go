package workspace

// Refs returns the repository's refs as a snapshot kept them: HEAD and each full
// name, mapped to an object's hash or to "ref: NAME". GitDir holds their commits.
func (w *Workspace) Refs(id string) (map[string]string, error) { return w.refs(id) }
