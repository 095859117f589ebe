package machine

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/spec"
)

// A secretWatch finds the files of secrets that the user adds or fills in after the survey. It looks
// before and after each sandbox, to tell them from the files that commands write: those are work,
// such as a test's fixture, and must stay whole. A tree of runs shares one.
type secretWatch struct {
	mu      sync.Mutex
	file    string // holds the record
	record  secretRecord
	writers map[*Sandbox][]string // the folders that each open sandbox can write to
	// closed has those of the writers that have ended since the last look at their workspace.
	closed   []*Sandbox
	lookedAt map[string]time.Time // by workspace
	// killedAt is set until the first look after a crash. Commands may have written until then.
	killedAt      time.Time
	stopHeartbeat func()
}

// A Search says when a sandbox has the project searched for new files of secrets, which is slow in a large one.
type Search int

const (
	// SearchAround searches before the sandbox and after it.
	SearchAround Search = iota
	// SearchBefore is for one of many short commands. Until the next search, a new file may be the command's.
	SearchBefore
	// SearchIfStale is for Lapwing's own git, which makes no secrets. Its hooks and filters could read
	// some, so it searches first unless that was done within staleSearch.
	SearchIfStale
)

const staleSearch = 10 * time.Second

// A secretRecord is what a secretWatch keeps through a stop of the run.
type secretRecord struct {
	// Added lists the user's files, in the order in which they were found.
	Added []spec.SecretFile `json:"added"`
	// Public has the hashes of what commands wrote or git has. It goes by content,
	// so that such a file stays public when a merge or a rewind writes it again.
	Public map[string]bool `json:"public"`
}

// secretsFile is the lasting file that holds a secretRecord.
const secretsFile = "secrets"

// loadSecretWatch returns the watch of the environment's tree of runs.
func (h *Environment) loadSecretWatch() (*secretWatch, error) {
	w := &secretWatch{file: h.Lasting(secretsFile), record: secretRecord{Public: map[string]bool{}}, writers: map[*Sandbox][]string{}, lookedAt: map[string]time.Time{}}
	w.killedAt, _ = EndedBy(w.heartbeatFile()) // there is none after an orderly stop
	data, err := os.ReadFile(w.file)
	if err == nil {
		err = json.Unmarshal(data, &w.record)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the list of secret files: %w", err)
	}
	shared, _ := h.secretWatches.LoadOrStore(w.file, w)
	return shared.(*secretWatch), nil
}

func (w *secretWatch) heartbeatFile() string { return w.file + ".heartbeat" }

// added returns the user's files that have been found under some folders.
func (w *secretWatch) added(roots []string) []spec.SecretFile {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.record.Added), func(file spec.SecretFile) bool { return !files.WithinAny(roots, file.Path) })
}

// refresh looks for new files on behalf of a caller that opens no sandbox.
func (w *secretWatch) refresh(h *Environment) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.look(h) // as in end
}

// begin is called before a sandbox is built, with the real folders that it can write to.
func (w *secretWatch) begin(h *Environment, r *Sandbox, writable []string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if r.search == SearchIfStale && time.Since(w.lookedAt[h.Dir]) < staleSearch {
		return nil
	}
	if err := w.look(h); err != nil || r.search == SearchIfStale {
		return err
	}
	roots := h.secretRoots()
	overlapsRoot := func(folder string) bool {
		return slices.ContainsFunc(roots, func(root string) bool { return files.Within(root, folder) || files.Within(folder, root) })
	}
	if !slices.ContainsFunc(writable, overlapsRoot) {
		return nil
	}
	if len(w.writers) == 0 {
		// A crash of the machine may lose it, and then more is withheld.
		if err := errors.Join(os.MkdirAll(filepath.Dir(w.file), 0o700), os.WriteFile(w.heartbeatFile(), nil, 0o600)); err != nil {
			return err
		}
		w.stopHeartbeat = Heartbeat(w.heartbeatFile())
	}
	w.writers[r] = writable
	return nil
}

// end is called once a sandbox's commands are over.
func (w *secretWatch) end(h *Environment, r *Sandbox) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, isOpen := w.writers[r]; !isOpen {
		return
	}
	w.closed = append(w.closed, r)
	if r.search != SearchBefore {
		_ = w.look(h) // what could not be saved still holds for this process, and after that more is withheld
	}
}

// settle makes the look that a closed sandbox has left to the next one, when a run stops.
func (w *secretWatch) settle(h *Environment) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.ContainsFunc(w.closed, func(r *Sandbox) bool { return r.h.Dir == h.Dir }) {
		_ = w.look(h) // as in end
	}
}

// forgetClosed drops the closed writers of a workspace, whose files have been sorted.
func (w *secretWatch) forgetClosed(dir string) {
	var others []*Sandbox
	for _, r := range w.closed {
		if r.h.Dir == dir {
			delete(w.writers, r)
		} else {
			others = append(others, r)
		}
	}
	if len(others) < len(w.closed) && len(w.writers) == 0 {
		w.stopHeartbeat()
		_ = os.Remove(w.heartbeatFile())
	}
	w.closed = others
}

// look sorts the suspected files that are new, or whose content is, into the user's and the public.
func (w *secretWatch) look(h *Environment) error {
	defer w.forgetClosed(h.Dir)
	w.lookedAt[h.Dir] = time.Now()
	fresh, contents := w.unsorted(h)
	var paths []string
	for _, file := range fresh {
		paths = append(paths, cmp.Or(file.Target, file.Path))
	}
	committed := h.committed(paths)
	for i, file := range fresh {
		inGit, isTracked := committed[paths[i]]
		isAsCommitted := isTracked && withoutCR(contents[i]) == withoutCR(inGit)
		isFixture := workspace.InTestFolder(strings.TrimPrefix(file.Path, files.Real(h.Dir)))
		// The user may add one while a command runs, too. A key that a command has generated cannot be told from theirs.
		isReal := !isTracked && !isFixture && holdsRealSecret(file.Path, contents[i])
		if isAsCommitted || w.mayBeOfACommand(h, paths[i]) && !isReal {
			w.record.Public[hashOf(contents[i])] = true
		} else {
			w.record.Added = append(w.record.Added, file)
		}
	}
	w.killedAt = time.Time{}
	if len(fresh) == 0 {
		return nil
	}
	data, err := json.Marshal(w.record)
	if err != nil {
		return err
	}
	return files.Write(w.file, data, 0o600)
}

// unsorted returns the suspected files that are neither listed nor public, with their contents.
func (w *secretWatch) unsorted(h *Environment) (fresh []spec.SecretFile, contents []string) {
	checkout := h.checkout()
	isListed := map[string]bool{}
	for _, file := range slices.Concat(h.survey().Secrets, w.record.Added) {
		isListed[file.Path] = true
		isListed[checkout.twin(file.Path)] = true
	}
	roots := h.secretRoots()
	for _, file := range h.suspectedFiles(roots) {
		// A link could have been made to get any file of the machine shown or blanked.
		if isListed[file.Path] || file.Target != "" && !files.WithinAny(roots, file.Target) {
			continue
		}
		content, err := files.Read(os.OpenFile, cmp.Or(file.Target, file.Path), maxSecretFile)
		if err != nil { // as for a pipe, which is then known by its place
			content = []byte("\x00" + file.Path)
		}
		if !w.record.Public[hashOf(string(content))] {
			fresh = append(fresh, file)
			contents = append(contents, string(content))
		}
	}
	return fresh, contents
}

// mayBeOfACommand reports whether a command can have written a file since the last look.
func (w *secretWatch) mayBeOfACommand(h *Environment, path string) bool {
	for _, folders := range w.writers {
		if files.WithinAny(folders, path) {
			return true
		}
	}
	stamp, err := files.StampTarget(path)
	return err == nil && time.Unix(0, stamp.Changed).Before(w.killedAt) && files.Within(files.Real(h.Dir), path)
}

// secretRoots returns the folders that commands can read and in which the user may keep secrets.
func (h *Environment) secretRoots() []string {
	dir := files.Real(h.Dir)
	return append([]string{dir, h.ProjectTop(dir), h.userTop()}, h.RelatedProjects()...)
}

func hashOf(content string) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:])
}
