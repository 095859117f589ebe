package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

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
	p, _ := packers.Get().(*packer)
	defer packers.Put(p)
	var rows []Row
	for _, r := range records {
		packed := len(records) >= minPack && r.size() <= maxPacked
		if !packed || p.count == maxPack {
			rows = p.finish(rows, end)
		}
		r.Seq = end.Seq + 1
		payload := sha256.Sum256(r.Payload)
		end = Position{Seq: r.Seq, Hash: link(end.Hash, r, payload)}
		if packed {
			p.add(r)
		} else {
			rows = append(rows, Row{Record: r, Hash: end.Hash, PayloadHash: payload})
		}
	}
	return p.finish(rows, end), end
}

// size is the most bytes that r can take in a pack.
func (r Record) size() int {
	return len(r.Kind) + len(r.Body) + len(r.Payload) + 3*binary.MaxVarintLen16
}

// A packer makes one pack after another, in the same buffers.
type packer struct {
	count              int
	frames, compressed []byte
}

var packers = sync.Pool{New: func() any { return new(packer) }}

// add writes a record's kind, body and payload, each after its length.
func (p *packer) add(r Record) {
	p.count++
	p.frames = append(binary.AppendUvarint(p.frames, uint64(len(r.Kind))), r.Kind...)
	p.frames = append(binary.AppendUvarint(p.frames, uint64(len(r.Body))), r.Body...)
	p.frames = append(binary.AppendUvarint(p.frames, uint64(len(r.Payload))), r.Payload...)
}

// finish adds the pack to rows, unless it is empty. Its last record is at end.
func (p *packer) finish(rows []Row, end Position) []Row {
	if p.count == 0 {
		return rows
	}
	p.compressed = snappy.Encode(p.compressed[:cap(p.compressed)], p.frames)
	p.count, p.frames = 0, p.frames[:0]
	pack := Record{Seq: end.Seq, Kind: KindPack, Body: []byte("{}"), Payload: slices.Clone(p.compressed)}
	return append(rows, Row{Record: pack, Hash: end.Hash})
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
