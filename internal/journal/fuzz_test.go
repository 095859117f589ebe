package journal

import (
	"bytes"
	"slices"
	"testing"

	"github.com/golang/snappy"
)

// A pack gives back its records, and no other bytes pass for it.
func FuzzPack(f *testing.F) {
	f.Add([]byte(`{"call":"a"}`), []byte(`1`), []byte("\x04note\x02{}\x00"))
	f.Add([]byte{}, []byte{}, []byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, body, payload, forged []byte) {
		written := slices.Repeat([]Record{{Kind: "note", Body: body, Payload: payload}}, minPack)
		rows, _ := rowsOf(written, Position{})
		var c cursor
		for _, row := range rows {
			read, err := c.pass(row)
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range read {
				if r.Kind != "note" || !bytes.Equal(r.Body, body) || !bytes.Equal(r.Payload, payload) {
					t.Fatalf("read %+v", r)
				}
			}
		}
		if c.at.Seq != minPack {
			t.Fatalf("read %d records", c.at.Seq)
		}
		for _, pack := range [][]byte{forged, snappy.Encode(nil, forged)} {
			row := Row{Record: Record{Seq: minPack, Kind: KindPack, Payload: pack}, Hash: rows[0].Hash}
			read, err := new(cursor).pass(row)
			if err == nil && (!bytes.Equal(read[0].Body, body) || !bytes.Equal(read[0].Payload, payload)) {
				t.Fatalf("a forged pack passed: %+v", read)
			}
		}
	})
}
