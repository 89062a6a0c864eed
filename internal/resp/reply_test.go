package resp

import (
	"bytes"
	"testing"
)

func FuzzReply(f *testing.F) {
	for _, seed := range []string{"*2\r\n$1\r\na\r\n:-5\r\n", "$-1\r\n", "$5\r\nab", "*9223372036854775807\r\n", "-ERR no\r\n"} {
		f.Add([]byte(seed), int64(len(seed)))
	}
	f.Fuzz(func(t *testing.T, data []byte, n int64) {
		r := Reply(data)
		if elements := r.Array(); elements < 0 || elements > len(data) {
			t.Errorf("an array of %d", elements)
		}
		r = data
		r.Bulk()
		r.Int()
		r = data
		if value := r.Next(); value != nil && string(value)+string(r) != string(data) {
			t.Errorf("%q was read as %q and %q", data, value, r)
		}
		for proto := 2; proto <= 3; proto++ {
			w := Writer{Proto: proto}
			w.Map(2)
			w.Bulk(data)
			w.Null()
			w.Double(float64(n))
			w.Set(3)
			w.NullArray()
			w.Error(ParseError(string(data)))
			_ = w.Text(string(data)) // the size below shows a failure
			size := len(w.Buf)
			w.OK()
			if r = w.Buf; len(r.Next()) != size {
				t.Errorf("%q does not end after %d bytes", w.Buf, size)
			}
		}

		var w Writer
		w.Array(2)
		w.Bulk(data)
		w.Int(n)
		if r = w.Buf; r.Array() != 2 || !bytes.Equal(r.Bulk(), data) || r.Int() != n || r == nil || len(r) > 0 {
			t.Errorf("%q was misread", w.Buf)
		}
	})
}
