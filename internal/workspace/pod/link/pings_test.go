package link

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

func TestPOD4APodThatFloodsTheServerWithPingsIsCutOff(t *testing.T) {
	ping := []byte{0, pingFrame, 0, 1, 0, 0, 0, 0, 0, 0, 0, 7}
	flood := bytes.Repeat(ping, maxPings+1)
	asData := append(binary.BigEndian.AppendUint32(make([]byte, 8), uint32(len(flood))), flood...)
	for _, c := range []struct {
		name string
		sent []byte
		want error
	}{
		{"as many as it may", flood[headerSize:], nil},
		{"one more", flood, errPings},
		{"data that looks like them", asData, nil},
		{"a flood after data", append(bytes.Clone(asData), flood...), errPings},
	} {
		synctest.Test(t, func(t *testing.T) {
			for _, from := range []io.Reader{bytes.NewReader(c.sent), iotest.OneByteReader(bytes.NewReader(c.sent))} {
				got, err := io.ReadAll(withFewPings(Pipes{ReadCloser: io.NopCloser(from)}))
				if !errors.Is(err, c.want) || err == nil && !bytes.Equal(got, c.sent) {
					t.Errorf("%s: %d bytes came, and %v", c.name, len(got), err)
				}
			}
		})
	}
}
