package varint

import (
	"bytes"
	"encoding/binary"
	"math"
	"testing"
)

// FuzzFields reads a row of fields back, and requires every shorter row to fail.
func FuzzFields(f *testing.F) {
	f.Add(byte(0), uint64(0), int64(0), []byte{})
	f.Add(byte(255), uint64(math.MaxUint64), int64(math.MinInt64), bytes.Repeat([]byte{0xff}, 200))
	f.Fuzz(func(t *testing.T, b byte, u uint64, i int64, p []byte) {
		row := AppendBytes(binary.AppendVarint(binary.AppendUvarint([]byte{b}, u), i), p)
		for size := range len(row) + 1 {
			r := NewReader(row[:size])
			gotB, gotU, gotI, gotP := r.Byte(), r.Uint(), r.Int(), r.Bytes()
			if r.Failed() != (size < len(row)) || r.Len() != 0 {
				t.Fatalf("%d bytes of %x: failed is %v, with %d left", size, row, r.Failed(), r.Len())
			}
			if !r.Failed() && (gotB != b || gotU != u || gotI != i || !bytes.Equal(gotP, p)) {
				t.Fatalf("%x reads as %d, %d, %d, %x", row, gotB, gotU, gotI, gotP)
			}
		}
	})
}

func TestALengthThatIsTooLargeFails(t *testing.T) {
	for _, length := range [][]byte{binary.AppendUvarint(nil, math.MaxUint64), bytes.Repeat([]byte{0xff}, 11)} {
		r := NewReader(append(length, 1, 1))
		if p, next := r.Bytes(), r.Uint(); p != nil || next != 0 || !r.Failed() {
			t.Errorf("the length %x gives %x and then %d; failed is %v", length, p, next, r.Failed())
		}
	}
}
