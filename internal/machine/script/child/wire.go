package child

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"
	"time"
)

// A Kind says what a frame holds.
//
// A VM and its child exchange frames: a kind, a length and a payload. The child acts on each
// as it comes, and may block in writing what follows from it. So the parent must never block in
// writing unless it is also reading. The child answers each request with done or failed.
type Kind byte

// The kinds of frame.
const (
	Message   Kind = iota // a string to or from the script
	Call                  // from the script: an id, the length of a head, the head, and arguments as JSON
	Result                // to the script: the id of a call, and its value as JSON
	Load                  // request: take this setup, and evaluate the two messages that follow
	Sync                  // request: say when all before this is done
	Unhandled             // request: list the rejections
	Reset                 // request: put the script back as it was when it had loaded, or else exit
	Rejection             // a failure that the script has not handled
	Done                  // the end of a reply
	Failed                // the child's last frame: a failure
)

const (
	// FrameHeader is the size of a frame's kind and length.
	FrameHeader = 1 + 4
	// PipeBuffer is the size of the buffers on the pipes between a VM and its child.
	PipeBuffer = 64 << 10
	// FlushEvery is how many messages either side handles before it writes what it has, so that the
	// other can work meanwhile. Each write may cost a wake-up, which takes as long as several calls.
	FlushEvery = 16

	idSize   = 8
	callSize = idSize + 4 // before the head
)

// A Setup holds the script's limits, and the process that it must not outlive.
type Setup struct {
	CPU    time.Duration
	Memory int64
	Output int
	Parent int
	// Reusable has the child keep what it needs for a Reset.
	Reusable bool
}

// A Failure is an exception, or a limit that was met.
type Failure struct {
	Limit          Limit
	Message, Stack string
}

// A Limit is one that a script can meet.
type Limit int

// The limits. NoLimit marks a Failure that is an exception.
const (
	NoLimit Limit = iota
	CPULimit
	MemoryLimit
	DepthLimit
	OutputLimit
)

// MaxDepth is in the engine's stack slots. A plain call takes one.
const MaxDepth = 5000

func appendHeader(frames []byte, kind Kind, size int) []byte {
	return binary.LittleEndian.AppendUint32(append(frames, byte(kind)), uint32(size))
}

// AppendFrame adds a frame to frames.
func AppendFrame(frames []byte, kind Kind, payload []byte) []byte {
	return append(appendHeader(frames, kind, len(payload)), payload...)
}

// AppendResult adds a frame of the kind Result.
func AppendResult(frames []byte, id int, value []byte) []byte {
	frames = appendHeader(frames, Result, idSize+len(value))
	frames = binary.LittleEndian.AppendUint64(frames, uint64(id))
	return append(frames, value...)
}

func splitResult(payload []byte) (id int, value []byte) {
	return int(binary.LittleEndian.Uint64(payload)), payload[idSize:]
}

func appendCall(frames []byte, id int, head, args []byte) []byte {
	frames = appendHeader(frames, Call, callSize+len(head)+len(args))
	frames = binary.LittleEndian.AppendUint64(frames, uint64(id))
	frames = binary.LittleEndian.AppendUint32(frames, uint32(len(head)))
	return append(append(frames, head...), args...)
}

// SplitCall returns the parts of a frame of the kind Call.
func SplitCall(payload []byte) (id int, head, args []byte) {
	end := callSize + int(binary.LittleEndian.Uint32(payload[idSize:]))
	return int(binary.LittleEndian.Uint64(payload)), payload[callSize:end:end], payload[end:]
}

// ReadFrame reads the next frame, into buffer if that has room.
func ReadFrame(r *bufio.Reader, buffer []byte) (Kind, []byte, error) {
	header, err := r.Peek(FrameHeader)
	if err != nil {
		return 0, nil, err
	}
	kind := Kind(header[0])
	size := int(binary.LittleEndian.Uint32(header[1:]))
	_, _ = r.Discard(FrameHeader) // it is in the buffer
	payload := slices.Grow(buffer[:0], size)[:size]
	_, err = io.ReadFull(r, payload)
	return kind, payload, err
}

// Encode makes a frame's payload.
func Encode[T Setup | Failure](payload T) []byte {
	data, _ := json.Marshal(payload) // these types always encode
	return data
}
