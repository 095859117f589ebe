package transcript

import (
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/text"
)

// flushInterval is how long an entry may wait to be stored, and so how much a crash can lose.
const flushInterval = 200 * time.Millisecond

// A Store keeps one attempt's entries, as an engine.Stream does.
type Store interface {
	Append(items []json.RawMessage) error
	Close()
}

// A Recorder keeps the transcript of one attempt. It stores entries in batches, in the
// background, so that an agent never waits for the disk. It is safe for concurrent use.
type Recorder struct {
	store   Store
	secrets *text.Secrets
	closing chan struct{}
	result  chan error

	mu      sync.Mutex
	limiter limiter
	// keyLines is how many more lines of output may be of a private key whose first line has come.
	keyLines int
}

// NewRecorder starts a Recorder, which must be closed.
func NewRecorder(store Store, secrets *text.Secrets) *Recorder {
	r := &Recorder{store: store, secrets: secrets, closing: make(chan struct{}), result: make(chan error, 1)}
	r.limiter.began = time.Now().UnixMilli()
	go func() { r.result <- r.flushUntilClosed() }()
	return r
}

// Add cleans an entry, and keeps it with the time. Words and output that say nothing are dropped.
func (r *Recorder) Add(e Entry) {
	if e.Kind == Output && r.withinKey(e.Text) {
		return
	}
	e = e.Clean(r.secrets)
	if e.Text == "" && (e.Kind == Words || e.Kind == Output) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	e.At = time.Now().UnixMilli()
	r.limiter.add(e)
}

// withinKey reports whether a line of output goes on with a private key, which no one line shows.
func (r *Recorder) withinKey(line string) bool {
	const maxKeyLines = 200 // after which its end is not waited for
	r.mu.Lock()
	defer r.mu.Unlock()
	within := r.keyLines > 0
	switch {
	case strings.Contains(line, "-----END "):
		r.keyLines = 0
	case strings.Contains(line, "-----BEGIN ") && strings.Contains(line, "PRIVATE KEY"):
		r.keyLines = maxKeyLines
	case within:
		r.keyLines--
	}
	return within
}

// Close stores what is left. An error is the store's first, after which nothing more was stored.
func (r *Recorder) Close() error {
	close(r.closing)
	err := <-r.result
	r.store.Close()
	return err
}

func (r *Recorder) flushUntilClosed() error {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for {
		select {
		case <-r.closing:
			return r.flush(r.limiter.takeRest)
		case now := <-ticker.C:
			if err := r.flush(func() []json.RawMessage { return r.limiter.take(now.UnixMilli()) }); err != nil {
				return err
			}
		}
	}
}

func (r *Recorder) flush(take func() []json.RawMessage) error {
	r.mu.Lock()
	items := take()
	r.mu.Unlock()
	if len(items) == 0 {
		return nil
	}
	return r.store.Append(items)
}
