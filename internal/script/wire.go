package script

import (
	"encoding/binary"
	"encoding/json"
	"io"
)

// A VM and its child take turns to write frames: a kind, a length and a payload.
// The parent writes any number of messages and then a request. The child reads
// all of that before it answers, so that neither blocks on a full pipe, and
// writes any number of messages and rejections, and then done or failed.
type frameKind byte

const (
	frameMessage   frameKind = iota // a string to or from the script
	frameLoad                       // request: take this setup, and evaluate the messages
	frameDeliver                    // request: hand the messages to the script
	frameUnhandled                  // request: list the rejections
	frameRejection                  // a failure that the script has not handled
	frameDone
	frameFailed // the child's last frame: a failure

	frameHeader = 5
	pipeBuffer  = 64 << 10
)

type setup struct {
	Limits Limits
	Parent int
}

// A failure is an exception, or a limit that was met.
type failure struct {
	Limit          limit
	Message, Stack string
}

func appendFrame(frames []byte, kind frameKind, payload []byte) []byte {
	frames = binary.LittleEndian.AppendUint32(append(frames, byte(kind)), uint32(len(payload)))
	return append(frames, payload...)
}

func readFrame(r io.Reader) (frameKind, []byte, error) {
	var header [frameHeader]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	payload := make([]byte, binary.LittleEndian.Uint32(header[1:]))
	_, err := io.ReadFull(r, payload)
	return frameKind(header[0]), payload, err
}

func encode[T setup | failure](payload T) []byte {
	data, _ := json.Marshal(payload) // these types always encode
	return data
}
