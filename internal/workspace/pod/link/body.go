package link

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

// A body is content of unknown length on a channel: chunks, an empty one, and a Reply that says how the sender fared.
// So a channel that is cut never passes for content that has ended.

// chunkSize is what a body gathers before it sends.
const chunkSize = 128 << 10

func writeChunk(to io.Writer, data []byte) error {
	chunk := binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(data)), uint32(len(data)))
	_, err := to.Write(append(chunk, data...))
	return err
}

type chunkWriter struct{ to io.Writer }

func (w chunkWriter) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	if err := writeChunk(w.to, data); err != nil {
		return 0, err
	}
	return len(data), nil
}

// SendBody sends what write writes. If write fails, so do SendBody and the reader.
func SendBody(to io.Writer, write func(io.Writer) error) error {
	chunks := bufio.NewWriterSize(chunkWriter{to}, chunkSize)
	writeErr := write(chunks)
	if err := chunks.Flush(); err != nil {
		return err
	}
	if err := writeChunk(to, nil); err != nil {
		return err
	}
	if err := Send(to, Failed(writeErr)); err != nil {
		return err
	}
	return writeErr
}

// ReadBody reads what SendBody sends.
func ReadBody(from io.Reader) io.Reader { return &bodyReader{from: from} }

type bodyReader struct {
	from io.Reader
	// left is what remains of the present chunk.
	left uint32
	err  error
}

func (r *bodyReader) Read(data []byte) (n int, err error) {
	if r.left == 0 && r.err == nil {
		r.err = r.nextChunk()
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err = r.from.Read(data[:min(len(data), int(r.left))])
	r.left -= uint32(n)
	r.err = cut(err)
	return n, r.err
}

func (r *bodyReader) nextChunk() error {
	if err := binary.Read(r.from, binary.BigEndian, &r.left); err != nil || r.left > 0 {
		return cut(err)
	}
	ending, err := Read[Reply](r.from)
	if err != nil {
		return cut(err)
	}
	if err := ending.Err(); err != nil {
		return err
	}
	return io.EOF
}

func cut(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
