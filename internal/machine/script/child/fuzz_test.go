package child

import (
	"bufio"
	"bytes"
	"testing"
)

// A call comes out of its frame as it went in, and a frame that is cut short is an error.
func FuzzFrames(f *testing.F) {
	f.Add(7, []byte(`{"op":"log"}`), []byte(`"a"`), uint16(9))
	f.Fuzz(func(t *testing.T, id int, head, args []byte, cut uint16) {
		frame := appendCall(nil, id, head, args)
		kind, payload, err := ReadFrame(bufio.NewReader(bytes.NewReader(frame)), nil)
		if err != nil || kind != Call {
			t.Fatalf("got %v, %v", kind, err)
		}
		if gotID, gotHead, gotArgs := SplitCall(payload); gotID != id || !bytes.Equal(gotHead, head) || !bytes.Equal(gotArgs, args) {
			t.Errorf("got %d, %q, %q", gotID, gotHead, gotArgs)
		}
		if _, _, err := ReadFrame(bufio.NewReader(bytes.NewReader(frame[:int(cut)%len(frame)])), nil); err == nil {
			t.Error("part of a frame was read")
		}
	})
}
