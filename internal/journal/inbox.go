package journal

import "github.com/ncruces/go-sqlite3"

// A Message is word for a run from a process that does not own it. It counts
// for nothing until the owner has checked it and made a record of it.
type Message struct {
	N    int64
	Body []byte
}

// Post leaves a message for a run, and returns its number.
func (j *Journal) Post(run string, body []byte) (int64, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	err := j.db.exec(`INSERT INTO inbox (run, body) VALUES (?, ?)`, run, text(body))
	return j.db.conn.LastInsertRowID(), err
}

// Inbox returns the messages that no append has consumed yet, oldest first.
func (j *Journal) Inbox(run string) ([]Message, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var messages []Message
	err := j.db.query(`SELECT n, body FROM inbox WHERE run = ? ORDER BY n`, func(row *sqlite3.Stmt) {
		messages = append(messages, Message{row.ColumnInt64(0), row.ColumnBlob(1, nil)})
	}, run)
	return messages, err
}
