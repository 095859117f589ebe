package journal

const (
	PageRows  = pageRows
	MaxPack   = maxPack
	MaxPacked = maxPacked
)

// SwapStore replaces the journal's store, and returns the old one.
func (j *Journal) SwapStore(s Store) Store {
	old := j.store
	j.store = s
	return old
}

// HoldCommits calls start, and lets nothing commit until n appends are waiting.
func (j *Journal) HoldCommits(n int, start func()) {
	j.commitMu.Lock()
	defer j.commitMu.Unlock()
	start()
	for queued := 0; queued < n; {
		j.queueMu.Lock()
		queued = len(j.queue)
		j.queueMu.Unlock()
	}
}
