package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/golang/snappy"
)

// A Row is what a store keeps under one [Place]: a record, or a pack of several.
// A row for each record would cost a busy run more than its syncs do.
type Row struct {
	Record      // a pack has the number of its last record, KindPack, and its records as its payload
	Hash   Hash // of its last record, in the chain
	// PayloadHash is set in a write, and names a payload that is over InlineLimit.
	PayloadHash Hash
}

// KindPack is the kind of a row that is a pack. No record may have it.
const KindPack = "pack"

const (
	// A batch of fewer than minPack records is left readable in any SQL shell.
	minPack = 16
	// A pack has up to maxPack records, of up to maxPacked bytes each.
	maxPack   = 256
	maxPacked = 8 << 10
)

// rowsOf numbers records and chains them on from end. It returns their rows, and the chain's new end.
func rowsOf(records []Record, end Position) ([]Row, Position) {
	var rows []Row
	var frames []byte
	inPack := 0
	closePack := func() {
		if inPack > 0 {
			pack := Record{Seq: end.Seq, Kind: KindPack, Body: []byte("{}"), Payload: snappy.Encode(nil, frames)}
			rows = append(rows, Row{Record: pack, Hash: end.Hash})
			frames, inPack = frames[:0], 0
		}
	}
	for _, r := range records {
		packed := len(records) >= minPack && r.size() <= maxPacked
		if !packed || inPack == maxPack {
			closePack()
		}
		r.Seq = end.Seq + 1
		payload := sha256.Sum256(r.Payload)
		end = Position{Seq: r.Seq, Hash: link(end.Hash, r, payload)}
		if !packed {
			rows = append(rows, Row{Record: r, Hash: end.Hash, PayloadHash: payload})
			continue
		}
		if frames == nil {
			frames = make([]byte, 0, r.size()*min(len(records), maxPack))
		}
		frames = appendFields(frames, r)
		inPack++
	}
	closePack()
	return rows, end
}

// size is the most bytes that r can take in a pack.
func (r Record) size() int {
	return len(r.Kind) + len(r.Body) + len(r.Payload) + 3*binary.MaxVarintLen16
}

// appendFields adds a record's kind, body and payload, each after its length.
func appendFields(frames []byte, r Record) []byte {
	frames = append(binary.AppendUvarint(frames, uint64(len(r.Kind))), r.Kind...)
	frames = append(binary.AppendUvarint(frames, uint64(len(r.Body))), r.Body...)
	return append(binary.AppendUvarint(frames, uint64(len(r.Payload))), r.Payload...)
}

var errBadPack = errors.New("malformed pack")

// records returns what the row holds. Only the chain can show whether that is what was written.
func (row Row) records() ([]Record, error) {
	if row.Kind != KindPack {
		return []Record{row.Record}, nil
	}
	if size, err := snappy.DecodedLen(row.Payload); err != nil || size > maxPack*maxPacked {
		return nil, errBadPack
	}
	frames, err := snappy.Decode(nil, row.Payload)
	if err != nil {
		return nil, err
	}
	records := make([]Record, 0, minPack)
	for len(frames) > 0 {
		var fields [3][]byte
		for i := range fields {
			length, n := binary.Uvarint(frames)
			if n <= 0 || length > uint64(len(frames)-n) {
				return nil, errBadPack
			}
			frames = frames[n:]
			if length > 0 {
				fields[i] = slices.Clip(frames[:length])
			}
			frames = frames[length:]
		}
		// The payload is copied, or whoever keeps it would keep the whole pack.
		records = append(records, Record{Kind: string(fields[0]), Body: fields[1], Payload: slices.Clone(fields[2])})
	}
	for i := range records {
		records[i].Seq = row.Seq - int64(len(records)-1-i)
	}
	return records, nil
}
