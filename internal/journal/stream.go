package journal

import "fmt"

// StreamName returns the id of a chain that is kept beside a run's own, for the attempt that began
// with its record number intent. The tilde sorts after every character of a run's id, so a
// store's List leaves such chains out at no cost. Its Discard removes them with their run.
func StreamName(run string, intent int64) string { return fmt.Sprintf("~%s/@%d", run, intent) }

// Length returns the number of a run's last record.
func (j *Journal) Length(run string) (int64, error) {
	found, err := j.locate(run, 0)
	return found.End.Seq, err
}
