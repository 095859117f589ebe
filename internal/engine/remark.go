package engine

import "context"

// A remark is a record that no flow waits for, and that changes nothing in its run.

// Remark records something that is done to a run from outside its flow, such as a rewind.
func (e *Engine) Remark(id, name string, value any) error {
	encoded, err := payload(value)
	if err != nil {
		return err
	}
	w, err := e.ownFromCloser(context.Background(), newHistory(id, nil))
	if err != nil {
		return err
	}
	defer w.release()
	w.record(Record{Kind: KindRemark, Call: name, Payload: encoded})
	return w.commit()
}

// remark implements Attempt.Remark. It waits for the run's goroutine to write the record, so it
// must not be called once the attempt has returned: that goroutine may be gone.
func (r *Run) remark(name string, value any) error {
	encoded, err := payload(value)
	if err != nil {
		return err
	}
	committed := make(chan error, 1)
	r.post(func() {
		r.record(Record{Kind: KindRemark, Call: name, Payload: encoded})
		committed <- r.commit()
	})
	return <-committed
}
